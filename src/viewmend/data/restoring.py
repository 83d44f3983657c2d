"""Give mended rows back in the container, types and column order that the user passed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from viewmend.data.convert import as_matrix, is_a
from viewmend.data.layout import Arranged
from viewmend.data.matrix import Matrix, Reindexed, in_memory
from viewmend.data.patching import Patch, Patched, cast, patched
from viewmend.data.tables import Table, is_one_table, is_view_list
from viewmend.data.views import Views
from viewmend.errors import InputError, require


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
        return _mend_cells(value, _like(value.X, matrix), new_ids)
    return _like(value, matrix)


def _like(value: Any, matrix: Matrix) -> Any:
    if sparse.issparse(value):
        return type(value)(matrix) if type(value).__module__.startswith("scipy") else matrix
    if is_a(value, "torch", "Tensor"):
        return _as_tensor(matrix, value)
    return type(value)(matrix) if isinstance(value, list | tuple) else matrix


def _as_tensor(matrix: Matrix, like: Any) -> Any:
    import torch

    if isinstance(matrix, np.ndarray):
        return torch.from_numpy(matrix).to(like)
    entries = matrix.tocoo()
    tensor = torch.sparse_coo_tensor(
        np.array(entries.coords), entries.data, entries.shape, check_invariants=True
    )
    return tensor.coalesce().to_sparse(layout=like.layout).to(like)


def _mend_frame(frame: pd.DataFrame, patches: list[Patch], new_ids: Any) -> pd.DataFrame:
    index = frame.index if new_ids is None else frame.index.append(new_ids).set_names(frame.index.names)
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "biuf":
        return pd.DataFrame(patched(frame.to_numpy(), patches), index, frame.columns, copy=False)
    # New rows start as copies of the first, which keeps each column's dtype; the patch then fills them.
    source = np.arange(len(index))
    source[len(frame) :] = 0
    result = frame.iloc[source].set_axis(index).copy()
    for rows, values, columns in patches:
        by_column = values.tocsc() if isinstance(values, sparse.csr_array) else values
        for j, position in enumerate(range(frame.shape[1]) if columns is None else columns):
            new = by_column[:, [j]]
            new = (new if isinstance(new, np.ndarray) else new.toarray()).ravel()
            result.isetitem(position, _mend_column(result.iloc[:, position], rows, new))
    return result


def _mend_column(column: pd.Series, rows: np.ndarray, values: np.ndarray) -> pd.Series:
    plain = column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column.copy()
    # A cell that was only carried along may have lost digits as a float, so it is not written back.
    changed = as_matrix(plain.iloc[rows].to_frame(), "A view")[:, 0] != values
    held = getattr(plain.dtype, "numpy_dtype", plain.dtype)
    plain.iloc[rows[changed]] = cast(values[changed], held)
    return plain.astype(column.dtype)


def _mend_cells(cells: Any, matrix: Any, new_ids: Any) -> Any:
    result = cells.to_memory(copy=True)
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
    if isinstance(like, pd.DataFrame):
        if isinstance(matrix, np.ndarray):
            return pd.DataFrame(matrix, arranged.ids, columns)
        frame = pd.DataFrame.sparse.from_spmatrix(matrix, arranged.ids, columns)
        return frame.astype(pd.SparseDtype(matrix.dtype, 0))
    if is_a(like, "anndata", "AnnData"):
        var = None if columns is None else pd.DataFrame(index=columns)
        return type(like)(matrix, obs=pd.DataFrame(index=arranged.ids), var=var)
    return matrix
