"""One view's numbers: dense, sparse, or read from elsewhere a few rows at a time.

A missing row is all NaN when dense. When sparse, it stores at least one entry and all of them are NaN.
Any other NaN is a missing cell.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse

type Matrix = np.ndarray | sparse.csr_array
type Rows = slice | np.ndarray

CHUNK_BYTES = 32 * 2**20
CHUNK_ROWS = 5_000
_PROBE_ROWS = 64
_LEAST_BYTES = 256  # that a row counts for: however narrow, it turns into features


class LazyMatrix(Protocol):
    """A matrix whose rows are read on demand, by a slice or by increasing positions."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, rows: Rows, /) -> Matrix: ...


def in_memory(matrix: object) -> bool:
    """Whether this is a `Matrix` (a memory map counts) and not a lazy one."""
    return isinstance(matrix, np.ndarray | sparse.csr_array)


def float_dtype(dtype: np.dtype) -> np.dtype:
    """The smallest float type, float32 at least, that holds the values of `dtype` and NaN."""
    return np.promote_types(dtype, np.float32)


def to_dense(matrix: Matrix) -> np.ndarray:
    """The same values as an array; a missing sparse row becomes a row of NaN."""
    if isinstance(matrix, np.ndarray):
        return matrix
    dense = matrix.toarray()
    if (missing := missing_rows(matrix)).any():
        dense[missing] = np.nan
    return dense


def exceeds(values: np.ndarray, limit: float) -> bool:
    """Whether any value's magnitude does."""
    low, high = (float(end.reduce(values, axis=None, initial=0)) for end in (np.fmin, np.fmax))
    return max(-low, high) > limit


def take_rows(matrix: Matrix | LazyMatrix, rows: Rows) -> Matrix:
    """Read rows into memory. Positions are not negative, and may repeat or come in any order."""
    if isinstance(rows, slice) or in_memory(matrix):
        return matrix[rows]
    if not len(rows):
        return matrix[0:0]
    unique, inverse = np.unique(rows, return_inverse=True)
    block = matrix[unique]
    return block if np.array_equal(unique, rows) else block[inverse]


def row_slices(
    matrices: Sequence[Matrix | LazyMatrix], max_bytes: int = CHUNK_BYTES, max_rows: int = CHUNK_ROWS
) -> Iterator[slice]:
    """Cut the rows into runs that hold about `max_bytes` of all the matrices together."""
    n = matrices[0].shape[0]
    step = 1 if n <= 1 else min(rows_within(matrices, max_bytes), max_rows)
    return (slice(start, min(start + step, n)) for start in range(0, n, step))


def rows_within(matrices: Sequence[Matrix | LazyMatrix], max_bytes: int) -> int:
    """How many rows of all the matrices together hold about `max_bytes`; one at least."""
    return max(int(max_bytes // sum(max(_row_bytes(matrix), _LEAST_BYTES) for matrix in matrices)), 1)


def _row_bytes(matrix: Matrix | LazyMatrix) -> float:
    known = matrix if in_memory(matrix) else matrix[:_PROBE_ROWS]
    if isinstance(known, sparse.csr_array):
        return 12 * known.nnz / known.shape[0]
    return known.shape[1] * float_dtype(known.dtype).itemsize


def missing_rows(matrix: Matrix | LazyMatrix) -> np.ndarray:
    """(n,) bool: which rows are absent."""
    missing = np.zeros(matrix.shape[0], dtype=bool)
    if matrix.dtype.kind != "f":
        return missing
    if isinstance(matrix, np.ndarray):
        suspects = np.flatnonzero(np.isnan(matrix[:, 0]))
        missing[suspects] = np.isnan(np.fmax.reduce(matrix, axis=1)[suspects]) if len(suspects) else False
    elif isinstance(matrix, sparse.csr_array):
        nans = np.diff(np.searchsorted(np.flatnonzero(np.isnan(matrix.data)), matrix.indptr))
        missing = (nans > 0) & (nans == np.diff(matrix.indptr))
    else:
        for rows in row_slices([matrix]):
            missing[rows] = missing_rows(matrix[rows])
    return missing


def absent(n: int, d: int) -> sparse.csr_array:
    """A sparse (n, d) view in which every row is missing."""
    entries = (np.full(n, np.nan, np.float32), np.zeros(n, np.int32), np.arange(n + 1, dtype=np.int32))
    return sparse.csr_array(entries, shape=(n, d))


def reindex_rows(matrix: Matrix | LazyMatrix, positions: np.ndarray) -> Any:
    """Row i of the result is row `positions[i]`, or a missing row for -1. A lazy matrix stays lazy."""
    positions = np.asarray(positions)
    if np.array_equal(positions, np.arange(matrix.shape[0])):
        return matrix
    if in_memory(matrix) and not isinstance(matrix, np.memmap):
        return Reindexed(matrix, positions)[:]
    return Reindexed(matrix, positions)


@dataclass(frozen=True)
class Absent:
    """A lazy matrix in which every row is missing."""

    shape: tuple[int, int]
    dtype = np.dtype(np.float32)

    def __getitem__(self, rows: Rows) -> Matrix:
        return absent(len(range(self.shape[0])[rows] if isinstance(rows, slice) else rows), self.shape[1])


@dataclass(frozen=True, eq=False)
class Reindexed:
    """A lazy matrix of another's rows in a new order; position -1 gives a missing row."""

    source: Matrix | LazyMatrix
    positions: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.positions), self.source.shape[1]

    @cached_property
    def dtype(self) -> np.dtype:
        return float_dtype(self.source.dtype) if (self.positions < 0).any() else self.source.dtype

    def __getitem__(self, rows: Rows) -> Matrix:
        positions = self.positions[rows]
        present = positions >= 0
        block = take_rows(self.source, positions[present]).astype(self.dtype, copy=False)
        if present.all():
            return block
        if isinstance(block, np.ndarray):
            dense = np.full((len(positions), block.shape[1]), np.nan, self.dtype)
            dense[present] = block
            return dense
        padded = sparse.vstack([block, absent(1, block.shape[1])], format="csr", dtype=self.dtype)
        return padded[np.where(present, np.cumsum(present) - 1, block.shape[0])]


@dataclass(frozen=True, eq=False)
class ColumnSubset:
    """A lazy matrix of some of another's columns, so that picking them copies one chunk at a time."""

    source: Matrix | LazyMatrix
    columns: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape[0], len(self.columns)

    @property
    def dtype(self) -> np.dtype:
        return self.source.dtype

    def __getitem__(self, rows: Rows) -> Matrix:
        block = self.source[rows]
        if isinstance(block, np.ndarray):
            return block.take(self.columns, axis=1)
        return block[:, self.columns].sorted_indices()
