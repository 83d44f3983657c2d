"""Clear most rows of a table at a glance, so that few need their cells weighed one by one."""

from collections.abc import Callable

import numpy as np

from viewmend.detect.cells.copula import Copula
from viewmend.prepare.algebra import clipped

_BINS = 512
_REACH = 4.0  # normal scores beyond this expect what the column's ends do

Expect = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Glance:
    """In a row without gaps, what is expected of a cell follows from one number, and can be looked up.

    Args:
        columns, unit: The judged columns, which are compared on the scale arcsinh(value / unit).
        expect: From cells' positions among `columns` and their scores' means and deviations, to their centres
            and deviations on that scale.
    """

    def __init__(self, copula: Copula, columns: np.ndarray, unit: np.ndarray, expect: Expect) -> None:
        self.copula, self.columns, self.unit, count = copula, columns, unit, len(columns)
        self.others = np.setdiff1d(np.arange(len(copula.values)), columns)
        self.low, high = np.arcsinh(np.array([copula.values[j][[0, -1]] for j in columns]).T / unit)
        width = np.maximum(high - self.low, 1e-15) / (_BINS - 1)
        self.density = (1 / width).astype(np.float32)
        values = np.sinh(self.low + width * np.arange(_BINS)[:, None]) * unit
        self.scores = np.float32([copula.score(j, own) for j, own in zip(columns, values.T, strict=True)])

        at = np.searchsorted(copula.owners, columns)
        order = np.r_[at, np.flatnonzero(np.isin(copula.owners, self.others))]
        precision = copula.precision[at, at]
        self.slopes = np.float32(np.eye(len(order), count) - copula.precision[order][:, at] / precision)
        self.precision = precision.astype(np.float32)
        means = np.tile(np.linspace(-_REACH, _REACH, _BINS), count)
        centre, spread = expect(np.arange(count).repeat(_BINS), means, precision.repeat(_BINS) ** -0.5)
        self.centres, self.spreads = np.float32(centre - self.low.repeat(_BINS)), np.float32(spread)

    @np.errstate(all="ignore")
    def __call__(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each judged cell's squared error in deviations, by its rank and by its value. A gap makes a NaN."""
        values = table[:, self.columns] if len(self.others) else table
        scaled = np.arcsinh(values / self.unit.astype(table.dtype)) - self.low.astype(table.dtype)
        scaled = scaled.astype(np.float32, copy=False)
        scores = self.scores.take(_bins(scaled * self.density), mode="clip")
        rest = np.float32(self.copula.encode(table, self.others))
        means = (np.hstack([scores, rest]) if len(self.others) else scores) @ self.slopes
        at = _bins((means + _REACH) * ((_BINS - 1) / (2 * _REACH)))
        errors = (scaled - self.centres.take(at, mode="clip")) / self.spreads.take(at, mode="clip")
        return np.square(scores - means) * self.precision, np.square(errors)


def _bins(places: np.ndarray) -> np.ndarray:
    """The nearest bins, as positions in a table with a run of them for each column."""
    starts = np.arange(places.shape[1], dtype=np.float32) * _BINS + np.float32(0.5)
    return (clipped(places, 0, _BINS - 1) + starts).astype(np.intp)
