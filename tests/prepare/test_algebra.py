import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from viewmend.prepare import algebra

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)
matrices = arrays(
    float, array_shapes(min_dims=2, max_dims=2), elements=st.sampled_from([0, 0, 1, -2.5, 40, np.nan])
)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@quick
@given(matrices)
def test_dense_and_sparse_give_what_numpy_gives(x):
    known, (n, d) = np.nan_to_num(x), x.shape
    by_row, by_column = np.arange(n) - 1.5, np.arange(d) + 0.5
    lengths = np.linalg.norm(known, axis=1, keepdims=True)
    for matrix in (x, sparse.csr_array(x)):
        whole = algebra.without_nan(matrix)
        assert_array_equal(dense(whole), known)
        assert_allclose(algebra.row_sums(whole), known.sum(1))
        assert_allclose(algebra.row_squares(whole), (known**2).sum(1))
        assert_array_equal(algebra.row_counts(matrix, algebra.is_filled), (known != 0).sum(1))
        assert_array_equal(algebra.column_counts(matrix), (known != 0).sum(0))
        assert_allclose(dense(algebra.scale_rows(matrix, by_row)), x * by_row[:, None])
        assert_allclose(dense(algebra.scale_columns(matrix, by_column)), x * by_column)
        assert_allclose(dense(algebra.unit_rows(matrix)), x / np.where(lengths, lengths, 1))
        assert_array_equal(dense(matrix), x)


@quick
@given(matrices)
def test_column_moments_skip_missing_cells(x):
    cells = np.ma.masked_invalid(x)
    for matrix in (x, sparse.csr_array(x)):
        mean, deviation = algebra.column_moments(matrix)
        assert_allclose(mean, cells.mean(0).filled(0), atol=1e-9)
        assert_allclose(deviation, cells.std(0).filled(0), atol=1e-5)


def test_only_a_wide_and_nearly_empty_matrix_is_stored_sparse():
    x = sparse.random_array((50, 300), density=0.02, random_state=0).toarray()
    x[3, 4] = np.nan
    assert sparse.issparse(algebra.compact(x))
    assert_array_equal(algebra.compact(x).toarray(), x)
    assert not sparse.issparse(algebra.compact(x + 1))
    assert not sparse.issparse(algebra.compact(x[:, :20]))
