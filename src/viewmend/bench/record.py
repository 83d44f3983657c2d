"""results.csv: kept whole on disk as runs finish, so that an interrupted comparison can resume."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from viewmend.bench.runs import COLUMNS, SCORE_COLUMNS, Run
from viewmend.errors import InputError
from viewmend.io.atomic import atomic_file
from viewmend.io.writing import write_table

_SAVE_SECONDS = 2.0


class Record:
    """The rows of all runs so far, by their `run` digest."""

    def __init__(self, path: Path, resume: bool) -> None:
        self.path = path
        self.rows = _read_rows(path) if resume and path.exists() else {}

    def pending(self, runs: Iterable[Run]) -> list[Run]:
        """The runs that are new or failed before. Each planned run gets its place in the table."""
        earlier_data = {row["set"]: row["data"] for row in self.rows.values()}
        pending = []
        for run in runs:
            if earlier_data.get(run.set, run.data) != run.data:
                raise InputError(
                    f"{self.path} holds runs on other data under the name {run.set!r}.\n"
                    "Choose another folder, or start afresh with --force (force=True in Python)."
                )
            settings = run.settings()
            row = self.rows[settings["run"]] = self.rows.get(settings["run"], {}) | settings
            if pd.isna(row.get("acc")):
                pending.append(run)
        return pending

    def collect(self, rows: Iterable[dict[str, Any]]) -> None:
        """Take rows as they come, saving every few seconds and on any interruption."""
        saved, unsaved = time.monotonic(), False
        try:
            for row in rows:
                self.rows[row["run"]], unsaved = row, True
                if time.monotonic() - saved > _SAVE_SECONDS:
                    self._save()
                    saved, unsaved = time.monotonic(), False
        finally:
            if unsaved:
                self._save()

    def frame(self) -> pd.DataFrame:
        """A row for each run that has ended."""
        frame = pd.DataFrame(list(self.rows.values()), columns=COLUMNS).dropna(
            subset=["acc", "error"], how="all"
        )
        frame[SCORE_COLUMNS] = frame[SCORE_COLUMNS].astype(float).round(6)
        return frame.astype({"k": "Int64"}).reset_index(drop=True)

    def _save(self) -> None:
        with atomic_file(self.path, force=True) as temporary:
            write_table(self.frame(), temporary)


def _read_rows(path: Path) -> dict[str, dict[str, Any]]:
    types = (
        dict.fromkeys(COLUMNS, "object") | dict.fromkeys([*SCORE_COLUMNS, "rate"], "float") | {"seed": "int"}
    )
    try:
        frame = pd.read_csv(path, usecols=COLUMNS, dtype=types, keep_default_na=False, na_values=[""])
    except ValueError as error:
        raise InputError(
            f"{path} exists and is not the result of a comparison.\n"
            "Overwrite it with --force (force=True in Python)."
        ) from error
    return {row["run"]: row for row in frame.to_dict("records")}
