"""Fill values in a wide or sparse view, found from its pooled values: single cells say too little there."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from viewmend.data.matrix import Matrix, exceeds, to_dense
from viewmend.data.stored import stored
from viewmend.detect.cells import fills
from viewmend.prepare.algebra import entries, spaced

ABSURD = 1e9  # times the largest ordinary magnitude in a view: no unit explains that
_POOLED = 20_000
_MOST_CODES = 4
_PROBED_ROWS = 32
_CELLS = 2**22  # made dense at once


@stored("fill_codes", 1, "values shares columns limit")
@dataclass
class Codes:
    """A view's fill values.

    Attributes:
        values, shares: Each fill value, and the share of the view's cells that it fills.
        columns: For each, the columns in which it is an ordinary value.
        limit: Any greater magnitude is a fill value too.
    """

    values: list[float]
    shares: list[float]
    columns: list[np.ndarray]
    limit: float

    @classmethod
    def fit(cls, matrix: Matrix, declared: list[int]) -> Self:
        """Zero is never a fill value here, and the `declared` columns hold none."""
        values = entries(matrix)
        pooled = (
            values.flat[np.random.default_rng(0).integers(values.size or 1, size=_POOLED)]
            if values.size > _POOLED
            else values.ravel()
        )
        pooled = pooled[np.abs(pooled) > 0].astype(np.float64)
        if not len(pooled):
            return cls([], [], [], np.inf)
        codes = cls([], [], [], np.inf)
        for extreme in (np.fmin, np.fmax):
            left = values
            for _ in range(_MOST_CODES):
                value = float(extreme.reduce(left, axis=None))
                rest = pooled[~np.isin(pooled, [value, *codes.values])]
                if not value or not len(rest) or (count := np.count_nonzero(left == value)) < fills.SPIKE:
                    break
                if not _far_out(value, *np.quantile(rest, [0.001, 0.999])):
                    break
                ordinary = np.union1d(_ordinary_in(matrix, value), declared).astype(np.intp)
                codes.values.append(value)
                codes.shares.append(count / np.prod(matrix.shape))
                codes.columns.append(ordinary)
                left = left[left != value]
        probe = abs(matrix[spaced(matrix.shape[0], _PROBED_ROWS)].astype(np.float64))
        # One large column must not count as absurd, so the largest entry of a typical row sets the scale.
        largest = (
            np.fmax.reduce(probe, axis=1) if isinstance(probe, np.ndarray) else probe.nanmax(axis=1).toarray()
        )
        codes.limit = ABSURD * float(np.fmax(np.median(np.nan_to_num(largest)), np.median(np.abs(pooled))))
        return codes

    def find(self, matrix: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows and columns of the cells that hold a fill value, and the share that each value fills."""
        values = entries(matrix)
        nothing = np.empty(0, np.intp)
        if not values.size or not (self.values or exceeds(values, self.limit)):
            return nothing, nothing, np.empty(0)
        narrow = values.astype(np.float32, copy=False)
        hit = np.isin(narrow, np.array(self.values, np.float32)) | (np.abs(narrow) > np.float64(self.limit))
        rows, columns = cells_where(matrix, hit)
        found, shares, kept = narrow[hit], np.zeros(len(rows)), np.ones(len(rows), bool)
        for value, share, ordinary in zip(self.values, self.shares, self.columns, strict=True):
            same = found == np.float32(value)
            shares[same], kept[same] = share, ~np.isin(columns[same], ordinary)
        return rows[kept], columns[kept], shares[kept]


def cells_where(matrix: Matrix, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the cells that a mask over the matrix's stored entries marks."""
    at = np.flatnonzero(chosen)
    if isinstance(matrix, sparse.csr_array):
        return np.searchsorted(matrix.indptr, at, side="right") - 1, matrix.indices[at].astype(np.intp)
    return np.divmod(at, matrix.shape[1])


def _far_out(value: float, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Whether a value lies outside a range by more than its length, or is negative where it is not."""
    return (low < high) & ((np.maximum(low - value, value - high) > high - low) | ((value < 0) & (low >= 0)))


def _ordinary_in(matrix: Matrix, value: float) -> np.ndarray:
    """The columns that hold the value among others like it, or with only one other."""
    holding = np.unique(cells_where(matrix, entries(matrix) == value)[1])
    ordinary, step = [], max(1, _CELLS // matrix.shape[0])
    for columns in np.split(holding, range(step, len(holding), step)):
        rest = to_dense(matrix[:, columns]).astype(np.float64)
        rest = np.sort(np.where(rest == value, np.nan, rest), axis=0)
        last = np.maximum(np.sum(~np.isnan(rest), axis=0) - 1, 0)
        cut = (fills.APART * last).astype(int)
        low, high = np.take_along_axis(rest, np.array([cut, last - cut]), 0)
        rare = last > (1 - fills.ZEROS) * len(rest)  # in a column that is nearly all zeros
        ordinary.append(columns[~(_far_out(value, low, high) | ((low == high) & rare & (value < 0)))])
    return np.concatenate(ordinary)
