import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from toy import Toy, blobs, damaged

from viewmend import InputError

BAD = damaged(blobs())


def lazy(matrices):
    """Each view in blocks of another size, cut across its columns too."""
    return [da.from_array(matrix, chunks=(25 + 10 * v, 2)) for v, matrix in enumerate(matrices)]


def refuse_to_compute(*args, **kwargs):
    raise AssertionError("computed too early")


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_clean_proba", "transform"])
def test_results_are_lazy_and_equal_those_in_memory(toy_model, method):
    with dask.config.set(scheduler=refuse_to_compute):
        result = getattr(toy_model, method)(lazy(BAD))
    expected = getattr(toy_model, method)(BAD)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert_allclose(result.compute(), expected, rtol=1e-5)


def test_a_fit_draws_the_same_sample_as_in_memory():
    model, expected = (Toy(max_samples=40).fit(X) for X in (lazy(blobs()), blobs()))
    assert isinstance(model.embedding_, da.Array)
    assert_array_equal(model.warm_labels_, expected.warm_labels_)
    assert_array_equal(model.labels_, expected.labels_)
    assert model.score(lazy(blobs())) == pytest.approx(expected.score(blobs()))


def test_issues_are_gathered_in_order(toy_model):
    X = [matrix[::-1] for matrix in BAD]
    assert toy_model.find_issues(lazy(X)).equals(toy_model.find_issues(X))


@pytest.mark.parametrize("absent", [False, True])
def test_mending_is_lazy(toy_model, absent):
    def drop(X):
        return [X[0], None, X[2]] if absent else X

    with dask.config.set(scheduler=refuse_to_compute):
        mended, mask = toy_model.mend(drop(lazy(BAD)), return_mask=True)
    expected, expected_mask = toy_model.mend(drop(BAD), return_mask=True)
    assert_array_equal(mask.compute(), expected_mask)
    assert_allclose(da.hstack(mended).compute(), np.hstack(expected), atol=1e-3)


def test_one_array_is_cut_into_views():
    model = Toy(view_columns={"a": [0, 5, 3, 1, 2, 4], "b": slice(6, 10), "c": slice(10, 13)})
    model.fit(da.hstack(lazy(blobs())))
    assert_array_equal(model.labels_.compute(), np.arange(90) % 3)
    assert_allclose(model.mend(da.hstack(lazy(BAD))).compute(), model.mend(np.hstack(BAD)), atol=1e-3)


def test_sparse_blocks_stay_sparse(toy_model):
    X = [da.from_array(matrix, chunks=(40, -1)).map_blocks(sparse.csr_matrix) for matrix in BAD]
    assert_array_equal(toy_model.predict(X).compute(), toy_model.predict(BAD))
    assert_allclose(toy_model.mend(X)[0].compute().toarray(), toy_model.mend(BAD)[0], atol=1e-3)


def test_faults_name_their_cause(toy_model):
    X = blobs()
    X[0][80, 2] = np.inf
    with pytest.raises(InputError, match="row 80"):
        toy_model.predict(lazy(X)).compute()
    with pytest.raises(InputError, match="compute_chunk_sizes"):
        toy_model.predict([view[view[:, 0] > 0] for view in lazy(X)])
