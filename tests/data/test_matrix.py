import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from viewmend.data.convert import Backed
from viewmend.data.matrix import absent, missing_rows, reindex_rows, row_slices, take_rows, to_dense
from viewmend.mend.patching import Patch, Patched, cast, patched

FORMS = pytest.mark.parametrize("form", [np.array, sparse.csr_array, Backed])
NAN = np.nan


@FORMS
def test_a_missing_row_differs_from_a_missing_cell_and_from_zeros(form):
    matrix = form(np.array([[NAN, NAN], [NAN, 1], [0, 0], [2, NAN]]))
    assert missing_rows(matrix).tolist() == [True, False, False, False]


def test_an_absent_view_is_all_missing_and_takes_no_room():
    matrix = absent(3, 1_000_000)
    assert missing_rows(matrix).all()
    assert matrix.nnz == 3


@FORMS
def test_reindexing_integers_gives_missing_rows(form):
    result = reindex_rows(form(np.array([[1, 0], [0, 0], [3, 4]], np.uint8)), np.array([2, -1, 1, 0]))
    assert isinstance(result, np.ndarray | sparse.csr_array) == (form is not Backed)
    assert_array_equal(to_dense(result[:]), [[3, 4], [NAN, NAN], [0, 0], [1, 0]])
    assert missing_rows(result).tolist() == [False, True, False, False]


def test_a_lazy_matrix_is_asked_for_increasing_rows_only():
    class Strict:
        def __getitem__(self, rows):
            assert (np.diff(rows) > 0).all()
            return rows[:, None]

    assert take_rows(Strict(), np.array([5, 1, 5])).ravel().tolist() == [5, 1, 5]


def test_chunks_follow_the_bytes_that_are_stored():
    dense = np.eye(100)
    assert [rows.stop for rows in row_slices([dense], 800 * 40)] == [40, 80, 100]
    assert list(row_slices([sparse.csr_array(dense)], 800 * 40)) == [slice(0, 100)]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.uint64])
def test_casting_rounds_and_never_wraps(dtype):
    low, near, high = cast(np.array([-1e30, 2.6, 1e30], np.float32), np.dtype(dtype))
    assert (low, near) == (np.iinfo(dtype).min, 3)
    assert high > 0.999 * np.iinfo(dtype).max


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_patch_replaces_its_cells_only(form):
    source = form(np.array([[1.0, 2, 3], [NAN, 0, 6], [7, 8, 9]]))
    patches = [Patch(np.array([1, 2]), np.array([[5.0, 0], [0, 4]]), np.array([1, 0]))]
    expected = np.array([[1, 2, 3], [0, 5, 6], [4, 0, 9]])
    assert_array_equal(to_dense(patched(source, patches)), expected)
    assert_array_equal(to_dense(Patched(source, patches)[np.array([0, 2])]), expected[[0, 2]])
    assert_array_equal(to_dense(Patched(source, patches)[1:]), expected[1:])
    assert source[2, 1] == 8
