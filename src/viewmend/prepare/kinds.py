"""Recognise what a view holds, and put its values on a scale where distances mean something."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from viewmend.data.matrix import Matrix, to_dense
from viewmend.data.stored import stored
from viewmend.prepare import algebra
from viewmend.prepare.algebra import TINY, entries, entrywise, is_filled, row_sums, without_nan

KINDS = ("continuous", "proportions", "sparse_counts", "sequencing_counts", "links")
SPARSE_SHARE = 0.1  # a view that fills fewer of its cells is sparse
MAX_COLUMNS_USED = 32_768  # a wider view is described by its most often filled columns
_PSEUDO_COUNTS = 100  # the mean part, beside the 1 that log1p adds
_USUAL = 0.95  # a rule must hold for this share of the rows, so that a few odd ones decide nothing


def recognise(rows: Matrix) -> str:
    """The kind of a view, from its trusted rows. The unit of measurement plays no part."""
    rows = without_nan(algebra.as_float(rows[algebra.spaced(rows.shape[0], 2000)]))
    rows = rows[_tidy(rows)]
    filled = algebra.row_counts(rows, is_filled)
    if not filled.any() or _has_negatives(rows):
        return "continuous"
    sums, uses = row_sums(rows)[filled > 0], algebra.column_counts(rows)
    whole = _is_whole(rows)
    few = np.median(filled) < SPARSE_SHARE * rows.shape[1]
    if few and np.median(filled) <= 8 and _are_links(rows, uses):
        return "links"
    if whole and _spans_magnitudes(rows, uses) and sums.std() > 0.15 * sums.mean():
        return "sequencing_counts"
    if few:
        return "sparse_counts"
    constant_sum = np.mean(np.abs(sums / np.median(sums) - 1) < 0.01) > 0.5
    return "proportions" if constant_sum and rows.shape[1] > 1 else "continuous"


def _tidy(rows: Matrix) -> np.ndarray:
    """The rows of whole numbers, or else those that sum to one, if chance cannot explain them; or all rows.

    Noise seldom leaves a row so, and the kind must be known before the noise is.
    """
    long = algebra.row_counts(rows, is_filled) >= 5
    whole = algebra.row_counts(rows, lambda x: x != np.rint(x)) == 0
    for tidy in (whole, np.abs(row_sums(rows) - 1) < 1e-4):
        if np.sum(tidy & long) >= max(10, 0.05 * len(tidy)):
            return np.flatnonzero(tidy)
    return np.arange(len(long))


def _has_negatives(rows: Matrix) -> bool:
    return bool(np.mean(algebra.row_counts(rows, lambda x: x < 0) == 0) < _USUAL)


def _is_whole(rows: Matrix) -> bool:
    """Whether the values are small multiples of one unit, as counts are."""
    values = entries(rows).ravel()
    values = values[values > 0][:: max(1, values.size // 200_000)].astype(np.float64)
    return len(values) > 0 and any(
        np.mean(np.abs(values / unit - np.rint(values / unit)) < 1e-3) > _USUAL
        and np.median(values) / unit < 1e5
        for unit in (1.0, values.min())
        if unit <= values.min()
    )


def _are_links(rows: Matrix, uses: np.ndarray) -> bool:
    """Links are there or not, and mostly rare. Short texts repeat words, and share the common ones."""
    values = entries(rows)[entries(rows) > 0]
    rare = len(uses) > 100 and np.median(uses[uses > 0]) <= 4 and uses.max() <= max(0.15 * rows.shape[0], 10)
    return bool(rare and np.mean(values == np.median(values)) > _USUAL)


def _spans_magnitudes(rows: Matrix, uses: np.ndarray) -> bool:
    """Whether some columns hold far larger values than most, or a column's values vary many times over."""
    mean, deviation = (moment[uses > 0] for moment in algebra.column_moments(rows))
    level, common = mean * rows.shape[0] / uses[uses > 0], uses[uses > 0] > rows.shape[0] / 2
    if common.mean() < 0.5:
        return bool(common.any() and level[common].max() > 10 * np.median(level))
    return bool(np.median(deviation[common] / mean[common]) > 0.8 and level.max() > 10 * level.min())


@stored("scaler", 1, "kind columns dense unit offset root factors")
@dataclass
class Scaler:
    """One view's way from raw values to comparable ones. Zero stays zero, so sparse stays sparse.

    Attributes:
        kind: One of `KINDS`.
        columns: The columns in use, or None for all.
        dense: Whether the view is worked on as a dense matrix.
        unit: A typical value (continuous) or the common row sum under a logarithm.
        offset: Taken off the columns of a dense continuous view.
        root: Whether values go through a square root.
        factors: Multiplied into the columns: inverse document frequencies or inverse deviations.
    """

    kind: str
    columns: np.ndarray | None
    dense: bool
    unit: float
    offset: np.ndarray | None
    root: bool
    factors: np.ndarray | None

    @classmethod
    def fit(cls, rows: Matrix, kind: str) -> Self:
        n, d = rows.shape
        uses = algebra.column_counts(rows)
        columns = most_used(uses)
        rows = algebra.as_float(rows if columns is None else rows[:, columns])
        uses = uses if columns is None else uses[columns]
        known = without_nan(rows)
        dense = bool(uses.sum() > 0.5 * (n * d - np.isnan(entries(rows)).sum()))
        largest = float(np.abs(entries(known)).max(initial=0)) or 1.0
        scaler = cls(kind, None, dense, largest, None, not _has_negatives(known), None)
        if kind == "sequencing_counts":
            scaler.unit = max(float(np.median(row_sums(known))), TINY) / _smallest(known)
        elif kind == "continuous":
            scaler._fit_continuous(rows)
        elif kind == "proportions":
            # Log ratios need every part to be there; histograms with empty bins get square roots.
            scaler.root = bool(np.mean(entries(rows) == 0) > 0.01) or not dense
            scaler.unit = largest if scaler.root else _PSEUDO_COUNTS * len(uses)
        else:
            scaler.factors = (np.log((1 + n) / (1 + uses)) + 1).astype(np.float32)
        scaler.columns = columns
        return scaler

    def _fit_continuous(self, rows: Matrix) -> None:
        """Columns in one unit keep their relative spread; columns in mixed units are standardised."""
        mean, deviation = algebra.column_moments(rows)
        varies = deviation > 1e-12 * np.abs(mean)
        if not varies.any():
            self.factors = np.zeros(len(mean), np.float32)
            return
        if self.dense:
            self.root = self.root and bool(np.median(np.abs(mean[varies]) / deviation[varies]) < 100)
            self.offset = None if self.root else mean
        reach = _column_ranges(rows)[varies]
        mixed_units = self.dense and reach.max() > 10 * np.quantile(reach, 0.25)
        spread = algebra.column_moments(self.apply(rows))[1]
        spread = spread if mixed_units else np.full_like(spread, spread.max())
        self.factors = (varies / np.maximum(spread, TINY)).astype(np.float32)

    def apply(self, rows: Matrix) -> Matrix:
        """The scaled rows in float32; missing cells stay NaN."""
        rows = algebra.as_float(rows if self.columns is None else rows[:, self.columns])
        rows = to_dense(rows) if self.dense else algebra.compact(rows)
        if self.kind == "sequencing_counts" or (self.kind == "proportions" and not self.root):
            return self._depth_normalised(entrywise(rows, lambda x: np.maximum(x, 0)))
        if self.offset is not None:
            rows = rows - self.offset
        rows = algebra.as_bounded_float32(entrywise(rows, lambda x: x / self.unit))
        if self.root:
            rows = entrywise(rows, lambda x: np.copysign(np.sqrt(np.abs(x)), x))
        if self.factors is not None:
            rows = algebra.as_bounded_float32(algebra.scale_columns(rows, self.factors))
        return rows if self.kind == "continuous" else algebra.unit_rows(rows)

    def _depth_normalised(self, rows: Matrix) -> Matrix:
        """log1p at a common depth; dense panels, such as proteins, as centred log ratios."""
        depth = np.maximum(row_sums(without_nan(rows)), TINY)
        rows = algebra.as_bounded_float32(entrywise(algebra.scale_rows(rows, self.unit / depth), np.log1p))
        if not self.dense:
            return rows
        seen = np.maximum(rows.shape[1] - algebra.row_counts(rows, np.isnan), 1)
        return rows - (row_sums(without_nan(rows)) / seen).astype(np.float32)[:, None]


def most_used(uses: np.ndarray) -> np.ndarray | None:
    """The columns to work with, given how often each is filled; None for all."""
    if len(uses) <= MAX_COLUMNS_USED:
        return None
    return np.sort(np.argsort(-uses, kind="stable")[:MAX_COLUMNS_USED])


def _smallest(rows: Matrix) -> float:
    values = entries(rows)
    return float(np.quantile(values[values > 0], 0.01)) if (values > 0).any() else 1.0


def _column_ranges(rows: Matrix) -> np.ndarray:
    rows = without_nan(rows) if not isinstance(rows, np.ndarray) else rows
    if isinstance(rows, np.ndarray):
        return np.fmax.reduce(rows, 0).astype(np.float64) - np.fmin.reduce(rows, 0)
    return np.ravel((rows.max(0) - rows.min(0)).toarray())
