"""Give mended rows back in the container, types and column order that the user passed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from viewmend.data.containers import Table, is_one_table, is_view_list
from viewmend.data.convert import is_a
from viewmend.data.layout import Arranged
from viewmend.data.matrix import Matrix, Reindexed, in_memory, to_dense
from viewmend.data.views import Views
from viewmend.errors import InputError, require
from viewmend.mend.patching import Patch, Patched, cast, patched


def restore(X: Any, arranged: Arranged, patches: list[Patch]) -> Any:
    """A copy of X with one patch a view in place. Patches count rows in `arranged.views`."""
    mended: dict[str, Any] = {}
    added: dict[int, Any] = {}
    for table in dict.fromkeys(place.table for place in arranged.places if place):
        own, new_ids = [], None
        for place, (rows, values, _) in zip(arranged.places, patches, strict=True):
            if place and place.table is table:
                if place.rows is not None:  # Samples that the table lacked go to its end.
                    samples, rows = rows, place.rows[rows]
                    new_ids = arranged.ids[samples[rows < 0]]
                    rows[rows < 0] = table.numbers.shape[0] + np.arange(len(new_ids))
                own.append(Patch(rows, values, place.columns))
        mended[table.name] = _mend_table(table, own, new_ids, keep_lazy=isinstance(X, Views))
    for v, place in enumerate(arranged.places):
        if place is None:
            added[v] = _new_table(arranged, v, patches[v], next(iter(mended.values())))
    return repack(X, arranged, mended, added)


def repack(X: Any, arranged: Arranged, mended: dict[str, Any], added: dict[int, Any]) -> Any:
    """X's kind of container around its `mended` tables (by name) and the views `added` (by position)."""
    names = arranged.views.names
    if is_one_table(X):
        return next(iter(mended.values()))
    if is_view_list(X):
        tables = [mended[p.table.name] if p else added[v] for v, p in enumerate(arranged.places)]
        return (tuple if isinstance(X, tuple) else list)(tables[: len(X)])
    extra = {names[v]: table for v, table in added.items()}
    if isinstance(X, Views):
        tables = [*(mended[name] for name in X.names), *extra.values()]
        columns = [*X.columns, *(arranged.views.columns[v] for v in added)]
        return Views(tables, [*X.names, *extra], X.sample_ids, X.labels, columns, X.notes)
    if isinstance(X, Mapping):
        return {key: mended[str(key)] for key in X if str(key) in mended} | extra
    if X.isbacked:
        raise InputError("A backed MuData cannot be copied. Load it into memory, or use viewmend.read.")
    result = X.copy()
    result.mod.update(mended | extra)
    result.update()
    return result


def _mend_table(table: Table, patches: list[Patch], new_ids: Any, keep_lazy: bool) -> Any:
    value, numbers = table.value, table.numbers
    if isinstance(value, pd.DataFrame):
        return _mend_frame(value, patches, new_ids)
    if keep_lazy and (isinstance(numbers, np.memmap) or not in_memory(numbers)):
        return Patched(numbers, patches)
    matrix = patched(numbers if in_memory(numbers) else numbers[:], patches)
    if is_a(value, "anndata", "AnnData"):
        return _mend_cells(value, matrix, new_ids)
    return _like(value, matrix)


def _like(value: Any, matrix: Matrix) -> Any:
    if sparse.issparse(value):
        return type(value)(matrix)
    if is_a(value, "torch", "Tensor"):
        return _as_tensor(matrix, value)
    return type(value)(matrix) if isinstance(value, list | tuple) else matrix


def _as_tensor(matrix: Matrix, like: Any) -> Any:
    import torch

    if isinstance(matrix, np.ndarray):
        return torch.from_numpy(matrix).to(like)
    entries = matrix.tocoo()
    tensor = torch.sparse_coo_tensor(
        torch.tensor(np.array(entries.coords)), entries.data, entries.shape, check_invariants=True
    )
    return tensor.coalesce().to_sparse(layout=like.layout).to(like)


def _mend_frame(frame: pd.DataFrame, patches: list[Patch], new_ids: Any) -> pd.DataFrame:
    """Columns of one NumPy dtype are mended together, and any other column on its own."""
    index = frame.index if new_ids is None else frame.index.append(new_ids).set_names(frame.index.names)
    groups: dict[Any, list[int]] = {}
    for j, dtype in enumerate(frame.dtypes):
        groups.setdefault(dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else j, []).append(j)
    parts = []
    for key, columns in groups.items():
        block = (frame if len(groups) == 1 else frame.iloc[:, columns]).reset_index(drop=True)
        own = [part for patch in patches if (part := _within(patch, columns)) is not None]
        if own and isinstance(key, np.dtype):
            block = pd.DataFrame(patched(block.to_numpy(), own), copy=False)
        elif own:
            block = _mend_column(block.iloc[:, 0], own[0], len(index)).to_frame()
        parts.append(block)
    result = pd.concat(parts, axis=1).iloc[:, np.argsort(np.concatenate(list(groups.values())))]
    result.index, result.columns = index, frame.columns
    return result


def _within(patch: Patch, columns: list[int]) -> Patch | None:
    """The part of a patch that falls in these increasing columns, counted among them."""
    targets = np.arange(patch.values.shape[1]) if patch.columns is None else patch.columns
    inside = np.flatnonzero(np.isin(targets, columns))
    if not len(inside):
        return None
    return Patch(patch.rows, patch.values[:, inside], np.searchsorted(columns, targets[inside]))


def _mend_column(column: pd.Series, patch: Patch, n: int) -> pd.Series:
    plain = column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column
    plain = plain.reindex(range(n)).copy()
    values = to_dense(patch.values)[:, 0]
    changed = plain.iloc[patch.rows].astype("Float64").to_numpy(float, na_value=np.nan) != values
    held = getattr(plain.dtype, "numpy_dtype", plain.dtype)
    plain.iloc[patch.rows[changed]] = cast(values[changed], held)
    return plain.astype(column.dtype)


def _mend_cells(cells: Any, matrix: Any, new_ids: Any) -> Any:
    result = cells.to_memory(copy=True)
    matrix = _like(result.X, matrix)
    if new_ids is not None and len(new_ids):
        anndata = require("anndata", "singlecell")
        new = anndata.AnnData(matrix[cells.n_obs :], obs=pd.DataFrame(index=new_ids), var=cells.var[[]])
        result = anndata.concat([result, new], join="outer", merge="first", uns_merge="first", pairwise=True)
    result.X = matrix
    return result


def _new_table(arranged: Arranged, v: int, patch: Patch, like: Any) -> Any:
    """An absent view, rebuilt where it could be, in the type of a table that was given."""
    positions = np.full(len(arranged.views), -1)
    positions[patch.rows] = np.arange(len(patch.rows))
    matrix, columns = Reindexed(patch.values, positions)[:], arranged.views.columns[v]
    if isinstance(like, pd.DataFrame) and isinstance(matrix, np.ndarray):
        return pd.DataFrame(matrix, arranged.ids, columns)
    if is_a(like, "anndata", "AnnData"):
        var = None if columns is None else pd.DataFrame(index=columns)
        return type(like)(matrix, obs=pd.DataFrame(index=arranged.ids), var=var)
    return matrix
