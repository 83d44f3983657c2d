"""Corrupt rows of views on purpose, and say which."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import sparse

from viewmend.data.matrix import Matrix, float_dtype, missing_rows
from viewmend.data.views import Views
from viewmend.datasets.faults import FAULTS
from viewmend.errors import InputError

_RUN = 5  # consecutive samples that a shift hits together


def corrupt(
    views: Any,
    rate: float,
    kind: str | Sequence[str] = "uniform",
    where: str = "any",
    random_state: int | Generator | None = None,
) -> tuple[Any, np.ndarray]:
    """Return a corrupted copy of the views, and the (n, V) mask of the rows that were hit.

    Args:
        views: A `Views`, or a list or dict of arrays, sparse matrices or DataFrames with the same rows.
            The copy is the same kind of container, in floating point. Rows that are missing stay so.
        rate: A share, from 0 to 1.
        kind: One of `NOISE_KINDS`, or several, of which each hit row draws one. With "shift" among them,
            samples are hit in runs of five, and each run draws one.
        where: "any" hits `rate` of the samples, each in one view up to all but one. "rest" keeps the first
            view clean and hits `rate` of the rows of every other view, as AIRMVC assumes.
        random_state: A seed or a generator.
    """
    kinds = [kind] if isinstance(kind, str) else list(kind)
    check_noise(kinds, rate, where)
    parts = _parts(views)
    matrices = [_floating(part) for part in parts]
    rng = np.random.default_rng(random_state)
    present = np.column_stack([~missing_rows(matrix) for matrix in matrices])
    length = _RUN if "shift" in kinds else 1
    run = np.minimum(np.arange(len(present)) // length, max(len(present) // length - 1, 0))
    whole = np.logical_and.reduceat(present, np.unique(run) * length)
    mask = (_hit_any if where == "any" else _hit_rest)(whole, rate, rng)[run]
    damaged = [_damage(m, mask[:, v], present[:, v], run, kinds, rng) for v, m in enumerate(matrices)]
    if isinstance(views, Views):
        return views.with_matrices(damaged), mask
    damaged = [
        pd.DataFrame(new, part.index, part.columns) if isinstance(part, pd.DataFrame) else new
        for new, part in zip(damaged, parts, strict=True)
    ]
    return dict(zip(views, damaged, strict=True)) if isinstance(views, Mapping) else type(views)(
        damaged
    ), mask


def check_noise(kinds: Sequence[str], rate: float, where: str) -> None:
    """Refuse an unknown kind or place of noise, or a rate that is not a share."""
    if unknown := [kind for kind in kinds or [""] if kind not in FAULTS]:
        raise InputError(f"Unknown kind of noise {unknown[0]!r}. Choose from {', '.join(FAULTS)}.")
    if not 0 <= rate <= 1:
        raise InputError(f"A noise rate is a share from 0 to 1, got {rate}.")
    if where not in ("any", "rest"):
        raise InputError(f"Noise goes in 'any' view or in the 'rest' after the first, got {where!r}.")


def _parts(views: Any) -> list[Any]:
    if isinstance(views, Views):
        return [matrix[:] for matrix in views.matrices]
    parts = list(views.values()) if isinstance(views, Mapping) else views
    if not isinstance(parts, list | tuple) or not parts or any(np.ndim(part) != 2 for part in parts):
        raise InputError("Expected a Views, or a list or dict of matrices.")
    frames = [part for part in parts if isinstance(part, pd.DataFrame)]
    if len({np.shape(part)[0] for part in parts}) > 1 or any(
        not frame.index.equals(frames[0].index) for frame in frames
    ):
        raise InputError("The views must hold the same samples in the same order.")
    return list(parts)


def _floating(part: Any) -> Matrix:
    matrix = sparse.csr_array(part) if sparse.issparse(part) else np.asarray(part)
    return matrix.astype(float_dtype(matrix.dtype), copy=False)


def _hit_any(present: np.ndarray, rate: float, rng: Generator) -> np.ndarray:
    n, n_views = present.shape
    samples = rng.permutation(n)[: round(rate * n)]
    available = present[samples].sum(axis=1)
    counts = rng.integers(1, np.maximum(available, 2))
    if n_views > 1:
        counts[available == 1] = 0
    turn = np.where(present[samples], rng.random((len(samples), n_views)), 2).argsort().argsort()
    mask = np.zeros_like(present)
    mask[samples] = turn < counts[:, None]
    return mask & present


def _hit_rest(present: np.ndarray, rate: float, rng: Generator) -> np.ndarray:
    mask = np.zeros_like(present)
    for view in range(1, present.shape[1]):
        rows = np.flatnonzero(present[:, view])
        mask[rng.permutation(rows)[: round(rate * len(rows))], view] = True
    return mask


def _damage(
    view: Matrix, hit: np.ndarray, present: np.ndarray, run: np.ndarray, kinds: list[str], rng: Generator
) -> Matrix:
    if not hit.any():
        return view.copy()
    rows = np.flatnonzero(hit)
    source, in_source = (view, rows) if present.all() else (view[present], np.flatnonzero(hit[present]))
    runs, in_run = np.unique(run[rows], return_inverse=True)
    drawn = rng.integers(len(kinds), size=len(runs))[in_run]
    values = np.empty((len(rows), view.shape[1]), view.dtype)
    for index in np.unique(drawn):
        values[drawn == index] = FAULTS[kinds[index]](source, in_source[drawn == index], rng)
    if sparse.issparse(view):
        order = np.arange(len(hit))
        order[rows] = len(hit) + np.arange(len(rows))
        return sparse.vstack([view, sparse.csr_array(values)], format="csr")[order]
    damaged = np.array(view)
    damaged[rows] = values
    return damaged
