"""Decide which rows to rebuild, and have them rebuilt a chunk at a time."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from viewmend.data.assessment import Assessment, Model
from viewmend.data.blocks import dask_array, is_dask, map_blocks
from viewmend.data.containers import is_one_table
from viewmend.data.layout import Arranged
from viewmend.data.matrix import Absent, Matrix, float_dtype, to_dense
from viewmend.data.streaming import assess_chunk, chunks, sound_rows
from viewmend.data.views import Views
from viewmend.errors import InputError
from viewmend.mend.patching import Patch, patched, stack
from viewmend.mend.rebuilding import Mender
from viewmend.mend.restoring import repack, restore


def mend(
    model: Model, mender: Mender | None, X: Any, arranged: Arranged, threshold: float
) -> tuple[Any, Any]:
    """A mended copy of X, and an (n, V) mask of the rows that changed."""
    views = arranged.views
    if is_dask(views):
        return _mend_lazily(model, mender, X, arranged, threshold)
    patches = _find_patches(model, mender, threshold, views, 0, _absent(views))
    mask = _mask(patches, len(views))
    if is_one_table(X):  # There is nowhere to put an absent view.
        mask[:, _absent(views)] = False
    return restore(X, arranged, patches), mask


def mend_block(
    model: Model, mender: Mender | None, threshold: float, absent: list[int], views: Views, first: int
) -> dict[Any, Matrix]:
    """Views that fit in memory, mended, by position; and under "mask", the rows that changed.

    The views listed in `absent` have no form of their own, and come back dense.
    """
    patches = _find_patches(model, mender, threshold, views, first, absent)
    mended: dict[Any, Matrix] = {"mask": _mask(patches, len(views))}
    for v, (matrix, patch) in enumerate(zip(views.matrices, patches, strict=True)):
        mended[v] = patched(to_dense(matrix) if v in absent else matrix, [patch])
    return mended


def _mend_lazily(
    model: Model, mender: Mender | None, X: Any, arranged: Arranged, threshold: float
) -> tuple[Any, Any]:
    views, absent = arranged.views, _absent(arranged.views)
    examples: dict[Any, Matrix] = {"mask": np.empty((0, len(views.names)), bool)}
    for v, matrix in enumerate(views.matrices):
        form = sparse.csr_array if v not in absent and sparse.issparse(dask_array(matrix)._meta) else np.empty
        examples[v] = form((0, matrix.shape[1]), dtype=matrix.dtype)
    arrays = map_blocks(partial(mend_block, model, mender, threshold, absent), views, examples)
    mended: dict[str, Any] = {}
    for v, place in enumerate(arranged.places):
        if place is None:
            continue
        if place.table.index is not None:
            raise InputError("mend takes Dask arrays as they are, not inside an AnnData. Pass each .X.")
        if place.columns is None:
            mended[place.table.name] = arrays[v]
        else:
            table = mended.setdefault(place.table.name, dask_array(place.table.numbers).copy())
            table[:, place.columns] = arrays[v]
    return repack(X, arranged, mended, {v: arrays[v] for v in absent}), arrays["mask"]


def _absent(views: Views) -> list[int]:
    return [v for v, matrix in enumerate(views.matrices) if isinstance(matrix, Absent)]


def _mask(patches: list[Patch], n: int) -> np.ndarray:
    mask = np.zeros((n, len(patches)), dtype=bool)
    for v, patch in enumerate(patches):
        mask[patch.rows, v] = True
    return mask


def _find_patches(
    model: Model, mender: Mender | None, threshold: float, views: Views, first: int, absent: list[int]
) -> list[Patch]:
    """One patch a view, its rows increasing and counted from the start of `views`."""
    found: list[list[Patch]] = [[] for _ in views.names]
    for start, matrices in chunks(views, first):
        if mender is None:
            continue
        for v, rows, values in _rebuild(mender, matrices, assess_chunk(model, matrices), threshold):
            stays_sparse = v not in absent and isinstance(matrices[v], sparse.csr_array)
            found[v].append(Patch(rows + start - first, sparse.csr_array(values) if stays_sparse else values))
    return [_join(found.pop(0), width) for width in views.widths]


def _join(parts: list[Patch], width: int) -> Patch:
    if not parts:
        return Patch(np.empty(0, np.intp), np.empty((0, width), np.float32))
    rows, values = np.concatenate([part.rows for part in parts]), stack([part.values for part in parts])
    order = np.argsort(rows)
    return Patch(rows, values) if (np.diff(rows) > 0).all() else Patch(rows[order], values[order])


def _rebuild(
    mender: Mender, matrices: list[Matrix], found: Assessment, threshold: float
) -> list[tuple[int, np.ndarray, Matrix]]:
    """(view, rows, their new values) for one chunk: whole rows first, then sound rows with missing cells."""
    sound = sound_rows(found.clean_proba, found.missing, found.unresolved, threshold)
    bad = ~sound & ~found.unresolved & sound.any(axis=1, keepdims=True)
    new = []
    if len(samples := np.flatnonzero(bad.any(axis=1))):
        rebuilt = mender.rebuild([matrix[samples] for matrix in matrices], sound[samples])
        for v in np.flatnonzero(bad.any(axis=0)).tolist():
            unsound = samples[~sound[samples, v]]
            new.append((v, unsound[bad[unsound, v]], rebuilt[v][np.flatnonzero(bad[unsound, v])]))
    for v, matrix in enumerate(matrices):
        gaps = np.unique(_missing_cells(matrix)[0])
        if len(samples := gaps[sound[gaps, v] & (sound[gaps].sum(axis=1) > 1)]):
            sources = sound[samples] & (np.arange(len(matrices)) != v)
            guess = mender.rebuild([other[samples] for other in matrices], sources)[v]
            new.append((v, samples, _fill(matrix[samples], guess)))
    return new


def _missing_cells(matrix: Matrix) -> tuple[np.ndarray, ...]:
    if isinstance(matrix, np.ndarray):
        return np.divmod(np.flatnonzero(np.isnan(matrix)), matrix.shape[1])
    entries = np.flatnonzero(np.isnan(matrix.data))
    return np.searchsorted(matrix.indptr, entries, side="right") - 1, matrix.indices[entries]


def _fill(rows: Matrix, guess: Matrix) -> Matrix:
    rows = rows.astype(float_dtype(rows.dtype))
    values = rows if isinstance(rows, np.ndarray) else rows.data
    values[np.isnan(values)] = guess[_missing_cells(rows)]
    return rows
