"""What each column's sound values look like on their own."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from viewmend.data.stored import stored
from viewmend.detect.cells import digits

_LEVELS = np.linspace(0.03, 0.97, 25)  # the quantiles that are fitted; bad cells lie beyond them
_UNITS = np.array([10, 3, 1, 0.3, 0.1, 0.03, 0.01, 0.001])  # in median sizes: from linear to logarithmic
_AS_NORMAL = 0.005  # the correlation with normal quantiles that a more linear scale may give up
_DIGIT_VALUES = 500


@stored("cell_margins", 1, "unit centre below above size step negatives mirrored rounding")
@dataclass
class Margins:
    """An entry a column. On the scale arcsinh(value / unit), its non-zero values are about normal.

    Attributes:
        centre, below, above: The median on that scale, and the standard deviation on each side of it.
        size: The median magnitude.
        step: The median distance between distinct values.
        negatives: The number of distinct negative values.
        mirrored: The share of values that are negative and of more than the median magnitude.
        rounding: (d, ways) from `digits.fit_rounding`.
    """

    unit: np.ndarray
    centre: np.ndarray
    below: np.ndarray
    above: np.ndarray
    size: np.ndarray
    step: np.ndarray
    negatives: np.ndarray
    mirrored: np.ndarray
    rounding: np.ndarray

    @classmethod
    def fit(cls, table: np.ndarray) -> Self:
        values = np.where(np.abs(table) > 0, table, np.nan)
        ordered = np.sort(values, axis=0)
        distinct = np.sort(np.where(np.diff(ordered, axis=0, prepend=-np.inf) > 0, ordered, np.nan), axis=0)
        size, step = (quantiles(each, [0.5])[0] for each in (np.abs(values), np.diff(distinct, axis=0)))
        # A value that fills most of the column would leave the others no spread.
        points = quantiles(np.r_[values, distinct], _LEVELS)
        points = np.where(points[0] == points[-1], quantiles(distinct, _LEVELS), points)
        scaled, normal = np.arcsinh(points.T / (size * _UNITS[:, None])[..., None]), ndtri(_LEVELS)
        centred = scaled - scaled.mean(2, keepdims=True)
        fits = centred @ normal / np.maximum(np.linalg.norm(centred, axis=2) * np.linalg.norm(normal), 1e-300)
        best = np.argmax(fits >= fits.max(0) - _AS_NORMAL, axis=0)
        lowest, centre, highest = scaled[best, np.arange(len(best))].T[[0, len(_LEVELS) // 2, -1]]
        sides = np.array([centre - lowest, highest - centre]) / normal[-1]
        below, above = np.maximum(sides, sides[::-1] / 2).clip(1e-15)
        known = ~np.isnan(values)
        signs = np.sum(distinct < 0, axis=0), np.sum(values < -size, axis=0) / known.sum(0)
        rounding = digits.fit_rounding(np.where(known.cumsum(0) <= _DIGIT_VALUES, values, np.nan))
        step = np.where(np.isnan(step), size, step)
        return cls(size * _UNITS[best], centre, below, above, size, step, *signs, rounding)

    def scaled(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.arcsinh(values / self.unit[columns])

    def width(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The width, on the column's scale, of all that the column would write as each value."""
        widths = (digits.steps(np.where(values == 0, 1, values)) * self.rounding[columns]).sum(-1)
        return np.where(values == 0, self.step[columns], widths) / np.hypot(values, self.unit[columns])


def quantiles(table: np.ndarray, shares: np.ndarray | list[float]) -> np.ndarray:
    """As `np.nanquantile` down the columns, which would loop over them in Python."""
    places = np.outer(shares, np.maximum(np.sum(~np.isnan(table), axis=0) - 1, 0))
    ordered = np.sort(table, axis=0)
    low, high = (np.take_along_axis(ordered, way(places).astype(np.intp), 0) for way in (np.floor, np.ceil))
    return low + (high - low) * (places % 1)
