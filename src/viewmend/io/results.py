"""The folder that a command writes: its files arrive together, and summary.json lists them.

That list is how a later run tells our files, which it may replace, from the user's, which it never touches.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import SoftFileLock

from viewmend.errors import InputError
from viewmend.io.atomic import files_under, publish, refuse_existing, refuse_misfit, staging_folder
from viewmend.io.writing import plain, write_table

SUMMARY = "summary.json"
LABELS, LEVELS, NOVELTY = "labels.csv", "levels.csv", "novelty.csv"
ISSUES, CELL_ISSUES = "issues.csv", "cell_issues.csv"
MENDED, MENDED_MASK, CHANGES = "mended", "mended_mask.csv", "changes.csv"
_DECIMALS = 4
_FOLDER_SUFFIXES = ("", ".parquet")
_LOCK, _LOCK_SECONDS = ".viewmend-lock", 60


@dataclass
class Results:
    """Results in the making. Files written under `path` and entries put in `summary` are published."""

    path: Path
    summary: dict[str, Any] = field(default_factory=dict)

    def write_labels(
        self,
        ids: Any,
        names: Sequence[str],
        labels: np.ndarray,
        confidence: np.ndarray,
        clean_proba: np.ndarray,
    ) -> None:
        """labels.csv: sample, cluster, confidence, and a `clean_<view>` column for each view."""
        columns = {
            "sample": _samples(ids, len(labels)),
            "cluster": labels,
            "confidence": _rounded(confidence),
        }
        columns |= {f"clean_{name}": _rounded(clean_proba[:, view]) for view, name in enumerate(names)}
        write_table(pd.DataFrame(columns, copy=False), self.path / LABELS)

    def write_levels(self, ids: Any, levels: np.ndarray) -> None:
        """levels.csv: sample, and its cluster at each level from coarse to fine."""
        names = [f"level{number}" for number in range(1, levels.shape[1] + 1)]
        self._write_per_sample(LEVELS, ids, pd.DataFrame(levels, columns=names))

    def write_novelty(self, ids: Any, novelty: np.ndarray) -> None:
        """novelty.csv: sample and novelty."""
        self._write_per_sample(NOVELTY, ids, pd.DataFrame({"novelty": _rounded(novelty)}))

    def write_issues(self, issues: pd.DataFrame, cell_issues: pd.DataFrame) -> None:
        """issues.csv and cell_issues.csv: the tables of `find_issues` and `find_cell_issues`."""
        for name, table in ((ISSUES, issues), (CELL_ISSUES, _as_written(cell_issues, "value", "expected"))):
            write_table(table.assign(clean_proba=_rounded(table["clean_proba"])), self.path / name)

    def write_changes(self, ids: Any, names: Sequence[str], mask: np.ndarray, changes: pd.DataFrame) -> None:
        """changes.csv, the table of `find_changes`; and a table that holds 1 for each row that changed."""
        write_table(_as_written(changes, "old", "new"), self.path / CHANGES)
        self._write_per_sample(MENDED_MASK, ids, pd.DataFrame(mask.astype(np.uint8), columns=names))

    def _write_per_sample(self, name: str, ids: Any, table: pd.DataFrame) -> None:
        table.insert(0, "sample", _samples(ids, len(table)), allow_duplicates=True)
        write_table(table, self.path / name)


def _as_written(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Cells' values travel as floats, but a count of 7 was not written as 7.0."""
    return table.assign(**{name: np.fromiter(map(plain, table[name]), object) for name in columns})


def _samples(ids: Any, count: int) -> np.ndarray:
    return np.arange(count) if ids is None else ids


def _rounded(values: Any) -> np.ndarray:
    return np.asarray(values, np.float64).round(_DECIMALS)


@contextmanager
def results_folder(
    directory: Path, command: str, names: Sequence[str], inputs: Sequence[Path], force: bool
) -> Iterator[Results]:
    """Refuse at once what could not be written later; then publish all results, or on any failure none.

    Args:
        directory: Where the results go.
        command: Recorded in summary.json.
        names: The files and folders that will be written, besides summary.json.
        inputs: Files that are never replaced or removed, whatever `force` says.
        force: Replace earlier results, and remove those of them that this run does not write.
    """
    targets = [directory / name for name in (*names, SUMMARY)]
    protected = {_real(path) for path in inputs}
    for path in protected:
        if any(path.is_relative_to(_real(target)) for target in targets):
            raise InputError(f"The results would overwrite the input {path}. Choose another folder with -o.")
    refuse_existing(targets, force)
    for name in map(Path, (*names, SUMMARY)):
        refuse_misfit(directory, name / "a file" if name.suffix in _FOLDER_SUFFIXES else name)
    with staging_folder(directory) as staging:
        results = Results(staging)
        yield results
        summary = {
            "command": command,
            "inputs": list(map(str, inputs)),
            **results.summary,
            "files": [*(name.as_posix() for name in files_under(staging)), SUMMARY],
        }
        (staging / SUMMARY).write_text(
            json.dumps(summary, indent=2, allow_nan=False) + "\n", encoding="utf-8"
        )
        directory.mkdir(parents=True, exist_ok=True)
        # Another run may have finished since this one began, so the folder is looked at again.
        with SoftFileLock(directory / _LOCK, timeout=_LOCK_SECONDS):
            refuse_existing(targets, force)
            publish(staging, directory, _removable(directory, protected), last=Path(SUMMARY))


def earlier_summary(directory: Path) -> dict[str, Any]:
    """The summary.json that a command left in `directory`; empty if there is none, or somebody else's."""
    try:
        summary = json.loads((directory / SUMMARY).read_bytes())
    except OSError, ValueError:
        return {}
    recognised = isinstance(summary, dict) and "command" in summary and isinstance(summary.get("files"), list)
    return summary if recognised else {}


def _removable(directory: Path, protected: set[Path]) -> Iterator[Path]:
    """The files of the run that summary.json tells of, but for inputs and for what lies behind a link."""
    for name in map(Path, map(str, earlier_summary(directory).get("files", []))):
        real = _real(directory) / name
        inside = not name.anchor and real.is_file() and _real(real) == real
        if inside and protected.isdisjoint([real, *real.parents]):
            yield name


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this leaves a loop of links for whoever opens the path to report."""
    return Path(os.path.realpath(path))
