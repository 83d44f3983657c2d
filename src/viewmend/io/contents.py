"""What the readers find in the files, before samples are matched."""

import gzip
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(eq=False)
class Block:
    """One matrix as a file holds it. A block without columns only brings labels."""

    name: str
    source: str
    """How messages refer to it: the file, and the sheet or variable."""
    matrix: Any
    ids: np.ndarray | None = None
    columns: list[str] | None = None
    labels: np.ndarray | None = None
    path: Path = field(default_factory=Path)
    oriented: bool = False
    """Whether it is settled that the rows are the samples."""
    id_header: str = ""
    counted: bool = False
    """Whether the IDs are only a saved row index."""
    may_lead_with_ids: bool = False
    """Whether the first column is a feature only for want of a sign that it holds IDs."""
    blank: np.ndarray | None = None
    """In a table without IDs, the rows that hold nothing: padding, or samples that lack this view."""

    def __len__(self) -> int:
        return int(self.matrix.shape[0])


@dataclass
class Contents:
    """Every reader adds its blocks and notes here, and records which options found their target."""

    blocks: list[Block] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    used: set[tuple[str, str]] = field(default_factory=set)
    offered: list[str] = field(default_factory=list)
    """The columns, variables and sheets that an option could have named."""

    def note(self, source: object, sentence: str) -> None:
        """Record a guess."""
        self.notes.append(f"{source}: {sentence}")

    def pick(self, option: str, wanted: Sequence[str], names: Sequence[str]) -> list[int]:
        """The positions of the names that an option asks for, in the order asked."""
        picked: list[int] = []
        for pattern in wanted:
            if found := matching(pattern, names):
                self.used.add((option, pattern))
                picked += found
        return list(dict.fromkeys(picked))


def matching(pattern: str, names: Sequence[str]) -> list[int]:
    """The positions of a name, else of what it matches as a glob, else of the name in another case."""
    return (
        [j for j, name in enumerate(names) if name == pattern]
        or [j for j, name in enumerate(names) if fnmatchcase(name, pattern)]
        or [j for j, name in enumerate(names) if name.casefold() == pattern.casefold()]
    )


def uncompressed(path: Path) -> Path:
    """The path without a final .gz."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def open_file(path: Path, mode: str, encoding: str | None = None) -> Any:
    """Open a file that may be gzipped."""
    return (open if uncompressed(path) == path else gzip.open)(path, mode, encoding=encoding)


def natural_key(name: str) -> list[Any]:
    """Sorts X2 before X10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def stem(path: Path) -> str:
    """The default name of a file's only view."""
    return uncompressed(path.absolute()).stem


def as_ids(values: Any) -> np.ndarray:
    """Values of any type as IDs: text without outer spaces, 7.0 as "7", and "" where absent."""
    return np.array([v.strip() if type(v) is str else _as_text(v) for v in values], dtype=object)


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    text = str(value).strip()
    return "" if text in ("nan", "None", "<NA>", "NaT") and not isinstance(value, str) else text
