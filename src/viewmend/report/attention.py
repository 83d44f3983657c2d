"""What the page opens with: each thing that needs a decision, the gravest first, and what can be done."""

from typing import NamedTuple

import pandas as pd

from viewmend.report.faults import CELL_NOUNS
from viewmend.report.summary import Summary
from viewmend.report.wording import count, join

_NAMED_VIEWS = 3
_NOUNS = {
    "garbage": "garbage row",
    "stuck": "stuck row",
    "conflict": "conflicting row",
    "missing": "missing row",
    **CELL_NOUNS,
}
_ADVICE = {  # in the order in which the lines stand
    "mix-up": "Check the IDs at the source. Mending gives a row back if it is clear which view slipped.",
    "fill": "A code that stands for no measurement. Mending treats it as a gap.",
    "scale": "Look for a wrong unit or decimal point. Mending corrects the cell.",
    "sign": "Look for an entry error. Mending corrects the cell.",
    "outlier": "Check against the source: an extreme value can be real.",
    "garbage": "Unlike the view's sound rows. Measure again, or mend to rebuild from the other views.",
    "stuck": "One reading, repeated. Measure again, or mend to rebuild from the other views.",
    "conflict": "Sound by itself, but at odds with the sample's other views. Check the sample's identity.",
    "missing": "Not counted as bad. These samples are clustered on the views that they have.",
}


class Item(NamedTuple):
    """One line, about one kind of `issue`, which the list `section` holds."""

    text: str
    advice: str
    issue: str
    section: str


def attention(summary: Summary) -> list[Item]:
    """A line for each kind of issue that was found, with where most of them are."""
    items = []
    for issue, advice in _ADVICE.items():
        section = "cells" if issue in CELL_NOUNS else "mixups" if issue == "mix-up" else "rows"
        counts = summary.worklist.cell_counts if section == "cells" else summary.worklist.row_counts
        counts = counts[counts.index.get_level_values("issue") == issue]
        if not len(counts):
            continue
        if issue == "mix-up":  # one that cannot be pinned on a view is listed in each, so samples are counted
            views = join(counts.index.get_level_values("view").tolist(), _NAMED_VIEWS)
            text = f"{count(summary.faults.n_misplaced, 'sample')} with another sample's row, in {views}"
        else:
            text = f"{count(counts.sum(), _NOUNS[issue])} {_where(counts)}"
        items.append(Item(text, advice, issue, section))
    return items


def _where(counts: pd.Series) -> str:
    view, *column, _ = counts.idxmax()
    place = f"{view}, column {column[0]}" if column else view
    if len(counts) == 1:
        return f"in {place}"
    return f"in {count(len(counts), 'column' if column else 'view')}; {counts.max():,} in {place}"
