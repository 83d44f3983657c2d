"""The folder that a command writes: its files arrive together, and summary.json lists them.

That list is how a later run tells our files, which it may replace, from the user's, which it never touches.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.views import Views
from viewmend.errors import InputError
from viewmend.io.atomic import atomic_outputs, refuse_existing
from viewmend.io.writing import write_table, write_views

SUMMARY = "summary.json"
LABELS, ISSUES = "labels.csv", "issues.csv"
MENDED, MENDED_MASK = "mended", "mended_mask.csv"
_DECIMALS = 4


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

    def write_issues(self, issues: pd.DataFrame) -> None:
        """issues.csv: the table of `find_issues`."""
        write_table(issues.assign(clean_proba=_rounded(issues["clean_proba"])), self.path / ISSUES)

    def write_mended(self, mended: Views, mask: np.ndarray, names: Sequence[str]) -> None:
        """A file a view under mended/, and a table that holds 1 for each row that changed."""
        write_views(mended, self.path / MENDED)
        changed = pd.DataFrame(mask.astype(np.uint8), columns=names)
        changed.insert(0, "sample", _samples(mended.sample_ids, len(mask)), allow_duplicates=True)
        write_table(changed, self.path / MENDED_MASK)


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
    protected = {path.resolve() for path in inputs}
    for path in protected:
        if any(path.is_relative_to(target.resolve()) for target in targets):
            raise InputError(f"The results would overwrite the input {path}. Choose another folder with -o.")
    refuse_existing(targets, force)
    ours = {
        file
        for file in _listed_files(directory)
        if protected.isdisjoint([file.resolve(), *file.resolve().parents])
    }
    stale = {file.relative_to(directory).parts[0] for file in ours}
    with atomic_outputs(directory, force, stale) as staging:
        results = Results(staging)
        yield results
        files = sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file())
        summary = {
            "command": command,
            "inputs": list(map(str, inputs)),
            **results.summary,
            "files": [*files, SUMMARY],
        }
        (staging / SUMMARY).write_text(
            json.dumps(summary, indent=2, allow_nan=False) + "\n", encoding="utf-8"
        )
        for name in {*stale, *names}:
            _keep_foreign(directory / name, staging / name, ours)


def earlier_summary(directory: Path) -> dict[str, Any]:
    """The summary.json that a command left in `directory`; empty if there is none, or somebody else's."""
    try:
        summary = json.loads((directory / SUMMARY).read_bytes())
    except (OSError, ValueError):
        return {}
    recognised = isinstance(summary, dict) and "command" in summary and isinstance(summary.get("files"), list)
    return summary if recognised else {}


def _listed_files(directory: Path) -> list[Path]:
    listed = [Path(str(name)) for name in earlier_summary(directory).get("files", [])]
    inside = [directory / name for name in listed if not name.anchor and ".." not in name.parts]
    return [path for path in inside if path.is_file()]


def _keep_foreign(old: Path, new: Path, ours: set[Path]) -> None:
    """A folder is replaced whole, so carry over what the user has put in it."""
    for path in old.rglob("*"):
        target = new / path.relative_to(old)
        if path not in ours and (path.is_symlink() or not path.is_dir()) and not target.exists():
            if new.is_file():
                raise InputError(
                    f"{old} is a folder of other files. Move it, or choose another folder with -o."
                )
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, target, follow_symlinks=False)
