"""Rows that repeat one reading exactly, as a frozen or dead sensor's do."""

from typing import NamedTuple

import numpy as np

from viewmend.data.matrix import Matrix
from viewmend.prepare import algebra

EMPTY = 0  # the fingerprint of a row of zeros
_MAX_READINGS = 16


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


class Repeats(NamedTuple):
    """A view's most repeated readings.

    Attributes:
        readings: Their fingerprints.
        odd: Which ones stand out, in a view whose rows seldom repeat.
        certain: Which of those cannot have arisen by chance.
    """

    readings: np.ndarray
    odd: np.ndarray
    certain: np.ndarray


def repeated(matrix: Matrix, present: np.ndarray) -> Repeats:
    """Count the readings of the rows that are `present`.

    Chance is ruled out where the view's other rows hardly ever repeat, and the reading fills several
    cells. A row of zeros is a dropout where the other rows are never near empty; elsewhere it is merely
    empty, and is not listed.
    """
    readings, firsts, counts = np.unique(fingerprints(matrix)[present], return_index=True, return_counts=True)
    filled = algebra.row_counts(matrix, algebra.is_filled)[present]
    several = min(5, max(3, matrix.shape[1]))
    never_empty = filled.any() and np.quantile(filled[filled > 0], 0.02) >= several
    order = np.argsort(-counts, kind="stable")[:_MAX_READINGS]
    often = order[(counts[order] >= max(5, 0.005 * counts.sum())) & (readings[order] != EMPTY)]
    rest = np.delete(counts, often)[np.delete(readings, often) != EMPTY]
    varied = len(rest) >= 10 and np.mean(rest == 1) > 0.8
    odd = varied & (counts[often] >= 3 * np.sort(np.r_[np.zeros(5), counts[readings != EMPTY]])[-5])
    certain = odd & (len(often) <= 4) & (filled[firsts[often]] >= several)
    if never_empty:
        return Repeats(np.append(readings[often], EMPTY), np.append(odd, True), np.append(certain, True))
    return Repeats(readings[often], odd, certain)


def which_reading(matrices: list[Matrix], readings: list[np.ndarray]) -> np.ndarray:
    """(n, V) each row's position among its view's `readings`, or -1."""
    which = np.full((matrices[0].shape[0], len(matrices)), -1)
    for view, (matrix, known) in enumerate(zip(matrices, readings, strict=True)):
        if len(known):
            rows, positions = np.nonzero(fingerprints(matrix)[:, None] == known)
            which[rows, view] = positions
    return which
