"""What each column's sound values look like on their own."""

from dataclasses import dataclass
from typing import Any, Self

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
        columns = [_described(column[np.abs(column) > 0]) for column in table.T]
        return cls(*(np.array(entries) for entries in zip(*columns, strict=True)))

    def scaled(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.arcsinh(values / self.unit[columns])

    def width(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The width, on the column's scale, of all that the column would write as each value."""
        widths = (digits.steps(np.where(values == 0, 1, values)) * self.rounding[columns]).sum(1)
        return np.where(values == 0, self.step[columns], widths) / np.hypot(values, self.unit[columns])


def _described(values: np.ndarray) -> tuple[Any, ...]:
    distinct, size, normal = np.unique(values), np.median(np.abs(values)), ndtri(_LEVELS)
    # A value that fills most of the column would leave the others no spread.
    quantiles = np.quantile(np.r_[values, distinct], _LEVELS)
    if quantiles[0] == quantiles[-1]:
        quantiles = np.quantile(distinct, _LEVELS)
    scaled = np.arcsinh(quantiles / (size * _UNITS[:, None]))
    centred = scaled - scaled.mean(1, keepdims=True)
    fits = centred @ normal / np.maximum(np.linalg.norm(centred, axis=1) * np.linalg.norm(normal), 1e-300)
    best = np.argmax(fits >= fits.max() - _AS_NORMAL)
    lowest, centre, highest = scaled[best, [0, len(_LEVELS) // 2, -1]]
    below, above = (centre - lowest) / normal[-1], (highest - centre) / normal[-1]
    spreads = max(below, above / 2, 1e-15), max(above, below / 2, 1e-15)
    rounding = digits.fit_rounding(values[:_DIGIT_VALUES])
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else size
    signs = np.sum(distinct < 0), np.mean(values < -size)
    return size * _UNITS[best], centre, *spreads, size, step, *signs, rounding
