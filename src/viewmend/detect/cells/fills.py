"""Find fill values in the data: one value, repeated, that stands apart from the rest of its column.

A value stands apart if almost nothing lies beyond halfway to it, if it alone is negative, or if it is far off
a scale such as 1 to 5. One column's fill value is another's too where it is that column's repeated extreme;
zero must also stand in the same rows.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

# The most of a column that may lie beyond halfway to a fill value. Of a normal column, this share lies beyond
# halfway to a value four deviations out.
APART = 0.02
SPIKE = 3  # times as frequent as the values next to it
COMMON = 0.01  # a value this frequent is a fill value or sound, but no slip
ZEROS = 0.25  # in more of a column than this, zero means "none", as it did in published tables
COINCIDES = 0.9  # the overlap at which two sets of rows are taken for the same
OFF_SCALE = 10  # times the end of a scale of evenly spaced values: 99 beside 1 to 5 is a code
_TRIMS = sorted(product(range(4), repeat=2), key=sum, reverse=True)[:-1]  # codes at each end, the most first
_NEIGHBOURS = 10
_MOST_SPIKES = 20
_CHANCE = 1e-4


class Repeated(NamedTuple):
    """For each column, its fill values with their shares of it, and the repeated values that are sound."""

    fills: list[dict[float, float]]
    sound: list[np.ndarray]


def find_fills(table: np.ndarray, checked: np.ndarray) -> Repeated:
    """Judge the repeated values of the `checked` (d,) columns; the other columns may bear them out."""
    tallies = [np.unique(column[~np.isnan(column)], return_counts=True) for column in table.T]
    spiked = [spikes(*tally) & is_checked for tally, is_checked in zip(tallies, checked, strict=True)]
    suspects = [
        (j, value)
        for j in np.flatnonzero(checked).tolist()
        for value in np.union1d(apart(tallies[j][0], tallies[j][1], spiked[j]), off_scale(*tallies[j]))
    ]
    rest = table.copy()
    for j, value in suspects:
        rest[table[:, j] == value, j] = np.nan
    real = [(j, v) for j, v in suspects if _is_real(v, table[:, j] == v, rest[:, j], np.delete(rest, j, 1))]
    found = [suspect for suspect in suspects if suspect not in real]
    found += [
        (j, value)
        for j, (values, _) in enumerate(tallies)
        for value in values[spiked[j]]
        if (j, value) not in suspects
        and any(v == value and _shares_gaps(table[:, k] == v, table[:, j], v) for k, v in found)
    ]
    repeated = Repeated([], [])
    for j, (values, counts) in enumerate(tallies):
        is_fill = np.isin(values, [value for k, value in found if k == j])
        is_real = np.isin(values, [value for k, value in real if k == j])
        shares = counts / counts.sum()
        repeated.fills.append(dict(zip(values[is_fill].tolist(), shares[is_fill].tolist(), strict=True)))
        repeated.sound.append(values[is_real | (~is_fill & (shares >= COMMON) & (counts > SPIKE))])
    return repeated


def spikes(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which of a column's distinct values are far more frequent than the ones next to them."""
    spiked = np.zeros(len(values), bool)
    if len(values) > _NEIGHBOURS:
        frequent = np.flatnonzero(counts >= SPIKE)
        starts = (frequent - _NEIGHBOURS // 2).clip(0, len(values) - _NEIGHBOURS - 1)
        around = np.median(counts[starts[:, None] + np.arange(_NEIGHBOURS + 1)], axis=1)
        spiked[frequent] = counts[frequent] >= SPIKE * around
    return spiked


def apart(values: np.ndarray, counts: np.ndarray, spiked: np.ndarray) -> list[float]:
    """The spikes that a column's other values do not lead up to, or that alone make it negative."""
    found, counts = [], counts.copy()
    for i in np.flatnonzero(spiked)[np.argsort(-counts[spiked], kind="stable")][:_MOST_SPIKES]:
        count, counts[i] = counts[i], 0
        body = np.repeat(values, counts * (values != 0))
        centre, unit = np.median(body), np.median(np.abs(body))
        away = np.arcsinh(values / unit) - np.arcsinh(centre / unit)
        way = away / (away[i] or np.nan)  # 0 at the centre and 1 at the spike
        # One fill value must not hide another.
        rest = np.where(spiked & ((np.abs(way) > 0.9) | (values == 0)), 0, counts)
        isolated = (
            rest[np.abs(way) > 0.5].sum() + 1 <= 2 * APART * rest.sum()
            and rest[way > 0.5].sum() + 1 <= min(APART * rest.sum(), count)
            and abs(values[i] - centre) > _NEIGHBOURS * _spacing(values, body)
        )
        if isolated or (values[i] < 0 and counts[values < 0].sum() < min(APART * len(body), count / SPIKE)):
            found.append(values[i])
        else:
            counts[i] = count
    return found


def _spacing(values: np.ndarray, body: np.ndarray) -> float:
    """The typical step between a column's values; a wider one where they heap, as on every sixth hour."""
    heaps = np.diff(np.unique(body[np.arange(1, 10) * len(body) // 10]))
    return max(np.median(np.diff(values)), np.median(heaps) / 2 if len(heaps) else 0)


def off_scale(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The values off the ends of a scale of whole numbers, as 99 or -9 beside ratings from 1 to 5."""
    for low, high in _TRIMS if (values == np.rint(values)).all() else ():
        scale, ends = values[low : len(values) - high], np.r_[:low, len(values) - high : len(values)]
        if len(scale) < SPIKE or scale[-1] - scale[0] > 2 * len(scale) * (step := np.diff(scale).min()):
            continue
        if len(scale) > _NEIGHBOURS and counts[ends].min() < SPIKE:  # On a long scale, that is a slip.
            continue
        # A value that is not repeated may be a rare count, unless it is ten times as far out again.
        reach = np.abs(scale).max() * np.where(counts[ends] >= SPIKE, OFF_SCALE, 10 * OFF_SCALE)
        negative = (values[ends] < min(0, scale[0] - step)) & (scale[0] >= 0)
        if ((np.abs(values[ends]) > reach) | negative).all():
            return values[ends]
    return values[:0]


def _is_real(value: float, rows: np.ndarray, body: np.ndarray, others: np.ndarray) -> bool:
    """Whether a value that stands apart is one that the column could hold, and is borne out."""
    if value == 0 and rows.sum() > ZEROS * np.sum(rows | ~np.isnan(body)):
        return True
    if abs(value) > 10 * np.nanmax(np.abs(body)) or value < 0 <= np.nanquantile(body, APART):
        return False
    # A column of yes and no, with a few imputed values in between.
    if np.mean(body == 0) > ZEROS and rows.sum() > SPIKE * np.sum(np.abs(body) > 0):
        return True
    if rows.mean() < COMMON:  # The same value in the same few rows is the same fault.
        others = np.where(others == value, np.nan, others)
    known = rows | ~np.isnan(body)
    return any(_overlap(rows[known], column[known]) >= COINCIDES for column in others.T)


def _overlap(rows: np.ndarray, column: np.ndarray) -> float:
    """The best Dice overlap of these rows with one value of another column, or with one end of it."""
    known = ~np.isnan(column)
    _, level = np.unique(column[known], return_inverse=True)
    hits, sizes = np.bincount(level, rows[known]), np.bincount(level)
    cuts = [(hits, sizes), (hits.cumsum(), sizes.cumsum()), (hits[::-1].cumsum(), sizes[::-1].cumsum())]
    return max((2 * shared / (size + rows.sum())).max(initial=0) for shared, size in cuts)


def _shares_gaps(filled: np.ndarray, column: np.ndarray, value: float) -> bool:
    """Whether another column's fill value is this one's too: its extreme, and if zero, in the same rows."""
    holds, known = column == value, np.sum(~np.isnan(column))
    if min(np.mean(column < value), np.mean(column > value)) > APART / 2:
        return False
    chance = holds.mean() ** (COINCIDES * filled.sum())
    return bool(
        value or (holds[filled].mean() >= COINCIDES and chance < _CHANCE and holds.sum() < 2 * ZEROS * known)
    )
