"""Put new rows into a copy of a DataFrame, in each column's own type and spelling."""

from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.codings import NUMBER, Coding, Codings, decode, encode
from viewmend.data.frames import is_plain
from viewmend.data.matrix import to_dense
from viewmend.mend.patching import Patch, cast, patched


def patched_frame(frame: pd.DataFrame, patches: list[Patch], new_ids: Any, codings: Codings) -> pd.DataFrame:
    """Columns of one NumPy dtype are mended together, and any other column on its own."""
    index = frame.index if new_ids is None else frame.index.append(new_ids).set_names(frame.index.names)
    frame = _ready_for_gaps(frame, patches, len(index))
    groups: dict[Any, list[int]] = {}
    for j, dtype in enumerate(frame.dtypes):
        groups.setdefault(dtype if is_plain(dtype) and j not in codings else j, []).append(j)
    parts = []
    for key, columns in groups.items():
        block = (frame if len(groups) == 1 else frame.iloc[:, columns]).reset_index(drop=True)
        own = [part for patch in patches if (part := _within(patch, columns)) is not None]
        if own and isinstance(key, np.dtype):
            block = pd.DataFrame(patched(block.to_numpy(), own), copy=False)
        elif own:
            block = _mend_column(block.iloc[:, 0], own[0], len(index), codings.get(key, NUMBER)).to_frame()
        parts.append(block)
    result = pd.concat(parts, axis=1).iloc[:, np.argsort(np.concatenate(list(groups.values())))]
    result.index, result.columns = index, frame.columns
    return result


def _ready_for_gaps(frame: pd.DataFrame, patches: list[Patch], n: int) -> pd.DataFrame:
    """The frame, with a nullable type for each column of integers or booleans that will have a gap."""
    whole = np.array([is_plain(dtype) and dtype.kind in "biu" for dtype in frame.dtypes])
    if not whole.any():
        return frame
    gaps = np.full(len(whole), n > len(frame))
    for rows, values, columns in patches:
        unfilled = (rows >= len(frame)).sum() < n - len(frame)
        gaps[slice(None) if columns is None else columns] = unfilled | np.isnan(values.sum(axis=0))
    frame = frame.copy(deep=False)
    for j in np.flatnonzero(whole & gaps).tolist():
        frame.isetitem(j, frame.iloc[:, j].convert_dtypes())
    return frame


def _within(patch: Patch, columns: list[int]) -> Patch | None:
    """The part of a patch that falls in these increasing columns, counted among them."""
    targets = np.arange(patch.values.shape[1]) if patch.columns is None else patch.columns
    inside = np.flatnonzero(np.isin(targets, columns))
    if not len(inside):
        return None
    return Patch(patch.rows, patch.values[:, inside], np.searchsorted(columns, targets[inside]))


def _mend_column(column: pd.Series, patch: Patch, n: int, coding: Coding) -> pd.Series:
    """Only cells whose number changed are written, so the others keep their spelling."""
    dtype = column.dtype
    plain = column.sparse.to_dense() if isinstance(dtype, pd.SparseDtype) else column
    plain = plain.reindex(range(n)).copy()
    values = to_dense(patch.values)[:, 0]
    changed = differ(encode(plain, coding)[patch.rows], values)
    rows, values = patch.rows[changed], values[changed]
    if pd.api.types.is_numeric_dtype(dtype) and coding.kind == "number":
        cells = cast(np.nan_to_num(values), getattr(plain.dtype, "numpy_dtype", plain.dtype))
        plain.iloc[rows] = cells
        plain = plain.mask(np.isin(np.arange(n), rows[np.isnan(values)]))
    elif len(rows):
        cells = decode(values, coding, like=column)
        if isinstance(dtype, pd.CategoricalDtype):
            levels = dict.fromkeys([*dtype.categories, *cells[pd.notna(cells)]])
            dtype = (
                dtype
                if len(levels) == len(dtype.categories)
                else pd.CategoricalDtype(list(levels), dtype.ordered)
            )
        elif pd.api.types.is_numeric_dtype(dtype) or (column.isna().all() and coding.has_levels):
            dtype = np.dtype(object)  # An empty column, or one of numbers only, has to hold words now.
        plain = plain.astype(object)
        plain.iloc[rows] = cells
    return plain if is_plain(dtype) and plain.isna().any() else plain.astype(dtype)


def differ(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Which values were changed, and not merely carried along in a narrower type."""
    return (old.astype(new.dtype) != new) & ~(np.isnan(old) & np.isnan(new))
