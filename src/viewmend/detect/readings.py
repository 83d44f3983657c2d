"""Rows that repeat one reading exactly, as a frozen or dead sensor's do."""

import numpy as np

from viewmend.data.matrix import Matrix, to_dense
from viewmend.detect import settings
from viewmend.prepare import algebra

EMPTY = 0  # the fingerprint of a row of zeros


def fingerprints(matrix: Matrix) -> np.ndarray:
    """(n,) int64, equal for rows that are equal in float32, be they dense or sparse."""
    with np.errstate(over="ignore"):
        bits = (algebra.entries(matrix).astype(np.float32, copy=False) + np.float32(0)).view(np.uint32)
    keys = np.arange(1, matrix.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    keys ^= keys >> np.uint64(29)
    if isinstance(matrix, np.ndarray):
        return np.einsum("ij,j->i", bits, keys).view(np.int64)
    return (algebra.with_entries(matrix, bits.astype(np.uint64)) @ keys).view(np.int64)


def repeated(rows: Matrix, prints: np.ndarray) -> tuple[np.ndarray, bool]:
    """The fingerprints of readings that recur too often, and whether the other rows hardly repeat at all.

    Rows repeat by chance where values are few or coarse, but then so do the rows that differ from them in
    one cell, and other rows too. Those are the null. An empty row is no reading where rows may be empty.
    """
    readings, firsts, counts = np.unique(prints, return_index=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")[: settings.READINGS]
    order = order[counts[order] >= settings.FEWEST_ROWS]
    order = order if EMPTY in readings[order] and never_empty(rows) else order[readings[order] != EMPTY]
    often = [i for i in order if counts[i] > settings.DEVIATIONS * np.sum(_differences(rows, firsts[i]) == 1)]
    others = np.delete(counts, often)
    alone = len(often) < settings.READINGS and np.sum(others == 1) > settings.UNIQUE * others.sum()
    if not alone:
        often = [i for i in often if settings.LESS * counts[i] > np.delete(counts, i).max(initial=0)]
    return readings[often], bool(alone)


def never_empty(rows: Matrix) -> bool:
    """Whether a row of zeros would be a dropout, as the others all fill most of their cells."""
    filled = algebra.row_counts(rows, algebra.is_filled) + algebra.row_counts(rows, np.isnan)
    return bool(
        filled.any() and filled[filled > 0].min() >= max(settings.FEWEST_COLUMNS, np.median(filled) / 10)
    )


def _differences(rows: Matrix, position: int) -> np.ndarray:
    """(n,) the number of cells in which each row differs from one of them."""
    rows = algebra.without_nan(rows)
    reading = to_dense(rows[[position]])[0]
    filled = np.flatnonzero(reading)
    within = to_dense(rows[:, filled])
    elsewhere = algebra.row_counts(rows, algebra.is_filled) - np.count_nonzero(within, axis=1)
    return elsewhere + np.count_nonzero(within != reading[filled], axis=1)
