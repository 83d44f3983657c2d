"""The table of what `mend` changes."""

from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.codings import decode
from viewmend.data.views import Views
from viewmend.mend.edits import REASONS

Lines = dict[str, np.ndarray]
_WHOLE_ROW = -1


def lines_of(
    samples: np.ndarray, view: int, why: Any, columns: Any = _WHOLE_ROW, old: Any = np.nan, new: Any = np.nan
) -> Lines:
    """Changes in one view, as columns of numbers."""
    fields = {"sample": samples, "view": view, "column": columns, "old": old, "new": new, "why": why}
    return {key: np.broadcast_to(values, len(samples)) for key, values in fields.items()}


def joined(parts: list[Lines]) -> Lines:
    """Chunks' lines in the order of samples, views and columns."""
    lines = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    order = np.lexsort((lines["column"], lines["view"], lines["sample"]))
    return {key: values[order] for key, values in lines.items()}


def named(lines: Lines, views: Views, ids: Any, *values: str) -> dict[str, np.ndarray]:
    """The samples, views and columns by name, and these fields of `values` as the user's words and dates."""
    columns = np.full(len(lines["column"]), None, dtype=object)
    cells = {key: lines[key] for key in values}
    for v, (names, codings) in enumerate(zip(views.columns, views.codings, strict=True)):
        at = np.flatnonzero((lines["view"] == v) & (lines["column"] != _WHOLE_ROW))
        positions = lines["column"][at]
        columns[at] = positions.tolist() if names is None else [names[j] for j in positions]
        for j in codings.keys() & set(positions.tolist()):
            for key in values:
                cells[key] = cells[key].astype(object, copy=False)
                cells[key][at[positions == j]] = decode(lines[key][at[positions == j]], codings[j])
    return {
        "sample": _names(lines["sample"], ids),
        "view": np.array(views.names, dtype=object)[lines["view"]],
        "column": columns,
        **cells,
    }


def changes_table(parts: list[Lines], views: Views, ids: Any) -> pd.DataFrame:
    """A line a cell or row. For a row that goes back to its owner, `new` is the sample that held it."""
    lines = joined([lines_of(np.empty(0, np.intp), 0, 0), *parts])
    table = named(lines, views, ids, "old", "new")
    if (moved := lines["why"] == REASONS.index("mixup")).any():
        table["new"] = table["new"].astype(object)
        table["new"][moved] = _names(lines["new"][moved].astype(np.intp), ids)
    return pd.DataFrame(table | {"why": np.array(REASONS, dtype=object)[lines["why"]]})


def _names(samples: np.ndarray, ids: Any) -> np.ndarray:
    return samples if ids is None else np.asarray(ids[samples])
