"""Scale a table column by column, each by its type, so that none rules by its unit, offset or tail."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from viewmend.data.stored import stored
from viewmend.prepare.algebra import TINY, column_moments, column_quantiles, spaced
from viewmend.prepare.columns import column_types

_MOST_LEVELS = 32  # of one category; rarer ones are told from these, but not from each other
_BENDS = np.array([np.inf, 1, 0.3, 0.1, 0.03])  # where a logarithm may set in, over a column's median
TAILS = (0.01, 0.99)  # a column's scale comes from the values between these quantiles
_REACH = 4.0  # deviations, beyond which a value counts by its logarithm
_ROWS = 1000


@stored("column_scaler", 1, "numeric bends centres factors reach categories levels")
@dataclass
class ColumnScaler:
    """Numbers are standardised, after a logarithm where they are skewed, and categories are one-hot.

    Two samples of different categories then lie as far apart as two random samples do in a number.

    Attributes:
        numeric, categories: The positions of both sorts of column.
        bends: For each numeric column, the size at which its logarithm sets in, or infinity.
        levels: For each category, the values that get a column.
    """

    numeric: np.ndarray
    bends: np.ndarray
    centres: np.ndarray
    factors: np.ndarray
    reach: float
    categories: list[int]
    levels: list[np.ndarray]

    @classmethod
    def fit(cls, rows: np.ndarray, declared: Mapping[int, str]) -> Self:
        types = column_types(rows, declared)
        numeric, categories = (
            np.flatnonzero(types != "category"),
            np.flatnonzero(types == "category").tolist(),
        )
        values, types = rows[:, numeric].astype(np.float64), types[numeric]
        bends, from_zero = np.full(len(numeric), np.inf), np.isin(types, ["amount", "count"])
        bends[from_zero] = least_skewed(values[spaced(len(values), _ROWS)][:, from_zero])
        values = bent(values, bends)
        centres, deviations = column_moments(values.clip(*column_quantiles(values, TAILS)))
        deviations = np.where(deviations > 1e-12 * np.abs(centres), deviations, column_moments(values)[1])
        spans = np.fmax.reduce(values) - np.fmin.reduce(values)
        deviations = np.where(types == "binary", spans / np.sqrt(2), deviations)
        factors = np.where(spans > 0, 1 / np.maximum(deviations, TINY), 0)
        return cls(
            numeric, bends, centres, factors, _REACH, categories, [_levels(rows[:, j]) for j in categories]
        )

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """The scaled rows in float32. A missing cell is NaN, and so is a level that the fit never saw."""
        standard = (bent(rows[:, self.numeric], self.bends) - self.centres) * self.factors
        parts = [self.reach * np.arcsinh(standard.clip(-1e9, 1e9).astype(np.float32) / self.reach)]
        for column, levels in zip(self.categories, self.levels, strict=True):
            known = np.isin(rows[:, column], levels)[:, None]
            parts.append(np.where(known, rows[:, column, None] == levels[:_MOST_LEVELS], np.float32("nan")))
        return np.hstack(parts)


def bent(values: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """arcsinh(x / bend) is linear under the bend and logarithmic over it, and allows zero."""
    values, finite = values.astype(np.float64), np.isfinite(bends)
    values[:, finite] = np.arcsinh(values[:, finite] / bends[finite])
    return values


def least_skewed(values: np.ndarray) -> np.ndarray:
    """Each column's bend: the one that leaves it most symmetric, going by all but its tails."""
    typical = np.nan_to_num(column_quantiles(np.where(values > 0, values, np.nan), [0.5])[0], nan=1)
    values, skews = values.clip(*column_quantiles(values, TAILS)), []
    for bend in _BENDS:
        tried = bent(values, bend * typical)
        mean, deviation = column_moments(tried)
        skews.append(np.abs(np.nansum(((tried - mean) / np.maximum(deviation, TINY)) ** 3, axis=0)))
    return _BENDS[np.argmin(skews, axis=0)] * typical


def _levels(column: np.ndarray) -> np.ndarray:
    """The distinct values, the commonest first."""
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return levels[np.argsort(-counts, kind="stable")] if len(levels) else np.zeros(1)
