"""Arithmetic that reads the same for dense and sparse matrices, and keeps a sparse one sparse."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from viewmend.data.matrix import Matrix, exceeds, float_dtype, to_dense

TINY = 1e-30
LARGEST_VALUE = 1e12  # scaled values are clipped here, so that their squares fit in float32


def entries(matrix: Matrix) -> np.ndarray:
    """The stored values."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def with_entries(matrix: Matrix, values: np.ndarray) -> Matrix:
    """A matrix with the same pattern that stores `values`."""
    if isinstance(matrix, np.ndarray):
        return values
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def entrywise(matrix: Matrix, function: Callable[[np.ndarray], np.ndarray]) -> Matrix:
    """Apply a function that maps 0 to 0."""
    return with_entries(matrix, function(entries(matrix)))


def as_float(matrix: Matrix) -> Matrix:
    return entrywise(matrix, lambda x: x.astype(float_dtype(x.dtype), copy=False))


def clipped(values: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """As `np.clip` in the values' own dtype, which is several times slower with a limit for each column."""
    result = np.maximum(values, np.asarray(low, values.dtype))
    return np.minimum(result, np.asarray(high, values.dtype), out=result)


def arcsinh(values: np.ndarray) -> np.ndarray:
    """Less exact near 0 than NumPy's own, which takes several times as long without AVX-512."""
    sizes = np.abs(values)
    sizes += np.sqrt(np.square(sizes) + 1)
    return np.copysign(np.log(sizes, out=sizes), values, out=sizes)


def as_bounded_float32(matrix: Matrix) -> Matrix:
    values = entries(matrix)
    if exceeds(values, LARGEST_VALUE):
        values = values.clip(-LARGEST_VALUE, LARGEST_VALUE)
    return with_entries(matrix, values.astype(np.float32, copy=False))


def without_nan(matrix: Matrix) -> Matrix:
    """Missing cells become 0."""
    gaps = np.isnan(entries(matrix))
    return with_entries(matrix, np.where(gaps, 0, entries(matrix))) if gaps.any() else matrix


def scale_columns(matrix: Matrix, factors: np.ndarray) -> Matrix:
    return entrywise(matrix, lambda x: x * (factors if x.ndim == 2 else factors.take(matrix.indices)))


def scale_rows(matrix: Matrix, factors: np.ndarray) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return matrix * factors[:, None]
    return with_entries(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def row_sums(matrix: Matrix) -> np.ndarray:
    return matrix.sum(1, dtype=float_dtype(matrix.dtype) if sparse.issparse(matrix) else None)


def row_sizes(matrix: Matrix) -> np.ndarray:
    """(n,) float64 sums of the absolute values that are there."""
    sizes = entrywise(as_float(matrix), lambda x: np.fmax(np.abs(x), 0))
    return sizes.sum(axis=1, dtype=np.float64)


def row_squares(matrix: Matrix) -> np.ndarray:
    if isinstance(matrix, np.ndarray):
        return np.einsum("ij,ij->i", matrix, matrix)
    return row_sums(entrywise(matrix, np.square))


def row_counts(matrix: Matrix, test: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """(n,) how many cells of each row pass a test that 0 fails."""
    passed = test(entries(matrix))
    if isinstance(matrix, np.ndarray):
        return passed.sum(1, dtype=np.int32) if passed.any() else np.zeros(len(matrix), np.int32)
    if passed.all():
        return np.diff(matrix.indptr)
    return np.diff(np.searchsorted(np.flatnonzero(passed), matrix.indptr))


def is_filled(values: np.ndarray) -> np.ndarray:
    """Neither zero nor missing."""
    return (values > 0) | (values < 0)


def column_counts(matrix: Matrix) -> np.ndarray:
    """(d,) how many rows fill each column."""
    filled = is_filled(entries(matrix))
    if isinstance(matrix, np.ndarray):
        return filled.sum(0)
    return np.bincount(matrix.indices if filled.all() else matrix.indices[filled], minlength=matrix.shape[1])


def column_moments(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation in float64, over the cells that are there."""
    n, d = matrix.shape
    if isinstance(matrix, np.ndarray):
        seen = np.maximum(n - np.isnan(matrix).sum(0), 1)
        mean = without_nan(matrix).sum(0, dtype=np.float64) / seen
        deviation = without_nan(matrix - mean)
        return mean, np.sqrt(np.einsum("ij,ij->j", deviation, deviation) / seen)
    gaps = np.isnan(matrix.data)
    seen = np.maximum(n - np.bincount(matrix.indices[gaps], minlength=d), 1)
    values = np.where(gaps, 0, matrix.data).astype(np.float64)
    mean = np.bincount(matrix.indices, values, d) / seen
    return mean, np.sqrt(np.maximum(np.bincount(matrix.indices, values**2, d) / seen - mean**2, 0))


def column_ranges(matrix: Matrix) -> np.ndarray:
    """(d,) each column's largest value less its smallest."""
    if isinstance(matrix, np.ndarray):
        return np.fmax.reduce(matrix, 0).astype(np.float64) - np.fmin.reduce(matrix, 0)
    matrix = without_nan(matrix)
    return np.ravel((matrix.max(0) - matrix.min(0)).toarray())


def column_quantiles(values: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """As `np.nanquantile` down the columns, which would loop over them in Python."""
    last = np.maximum(np.sum(~np.isnan(values), axis=0) - 1, 0)
    return np.take_along_axis(np.sort(values, axis=0), np.rint(np.outer(shares, last)).astype(np.intp), 0)


def most_used(uses: np.ndarray, count: int) -> np.ndarray | None:
    """The `count` columns that are most often filled, in order; None where that is all of them."""
    return None if len(uses) <= count else np.sort(np.argsort(-uses, kind="stable")[:count])


def shuffled(matrix: Matrix, rng: np.random.Generator) -> Matrix:
    """Each column's cells in an order of its own, which makes the columns independent."""
    cells = rng.permuted(to_dense(matrix), axis=0)
    return cells if isinstance(matrix, np.ndarray) else sparse.csr_array(cells)


def unit_rows(matrix: Matrix) -> Matrix:
    return scale_rows(matrix, 1 / np.sqrt(row_squares(without_nan(matrix)) + TINY))


def compact(matrix: Matrix) -> Matrix:
    """Store a wide dense matrix that is nearly all zeros as a sparse one, which is faster to work on."""
    if not isinstance(matrix, np.ndarray) or matrix.shape[1] < 200 or not len(matrix):
        return matrix
    if np.mean(matrix[:: -(-len(matrix) // 64)] != 0) > 0.05:
        return matrix
    where = np.flatnonzero(matrix != 0)
    starts = np.searchsorted(where, np.arange(len(matrix) + 1) * matrix.shape[1])
    return sparse.csr_array((matrix.ravel()[where], where % matrix.shape[1], starts), shape=matrix.shape)


def spaced(n: int, at_most: int) -> np.ndarray:
    """Evenly spaced positions among n."""
    return np.linspace(0, n - 1, min(n, at_most)).astype(np.intp)
