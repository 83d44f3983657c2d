"""What every summary says about whole views, bad cells and mix-ups, after a fit or a prediction."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from viewmend.report.wording import count, join, percent

CELL_NOUNS = {"fill": "fill value", "scale": "slipped scale", "sign": "wrong sign", "outlier": "outlier"}


@dataclass(frozen=True)
class Faults:
    """Counts of faults.

    Attributes:
        bad_shares: by view, the bad rows' share of those that are there.
        cells: the number of bad cells by (view, kind of issue).
        n_misplaced: the number of samples that hold a row whose owner is known.
        notes: sentences on whole views: out of step, or too loosely tied for mix-ups to show.
    """

    bad_shares: dict[str, float]
    cells: Counter[tuple[str, str]]
    n_misplaced: int
    notes: list[str]

    @classmethod
    def from_tables(
        cls, views: Iterable[Mapping[str, Any]], issues: pd.DataFrame, cell_issues: pd.DataFrame
    ) -> Self:
        """From the records of `findings.view_table`, and the tables of issues."""
        return cls(
            {view["view"]: view["bad_share"] for view in views},
            Counter(cell_issues[["view", "issue"]].value_counts().to_dict()),
            issues.loc[issues["belongs_to"].notna(), "sample"].nunique(),
            list(issues.attrs.get("notes", ())),
        )

    @property
    def condemned(self) -> list[str]:
        """The views in which most rows are bad."""
        return [view for view, share in self.bad_shares.items() if share > 0.5]

    def bad_cells(self, view: str) -> int:
        """The number of bad cells in a view."""
        return sum(n for (name, _), n in self.cells.items() if name == view)

    def around(self, sentences: list[str]) -> list[str]:
        """The sentences, followed by these faults'. A view that is mostly bad comes before all else."""
        own = [text for text in (self._cells(), self._mix_ups()) if text]
        if not self.condemned:
            return [*sentences, *own, *self.notes]
        return [self.alarm(), *self.notes, *sentences, *own]

    def alarm(self) -> str:
        """The warning that some views are mostly bad; empty if none is."""
        if not self.condemned:
            return ""
        shares = join([f"{view} ({percent(self.bad_shares[view])})" for view in self.condemned])
        return (
            f"Most rows of {shares} were flagged as bad. Before you rely on these results or mend anything, "
            "check that the files were read rightly and list the same samples."
        )

    def to_dict(self) -> dict[str, Any]:
        """The entries of summary.json."""
        return {
            "mostly_bad_views": self.condemned,
            "cell_issue_counts": dict(self._kinds()),
            "n_misplaced": self.n_misplaced,
            "mix_up_notes": self.notes,
        }

    def _kinds(self) -> list[tuple[str, int]]:
        kinds: Counter[str] = Counter()
        for (_, kind), n in self.cells.items():
            kinds[kind] += n
        return (+kinds).most_common()

    def _cells(self) -> str:
        if not (total := self.cells.total()):
            return ""
        kinds = join([count(n, CELL_NOUNS.get(kind, kind)) for kind, n in self._kinds()])
        view = max(self.bad_shares, key=self.bad_cells)
        where = f", {self.bad_cells(view):,} of them" if self.bad_cells(view) < total else ""
        return f"{count(total, 'cell')} {'is' if total == 1 else 'are'} bad{where} in {view}: {kinds}."

    def _mix_ups(self) -> str:
        if not self.n_misplaced:
            return ""
        return (
            f"{count(self.n_misplaced, 'sample')} {'holds' if self.n_misplaced == 1 else 'hold'} another "
            "sample's row; the issues name its owner under belongs_to."
        )
