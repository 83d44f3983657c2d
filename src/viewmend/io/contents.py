"""What the readers find in the files, before samples are matched."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from viewmend.data.codings import Codings, as_word
from viewmend.data.cutting import matching
from viewmend.data.frames import travelling
from viewmend.data.matrix import ColumnSubset, in_memory, reindex_rows
from viewmend.io.origin import Origin


@dataclass(eq=False)
class Block:
    """One matrix with a row a sample. A block without columns only brings labels."""

    name: str
    source: str
    """How messages refer to it: the file, and the sheet or variable."""
    matrix: Any
    ids: np.ndarray | None = None
    columns: list[str] | None = None
    labels: np.ndarray | None = None
    codings: Codings = field(default_factory=dict)
    origin: Origin | None = None
    path: Path = field(default_factory=Path)
    counted: bool = False
    """Whether the IDs are only a saved row index."""
    blank: np.ndarray | None = None
    """In a table without IDs, the rows that hold nothing: padding, or samples that lack this view."""

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def reindex(self, rows: np.ndarray) -> None:
        """Keep these rows, in this order; -1 gives a missing row. A lazy matrix stays lazy."""
        if np.array_equal(rows, np.arange(len(self))):
            return
        self.matrix = reindex_rows(self.matrix, rows) if self.matrix.shape[1] else np.empty((len(rows), 0))
        self.ids, self.labels = (
            None if v is None else take_or_none(v, rows) for v in (self.ids, self.labels)
        )
        self.origin = self.origin and self.origin.take_rows(rows)

    def take_columns(self, positions: Sequence[int] | np.ndarray, name: str) -> Block:
        """Some of the columns under a new name. A lazy matrix stays lazy."""
        positions = np.asarray(positions)
        subset = ColumnSubset(self.matrix, positions)
        return replace(
            self,
            name=name,
            matrix=subset[:] if in_memory(self.matrix) else subset,
            columns=None if self.columns is None else [self.columns[j] for j in positions],
            codings=travelling(self.codings, positions),
            origin=self.origin and self.origin.take_columns(positions),
        )


@dataclass
class Contents:
    """The readers' notes, and the record of which options found their target."""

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


def take_or_none(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The values of these rows; row -1 gives None."""
    return np.array([*values.tolist(), None], dtype=object)[rows]


def natural_key(name: str) -> list[Any]:
    """Sorts X2 before X10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def as_ids(values: Any) -> np.ndarray:
    """Values of any type as IDs: text without outer spaces, 7.0 as "7", and "" where absent."""
    values = values.tolist() if hasattr(values, "iloc") else values
    return np.array([v.strip() if type(v) is str else _as_text(v) for v in values], dtype=object)


def _as_text(value: Any) -> str:
    text = as_word(value)
    return "" if text in ("nan", "None", "<NA>", "NaT") and not isinstance(value, str | bytes) else text
