"""Put a view's values on a scale where distances mean something."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from viewmend.data.matrix import Matrix, to_dense
from viewmend.data.stored import stored
from viewmend.prepare import algebra
from viewmend.prepare.algebra import TINY, entries, entrywise, row_sums, without_nan
from viewmend.prepare.kinds import has_negatives
from viewmend.prepare.mixed import TAILS, ColumnScaler

MAX_COLUMNS_USED = 32_768  # a wider view is described by its most often filled columns
BAGS = ("sparse_counts", "peaks", "links")  # weighed by inverse document frequency; an empty row says nothing
CORRECTED_COUNTS = "corrected_counts"  # sequencing counts times batch factors, in which one count is 1
_ROWS = 1000
_PSEUDO_COUNTS = 100  # the mean part, beside the 1 that log1p adds


@stored("scaler", 1, "kind columns dense unit offset root factors limits by_column")
@dataclass
class Scaler:
    """One view's way from raw values to comparable ones. Zero stays zero, so sparse stays sparse.

    Attributes:
        kind: One of `KINDS`.
        columns: The columns in use, or None for all.
        dense: Whether the view is worked on as a dense matrix.
        unit: A typical value, or the common row sum under a logarithm.
        offset: Taken off the columns of a dense view.
        root: Whether values go through a square root.
        factors: Multiplied into the columns: inverse document frequencies, or one inverse deviation.
        limits: (2, d) where a dense view in one unit is clipped, so that a few wild cells move no row far.
        by_column: Does all the work for a mixed table.
    """

    kind: str
    columns: np.ndarray | None
    dense: bool
    unit: float = 1.0
    offset: np.ndarray | None = None
    root: bool = False
    factors: np.ndarray | None = None
    limits: np.ndarray | None = None
    by_column: ColumnScaler | None = None

    @classmethod
    def fit(cls, rows: Matrix, kind: str, declared: Mapping[int, str]) -> Self:
        counted, kind = kind == CORRECTED_COUNTS, "sequencing_counts" if kind == CORRECTED_COUNTS else kind
        if kind == "mixed" and rows.shape[1] <= MAX_COLUMNS_USED:
            return cls(kind, None, True, by_column=ColumnScaler.fit(to_dense(rows), declared))
        uses = algebra.column_counts(rows)
        columns = algebra.most_used(uses, MAX_COLUMNS_USED)
        rows = algebra.as_float(rows if columns is None else rows[:, columns])
        (n, d), uses, known = rows.shape, uses if columns is None else uses[columns], without_nan(rows)
        dense = bool(uses.sum() > 0.5 * (n * d - np.isnan(entries(rows)).sum()))
        largest = float(np.abs(entries(known)).max(initial=0)) or 1.0
        scaler = cls(kind, None, dense, largest, root=kind != "states" and not has_negatives(known))
        if kind == "mixed":
            scaler.dense, scaler.by_column = True, ColumnScaler.fit(to_dense(rows), {})
        elif kind == "sequencing_counts":
            scaler.unit = max(float(np.median(row_sums(known))), TINY) / (1 if counted else smallest(known))
        elif kind == "proportions":
            # Log ratios need every part to be there; histograms with empty bins get square roots.
            scaler.root = bool(np.mean(entries(rows) == 0) > 0.01) or not dense
            scaler.unit = largest if scaler.root else _PSEUDO_COUNTS * len(uses)
        elif kind in BAGS:
            scaler.factors = (np.log((1 + n) / (1 + uses)) + 1).astype(np.float32)
        else:
            scaler._fit_one_unit(rows)
        scaler.columns = columns
        return scaler

    def _fit_one_unit(self, rows: Matrix) -> None:
        """Columns in one unit keep their relative spread."""
        if self.dense:
            rows = to_dense(rows)
            low, high = algebra.column_quantiles(rows[algebra.spaced(len(rows), _ROWS)], TAILS)
            if (margin := np.nanmax(high - low, initial=0)) > 0:
                self.limits = np.nan_to_num([low - margin, high + margin])
                rows = rows.clip(*self.limits)
        mean, deviation = algebra.column_moments(rows)
        varies = deviation > 1e-12 * np.abs(mean)
        if self.dense and varies.any():
            self.root = self.root and bool(np.median(np.abs(mean[varies]) / deviation[varies]) < 100)
            self.offset = None if self.root else mean
        spread = algebra.column_moments(self.apply(rows))[1].max()
        self.factors = (varies / max(spread, TINY)).astype(np.float32)

    def apply(self, rows: Matrix) -> Matrix:
        """The scaled rows in float32; missing cells stay NaN."""
        rows = algebra.as_float(rows if self.columns is None else rows[:, self.columns])
        if self.by_column:
            return self.by_column.apply(to_dense(rows))
        rows = to_dense(rows) if self.dense else algebra.compact(rows)
        if self.kind == "sequencing_counts" or (self.kind == "proportions" and not self.root):
            return self._depth_normalised(entrywise(rows, lambda x: np.maximum(x, 0)))
        if self.limits is not None:
            rows = algebra.clipped(to_dense(rows), *self.limits)
        if self.offset is not None:
            rows = rows - self.offset
        rows = algebra.as_bounded_float32(entrywise(rows, lambda x: x / self.unit))
        if self.kind == "peaks":  # a site is open or not
            rows = entrywise(rows, np.sign)
        elif self.root:
            rows = entrywise(rows, lambda x: np.copysign(np.sqrt(np.abs(x)), x))
        if self.factors is not None:
            rows = algebra.as_bounded_float32(algebra.scale_columns(rows, self.factors))
        return algebra.unit_rows(rows) if self.kind in (*BAGS, "proportions") else rows

    def _depth_normalised(self, rows: Matrix) -> Matrix:
        """log1p at a common depth; dense panels, such as proteins, as centred log ratios."""
        depth = np.maximum(row_sums(without_nan(rows)), TINY)
        rows = algebra.as_bounded_float32(
            entrywise(algebra.scale_rows(rows, self.unit / depth), lambda x: np.log(1 + x))
        )
        if not self.dense:
            return rows
        seen = np.maximum(rows.shape[1] - algebra.row_counts(rows, np.isnan), 1)
        return rows - (row_sums(without_nan(rows)) / seen).astype(np.float32)[:, None]


def smallest(rows: Matrix) -> float:
    """The size of one count."""
    values = entries(rows)
    return float(np.quantile(values[values > 0], 0.01)) if (values > 0).any() else 1.0
