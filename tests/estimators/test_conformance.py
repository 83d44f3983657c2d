"""Each real estimator keeps the promises of the base class."""

import pickle

import dask.array as da
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks
from toy import EXPECTED_FAILURES

import viewmend
from viewmend import AIRMVC, DealMVC, ViewMend, datasets

METHODS = [AIRMVC, DealMVC, ViewMend]


@parametrize_with_checks([method() for method in METHODS], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def X():
    views, _ = datasets.corrupt(datasets.make_views(300, 3, (12, 8, 6), random_state=0), 0.1, random_state=0)
    matrices = [matrix.copy() for matrix in views.matrices]
    matrices[1][::10] = np.nan
    for matrix in matrices:
        matrix[7] = np.nan
        matrix.flags.writeable = False
    return matrices


@pytest.fixture(scope="module", params=METHODS)
def model(request, X):
    return request.param(3, max_samples=200, device="cpu", random_state=0).fit(X)


def test_fitted_attributes_are_what_predict_gives(model, X):
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.predict_clean_proba(X), model.clean_proba_)
    assert np.flatnonzero(model.labels_ < 0).tolist() == [7]
    assert np.isfinite(model.embedding_).all()


def test_other_containers_give_the_same_labels(model, X):
    for form in (sparse.csr_array, torch.tensor, lambda matrix: da.from_array(matrix, (70, -1))):
        assert_array_equal(model.predict([form(matrix) for matrix in X]), model.labels_)


def test_an_absent_view_is_one_of_missing_rows(model, X):
    assert_allclose(
        model.transform([X[0], None, X[2]]), model.transform([X[0], X[1] * np.nan, X[2]]), atol=1e-5
    )


def test_saved_and_pickled_models_do_the_same(model, X, tmp_path):
    model.save(tmp_path / "model.viewmend")
    for other in (viewmend.load(tmp_path / "model.viewmend"), pickle.loads(pickle.dumps(model))):
        assert other.get_params() == model.get_params()
        assert_allclose(other.predict_proba(X), model.predict_proba(X), atol=1e-6)
        assert_allclose(np.hstack(other.mend(X)), np.hstack(model.mend(X)), atol=1e-4)


def test_the_model_file_does_not_grow_with_the_samples(model, X, tmp_path):
    more = datasets.make_views(3000, 3, (12, 8, 6), random_state=0)
    model.save(tmp_path / "few")
    type(model)(**model.get_params()).fit(more).save(tmp_path / "many")
    assert (tmp_path / "many").stat().st_size < 1.5 * (tmp_path / "few").stat().st_size


@pytest.mark.parametrize("method", [ViewMend, AIRMVC, DealMVC])
def test_a_hundred_clusters_in_wide_views(method):
    views = datasets.make_views(1530, 102, (2000, 512, 48), separation=12, random_state=0)
    assert (
        viewmend.metrics.evaluate(views.labels, method(102, random_state=0).fit_predict(views))["acc"] > 0.9
    )
