"""What each kind of noise does to the rows that it hits.

A fault takes the clean view, the positions of the hit rows and a generator, and returns those rows'
new values as a dense array.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

from viewmend.data.matrix import Matrix


def _rows(view: Matrix, positions: np.ndarray) -> np.ndarray:
    picked = view[positions]
    return picked.toarray() if sparse.issparse(picked) else picked


def _column_range(view: Matrix) -> tuple[np.ndarray, np.ndarray]:
    if sparse.issparse(view):
        low, high = min_max_axis(view, axis=0, ignore_nan=True)
    else:
        low, high = np.fmin.reduce(view), np.fmax.reduce(view)
    return np.nan_to_num(low), np.nan_to_num(high)


def _column_spread(view: Matrix) -> np.ndarray:
    if sparse.issparse(view):
        return np.sqrt(np.nan_to_num(mean_variance_axis(view, axis=0)[1]))
    return pd.DataFrame(view, copy=False).std(ddof=0).fillna(0).to_numpy()


def uniform(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """Every cell is drawn evenly from its column's range."""
    return rng.uniform(*_column_range(view), size=(len(hit), view.shape[1]))


def gaussian(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """Normal noise of three times each column's standard deviation is added."""
    return rng.normal(_rows(view, hit), 3 * _column_spread(view))


def scramble(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """Every cell is copied from a random sample of its own."""
    n, width = view.shape
    columns = np.tile(np.arange(width), len(hit))
    return np.reshape(view[rng.integers(n, size=len(columns)), columns], (len(hit), width))


def stuck(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """All hit rows show the same real reading."""
    return _rows(view, np.full(len(hit), rng.integers(view.shape[0])))


def swap(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """The hit rows change places in pairs. Of an odd number, three go round; a lone row is a duplicate."""
    if len(hit) == 1:
        return duplicate(view, hit, rng)
    order = rng.permutation(len(hit))
    return _rotated(view, hit, np.split(order, range(2, len(hit) - 1, 2)))


def shift(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """In each run of hit rows, every row moves down one place, and the last comes first."""
    return _rotated(view, hit, np.split(np.arange(len(hit)), np.flatnonzero(np.diff(hit) > 1) + 1))


def _rotated(view: Matrix, hit: np.ndarray, cycles: list[np.ndarray]) -> np.ndarray:
    source = hit.copy()
    for cycle in cycles:
        source[cycle] = hit[np.roll(cycle, 1)]
    return _rows(view, source)


def duplicate(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """Each row is replaced by a copy of some other sample's."""
    others = rng.integers(view.shape[0] - 1, size=len(hit))
    return _rows(view, others + (others >= hit))


def missing(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """The row is absent. A sparse view marks that with one stored NaN."""
    rows = np.zeros((len(hit), view.shape[1]), view.dtype)
    rows[:, : 1 if sparse.issparse(view) else None] = np.nan
    return rows


def saturation(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """The row is amplified 4 to 10 times, then clipped to each column's range."""
    return np.clip(_rows(view, hit) * rng.uniform(4, 10, (len(hit), 1)), *_column_range(view))


def gain(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """The row is multiplied or divided by a factor of 3 to 10."""
    factors = rng.uniform(3, 10, len(hit)) ** rng.choice([-1, 1], len(hit))
    return _rows(view, hit) * factors[:, None]


def burst(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """Noise of eight standard deviations is added to a run of a fifth of the columns."""
    width = view.shape[1]
    length = max(1, round(width / 5))
    columns = rng.integers(width - length + 1, size=(len(hit), 1)) + np.arange(length)
    rows = _rows(view, hit)
    rows[np.arange(len(hit))[:, None], columns] += rng.normal(0, 8 * _column_spread(view)[columns])
    return rows


def dead(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """Every cell is zero."""
    return np.zeros((len(hit), view.shape[1]), view.dtype)


def spikes(view: Matrix, hit: np.ndarray, rng: Generator) -> np.ndarray:
    """About 2% of the cells, and at least one, are off by 20 to 50 standard deviations."""
    spread = _column_spread(view)
    varying = np.flatnonzero(spread) if spread.any() else np.arange(len(spread))
    columns = rng.choice(varying, (len(hit), max(1, round(len(spread) / 50))))
    offsets = rng.uniform(20, 50, columns.shape) * rng.choice([-1, 1], columns.shape)
    rows = _rows(view, hit)
    rows[np.arange(len(hit))[:, None], columns] += offsets * spread[columns]
    return rows


FAULTS: dict[str, Callable[[Matrix, np.ndarray, Generator], np.ndarray]] = {
    fault.__name__: fault
    for fault in (
        *(uniform, gaussian, scramble, stuck, swap, shift, duplicate),
        *(missing, saturation, gain, burst, dead, spikes),
    )
}
NOISE_KINDS = tuple(FAULTS)
