"""Clear most rows of a table at a glance, so that few need their cells weighed one by one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from viewmend.detect.cells.copula import Copula
from viewmend.prepare.algebra import arcsinh, clipped

_BINS = 512
_REACH = 4.0  # normal scores beyond this expect what the column's ends do

type Expect = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Sighting(NamedTuple):
    """(n,) the rows with a gap; and for the `rows` with a far cell, the cells' squared deviations."""

    gapped: np.ndarray
    rows: np.ndarray
    by_rank: np.ndarray
    by_value: np.ndarray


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
        self.expected = np.complex64(centre - self.low.repeat(_BINS) + 1j * spread)  # both in one lookup

    @np.errstate(all="ignore")
    def __call__(self, table: np.ndarray, least: float) -> Sighting:
        """Look for cells whose squared error is over `least`."""
        values = table[:, self.columns] if len(self.others) else table
        scaled = arcsinh(values / self.unit.astype(table.dtype))
        scaled -= self.low.astype(table.dtype)
        scaled = scaled.astype(np.float32, copy=False)
        scores = self.scores.take(_bins(scaled * self.density), mode="clip")
        rest = np.float32(self.copula.encode(table, self.others))
        means = (np.hstack([scores, rest]) if len(self.others) else scores) @ self.slopes
        expected = self.expected.take(_bins((means + _REACH) * ((_BINS - 1) / (2 * _REACH))), mode="clip")
        errors = np.square((scaled - expected.real) / expected.imag)
        worst = errors[np.arange(len(table)), errors.argmax(1)]
        rows = np.flatnonzero(worst > least)
        by_rank = np.square(scores[rows] - means[rows]) * self.precision
        return Sighting(np.isnan(worst + means[:, 0]), rows, by_rank, errors[rows])


def _bins(places: np.ndarray) -> np.ndarray:
    """The nearest bins, as positions in a table with a run of them for each column."""
    starts = np.arange(places.shape[1], dtype=np.float32) * _BINS + np.float32(0.5)
    return (clipped(places, 0, _BINS - 1) + starts).astype(np.intp)
