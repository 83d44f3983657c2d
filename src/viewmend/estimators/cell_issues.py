"""The table of bad cells: what each holds, what it should hold, and why."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.blocks import gather_blocks, is_dask
from viewmend.data.streaming import chunks
from viewmend.data.views import Views
from viewmend.detect.cells import checker
from viewmend.detect.cells.screened import Screened
from viewmend.estimators.batches import Units
from viewmend.mend.changes import Lines, joined, lines_of, named
from viewmend.mend.edits import Chunk
from viewmend.mend.mender import Mends
from viewmend.prepare.torch_state import default_settings


def find_cell_issues(
    model: Screened,
    mender: Mends | None,
    views: Views,
    ids: Any,
    threshold: float,
    units: Units | None = None,
) -> pd.DataFrame:
    """One row for each cell whose clean probability is under `threshold`, worst first."""
    job = partial(_search, model, mender, threshold, units)
    blocks = gather_blocks(job, views) if is_dask(views) else [job(views, 0)]
    nothing = _lines(0, checker.BadCells.none(), 0, np.empty(0), np.empty(0))
    lines = joined([nothing, *(part for block in blocks for part in block)])
    table = named(lines, views, ids, "old", "new")
    wide = np.isin(lines["view"], [] if model.cells is None else list(model.cells.codes))
    facts = zip(lines["why"], table["old"], table["new"], lines["evidence"], wide, strict=True)
    table |= {
        "issue": np.array(checker.ISSUES, dtype=object)[lines["why"]],
        "clean_proba": lines["clean_proba"].astype(np.float32),
        "detail": np.array([_detail(*fact) for fact in facts], dtype=object),
    }
    frame = pd.DataFrame(table).rename(columns={"old": "value", "new": "expected"})
    return frame.sort_values("clean_proba", kind="stable", ignore_index=True)


@default_settings()
def _search(
    model: Screened, mender: Mends | None, threshold: float, units: Units | None, views: Views, first: int
) -> list[Lines]:
    parts = []
    for start, matrices in chunks(views, first):
        # Only the samples that have a suspect cell need their rows judged.
        own = units and units.of(slice(start, start + matrices[0].shape[0]))
        found = model.find(own.apply(matrices) if own else matrices)
        samples = np.unique(np.concatenate([c.rows[c.clean_proba < threshold] for c in found]))
        if len(samples):
            chunk = Chunk(
                model, mender, [matrix[samples] for matrix in matrices], threshold, own and own.of(samples)
            )
            for v, cells in enumerate(chunk.cells):
                parts.append(
                    _lines(start, cells._replace(rows=samples[cells.rows]), v, *chunk.values(v, cells))
                )
    return parts


def _lines(start: int, cells: checker.BadCells, view: int, old: np.ndarray, new: np.ndarray) -> Lines:
    lines = lines_of(start + cells.rows, view, cells.issue, cells.columns, old, new)
    return lines | {"clean_proba": cells.clean_proba, "evidence": cells.evidence}


def _detail(issue: int, value: Any, expected: Any, evidence: float, wide: bool) -> str:
    wanted = "value" if pd.isna(expected) else _written(expected)
    if issue == checker.SIGN:
        return f"The sign is the opposite of the expected {wanted}."
    if issue == checker.SCALE:
        size = f"{evidence:,.0f} times" if evidence > 1 else f"1/{1 / evidence:,.0f} of"
        return f"About {size} the expected {wanted}."
    if issue == checker.OUTLIER:
        return f"Far from the expected {wanted}, and the rest of the row does not bear it out."
    if evidence > 0:
        share = f"{100 * evidence:.2g}%" if evidence < 0.1 else f"{evidence:.0%}"
        return f"The value {_written(value)} fills {share} of this {'view' if wide else 'column'}."
    return f"The value {_written(value)} stands in place of the expected {wanted}."


def _written(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)
