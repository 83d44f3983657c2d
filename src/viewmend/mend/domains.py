"""The values that a column can hold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from viewmend.data.stored import stored
from viewmend.prepare.algebra import spaced

_MOST_DECIMALS = 5
_PROBED_ROWS = 256
_WRITTEN_SO = 0.98  # of a column's values: a few that were imputed or converted do not set its decimals


@stored("domain", 1, "low high decimals binary")
@dataclass
class Domain:
    """An entry a column.

    Attributes:
        low, high: The range of its sound values; NaN where it was never measured.
        decimals: How many it is written with; NaN where it is not rounded.
        binary: It holds only `low` and `high`.
    """

    low: np.ndarray
    high: np.ndarray
    decimals: np.ndarray
    binary: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray) -> Self:
        rows = rows if len(rows) else np.full((1, rows.shape[1]), np.nan)
        low, high = np.fmin.reduce(rows).astype(np.float64), np.fmax.reduce(rows).astype(np.float64)
        probe = rows[spaced(len(rows), max(_PROBED_ROWS, 2**18 // rows.shape[1]))].astype(np.float64)
        decimals, undecided = np.full(len(low), np.nan), np.arange(len(low))
        for places in range(_MOST_DECIMALS + 1):
            shifted = probe[:, undecided] * 10**places
            # float32 holds a decimal only nearly, and a small value is no whole number for being near 0.
            unrounded = np.abs(shifted - np.rint(shifted)) > np.minimum(1e-7 * np.abs(shifted), 0.05)
            fits = unrounded.sum(0) <= (1 - _WRITTEN_SO) * np.sum(np.abs(shifted) > 0, axis=0)
            decimals[undecided[fits]], undecided = places, undecided[~fits]
        return cls(low, high, decimals, ~((rows > low) & (rows < high)).any(0))

    def rounded(self, values: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Rows, or cells of these columns, with their columns' decimals."""
        scale = 10 ** self.decimals[columns]
        return np.where(np.isnan(scale), values, np.rint(values * scale) / scale + 0.0)

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """The nearest values that the columns can hold."""
        either = np.where(2 * rows > self.low + self.high, self.high, self.low)
        return np.where(
            self.binary & ~np.isnan(rows), either, np.clip(self.rounded(rows), self.low, self.high)
        )
