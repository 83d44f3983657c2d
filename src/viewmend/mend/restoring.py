"""Give mended rows back in the container, types and column order that the user passed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from viewmend.data.codings import NUMBER, Coding, Codings, decode, distinct, encode, recode
from viewmend.data.containers import Table, is_one_table, is_view_list
from viewmend.data.convert import is_a
from viewmend.data.frames import with_changes
from viewmend.data.layout import Arranged, Place
from viewmend.data.matrix import Matrix, Reindexed, in_memory, take_rows, to_dense
from viewmend.data.views import Views, default_names
from viewmend.errors import InputError, require
from viewmend.mend.frame_patching import differ, patched_frame
from viewmend.mend.patching import Patch, Patched, patched


class _ItemPatch(Patch):
    """A patch of positions among a view's own texts or images."""


def item_patch(arranged: Arranged, v: int, targets: np.ndarray, sources: np.ndarray) -> Patch:
    """For a view of texts or images: each target sample gets the item now under its source, or none for -1.

    This is the only patch that such a view takes.
    """
    order, place = np.argsort(targets), arranged.places[v]
    if place is None:
        return Patch(np.empty(0, np.intp), np.empty((0, 1)))
    return _ItemPatch(targets[order], to_dense(Reindexed(place.matrix(), sources[order])[:]))


def restore(X: Any, arranged: Arranged, patches: list[Patch]) -> Any:
    """A copy of X with one patch a view in place. Patches count rows in `arranged.views`.

    Features cannot be turned back into texts or images, so such a view takes only an `item_patch`.
    """
    nothing = Patch(np.empty(0, np.intp), np.empty((0, 1)))
    patches = [
        p if isinstance(p, _ItemPatch) or v not in arranged.views.encoded else nothing
        for v, p in enumerate(patches)
    ]
    mended: dict[str, Any] = {}
    added: dict[int, Any] = {}
    codings: dict[str, Codings] = {}
    for table in dict.fromkeys(place.table for place in arranged.places if place):
        own = [
            (p, patch) for p, patch in zip(arranged.places, patches, strict=True) if p and p.table is table
        ]
        local, new_ids = _in_table(own, arranged.ids)
        fitted = {
            j if place.columns is None else int(place.columns[j]): coding
            for place, _ in own
            for j, coding in (place.codings or {}).items()
        }
        if isinstance(table.numbers, pd.DataFrame):
            frame = patched_frame(table.numbers, local, new_ids, fitted)
            mended[table.name] = _like_frame(table, frame)
            continue
        if table.codings or (table.codings is not None and table.columns):
            local, codings[table.name] = _in_own_codes(table, local, fitted)
        mended[table.name] = _mend_table(table, local, new_ids, keep_lazy=isinstance(X, Views))
    for v, place in enumerate(arranged.places):
        if place is None and v not in arranged.views.encoded:
            added[v] = _new_table(arranged, v, patches[v], next(iter(mended.values())))
    result = repack(X, arranged, mended, added)
    if isinstance(result, Views):
        result.codings = [codings.get(*pair) for pair in zip(result.names, result.codings, strict=True)]
    return result


def _in_table(own: list[tuple[Place, Patch]], ids: Any) -> tuple[list[Patch], Any]:
    """The patches of one table's views in its rows and columns, and the IDs of the samples that it gains."""
    table, positions = own[0][0].table, own[0][0].rows
    if positions is None:
        return [Patch(patch.rows, patch.values, place.columns) for place, patch in own], None
    samples = np.unique(np.concatenate([patch.rows for _, patch in own]))
    gained, positions = samples[positions[samples] < 0], positions.copy()
    positions[gained] = table.numbers.shape[0] + np.arange(len(gained))
    return [Patch(positions[patch.rows], patch.values, place.columns) for place, patch in own], ids[gained]


def _in_own_codes(table: Table, patches: list[Patch], fitted: Codings) -> tuple[list[Patch], Codings]:
    """Patches in the fit's codes as patches in a coded table's own, whose levels grow where need be."""
    codings, result = dict(table.codings or {}), []
    for rows, values, columns in patches:
        for i, j in enumerate(range(table.width) if columns is None else columns.tolist()):
            own, coding = codings.get(j), fitted.get(j)
            if own == coding or not len(rows) or not any(c and c.has_levels for c in (own, coding)):
                continue
            values = to_dense(values).astype(np.float64)
            old = to_dense(take_rows(table.numbers, rows))[:, j].astype(np.float64)
            changed = differ(recode(old, own, coding), values[:, i])
            cells = pd.Series(decode(values[changed, i], coding or NUMBER), dtype=object)
            if own and own.has_levels:
                own = codings[j] = Coding(own.kind, list(dict.fromkeys([*own.levels, *distinct(cells)[1]])))
            else:  # The table's column holds numbers, which a word cannot join.
                cells = pd.to_numeric(cells, errors="coerce")
            old[changed] = encode(cells, own or NUMBER)
            values[:, i] = old
        result.append(Patch(rows, values, columns))
    return result, codings


def repack(X: Any, arranged: Arranged, mended: dict[str, Any], added: dict[int, Any]) -> Any:
    """X's kind of container around its `mended` tables (by name) and the views `added` (by position)."""
    names = arranged.views.names
    if is_one_table(X):
        return next(iter(mended.values()))
    if is_view_list(X):
        tables = [mended.get(name) for name in default_names(len(X))]
        gaps = [i for i, table in enumerate(tables) if table is None]
        for i, table in zip(gaps, added.values(), strict=True) if len(gaps) == len(added) else ():
            tables[i] = table  # Beside absent texts, which stay None, a list cannot say which view is which.
        return (tuple if isinstance(X, tuple) else list)(tables)
    extra = {names[v]: table for v, table in added.items()}
    if isinstance(X, Views):
        tables = [*(mended[name] for name in X.names), *extra.values()]
        columns = [*X.columns, *(arranged.views.columns[v] for v in added)]
        codings = [*X.codings, *(arranged.views.codings[v] for v in added)]
        return Views(tables, [*X.names, *extra], X.sample_ids, X.labels, columns, X.notes, codings)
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
    if keep_lazy and (isinstance(numbers, np.memmap) or not in_memory(numbers)):
        return Patched(numbers, patches)
    matrix = patched(numbers if in_memory(numbers) else numbers[:], patches)
    if is_a(value, "anndata", "AnnData"):
        return _mend_cells(value, matrix, new_ids)
    return _like(value, matrix)


def _like_frame(table: Table, frame: pd.DataFrame) -> Any:
    """A mended frame in the type that `table.numbers` was made from."""
    value = table.value
    if isinstance(value, pd.DataFrame):
        return frame
    if isinstance(value, pd.Series):
        return frame.iloc[:, 0].rename(value.name)
    if isinstance(value, list | tuple | np.ndarray):
        cells = frame.iloc[:, 0].to_numpy(object)
        return cells if isinstance(value, np.ndarray) else type(value)(cells)
    return with_changes(value, table.numbers, frame)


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
        frame = pd.DataFrame(matrix, arranged.ids, columns)
        for j, coding in arranged.views.codings[v].items():
            frame.isetitem(j, pd.Series(decode(matrix[:, j], coding), frame.index).infer_objects())
        return frame
    if is_a(like, "anndata", "AnnData"):
        var = None if columns is None else pd.DataFrame(index=columns)
        return type(like)(matrix, obs=pd.DataFrame(index=arranged.ids), var=var)
    return matrix
