"""Inputs on which multi-view tools are known to go wrong."""

import pickle
import random

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_circles
from threadpoolctl import threadpool_info

from viewmend import ViewMend
from viewmend.datasets import corrupt, make_views
from viewmend.metrics import evaluate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

VIEWS = make_views(200, 3, (24, 16, 12), separation=6, random_state=0)
A, B, C = (matrix.astype(float) for matrix in VIEWS.matrices)
TRUTH = VIEWS.labels


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def fit(X, n_clusters=3, **parameters):
    model = ViewMend(n_clusters, random_state=0, **parameters).fit(X)
    for values in (model.embedding_, model.confidence_, model.clean_proba_, model.view_weights_):
        assert np.isfinite(values).all()
    return model


def accuracy(model, truth=TRUTH):
    return evaluate(truth, model.labels_)["acc"]


def flagged(model):
    """The largest share of flagged rows in any view."""
    return ((model.clean_proba_ < 0.5) & ~model.missing_).mean(0).max()


@pytest.fixture(scope="module")
def plain():
    return fit([A, B])


@pytest.mark.parametrize("n_views", [1, 2, 3, 12])
def test_any_number_of_views(n_views):
    views = make_views(150, 3, [12] * n_views, separation=6, random_state=0)
    assert accuracy(fit(views.matrices), views.labels) > 0.97


@pytest.mark.parametrize("n_clusters", [3, "auto"])
@pytest.mark.parametrize("n", [20, 54])
def test_few_samples(n, n_clusters):
    views = make_views(n, 3, separation=8, random_state=0)
    model = fit(views.matrices, n_clusters)
    assert accuracy(model, views.labels) == 1
    assert flagged(model) <= 0.05


def test_one_view_is_a_linear_map_of_the_other():
    assert accuracy(fit([A, A @ noise(24, 24)])) > 0.97


def test_a_constant_column_and_a_constant_view():
    model = fit([np.c_[A, np.full(200, 7.0)], B, np.full((200, 5), 3.0)])
    assert accuracy(model) > 0.97
    assert model.view_weights_[2] < 0.01


def test_one_view_multiplied_by_a_million(plain):
    model = fit([A * 1e6, B])
    assert accuracy(model, plain.labels_) == 1
    assert_allclose(model.view_weights_, plain.view_weights_, atol=0.02)


@pytest.mark.parametrize(("informative", "useless"), [(2000, 4), (4, 2000)])
def test_a_view_of_noise_gets_little_weight(informative, useless):
    model = fit([6 * noise(3, informative)[TRUTH] + noise(200, informative), noise(200, useless)])
    assert model.view_weights_[1] < 0.1
    assert accuracy(model) > 0.97


def test_a_weight_of_zero_is_leaving_the_view_out(plain):
    model = fit([A, noise(200, 9), B], view_weights=[1, 0, 1])
    assert_array_equal(model.labels_, plain.labels_)
    assert_allclose(model.embedding_, fit([A, B], view_weights=[1, 1]).embedding_, atol=1e-5)
    assert model.view_weights_[1] == 0


def test_a_view_that_cannot_tell_two_classes_apart_is_not_noise():
    model = fit([A, B, 2 * noise(2, 12)[TRUTH.clip(max=1)] + noise(200, 12)])
    assert flagged(model) <= 0.02
    assert accuracy(model) > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_groups_of_very_different_spread_are_not_noise(seed):
    rng, truth = np.random.default_rng(seed), np.arange(400) % 4
    spread = np.array([0.3, 1, 1, 2.5])[truth, None]
    X = [3 * rng.normal(size=(4, d))[truth] + spread * rng.normal(size=(400, d)) for d in (20, 10)]
    assert flagged(fit(X, 4)) < 0.05


def test_one_ring_inside_another():
    points, truth = make_circles(600, noise=0.05, factor=0.4, random_state=0)
    assert accuracy(fit([points, points @ noise(2, 3) + 0.03 * noise(600, 3)], 2), truth) > 0.99


def test_noise_that_was_drawn_with_the_seed_of_the_fit_is_found():
    views = make_views(3000, 4, (24, 16), separation=6, random_state=0)
    X, hit = corrupt(views.matrices, 0.4, "scramble", random_state=0)
    assert np.mean(fit(X, 4).clean_proba_[hit] < 0.5) > 0.85


def test_samples_that_lack_most_columns_cluster_by_class():
    holed = A + 10
    holed[:100, 5:] = np.nan
    model = fit([holed, B])
    assert accuracy(model) > 0.97
    assert flagged(model) < 0.05


def test_rows_swapped_class_for_class_are_the_least_trusted():
    """They bear each other out, and so may stay over the threshold."""
    views = make_views(400, 5, (24, 16, 12), separation=6, random_state=0)
    X, rows = [matrix.copy() for matrix in views.matrices], np.argsort(views.labels[:40], kind="stable")
    X[1][rows] = X[1][np.roll(rows, 20)]
    model = fit(X, 5)
    assert np.mean(np.argsort(model.clean_proba_[:, 1])[:40] < 40) > 0.85
    assert accuracy(model, views.labels) > 0.97


def test_swapped_rows_are_named():
    views = make_views(400, 5, (24, 16, 12), separation=6, random_state=0)
    X, rows = [matrix.copy() for matrix in views.matrices], np.arange(40)
    donors = np.roll(rows, 20)
    X[1][rows] = X[1][donors]
    issues = fit(X, 5).find_issues(X)
    right = (issues["sample"] < 40) & (issues["view"] == "view2") & (issues["issue"] == "conflict")
    assert right.sum() >= 0.8 * np.sum(views.labels[rows] != views.labels[donors])
    assert right.mean() > 0.8


def test_one_row_gets_the_answer_that_it_gets_in_a_batch(plain):
    X, _ = corrupt([A, B], 0.5, ["uniform", "missing", "swap"], random_state=0)
    batch = plain.assess(X)
    for row in range(20):
        alone = plain.assess([matrix[[row]] for matrix in X])
        for field, one, many in zip(batch._fields, alone, batch, strict=True):
            assert_allclose(one[0], many[row], atol=1e-3, err_msg=field)


def test_the_same_seed_gives_the_same_fit_and_no_global_state_changes(plain):
    def state():
        generators = np.random.get_state(), random.getstate(), torch.get_rng_state().tolist()  # noqa: NPY002
        return pickle.dumps(generators), torch.get_num_threads(), threadpool_info()

    before = state()
    model = fit([A, B])
    assert state() == before
    assert_array_equal(model.labels_, plain.labels_)
    assert_array_equal(model.embedding_, plain.embedding_)


def test_data_without_groups_is_one_cluster():
    model = fit([noise(300, 10), noise(300, 6)], "auto")
    assert model.n_clusters_ == 1
    assert not model.labels_.any()
    assert flagged(model) <= 0.02


def as_bytes(x):
    return (255 * (x - x.min()) / np.ptp(x)).astype(np.uint8)


def a_million_columns():
    rng = np.random.default_rng(0)
    columns = np.sort(
        np.c_[rng.integers(40, size=(200, 15)) + 40 * TRUTH[:, None], rng.integers(10**6, size=(200, 15))]
    )
    return sparse.csr_array((np.ones(6000), (np.repeat(np.arange(200), 30), columns.ravel())), (200, 10**6))


AWKWARD = {
    "one column": lambda: [10.0 * TRUTH[:, None] + noise(200, 1)],
    "one column a view": lambda: [10.0 * TRUTH[:, None] + noise(200, 2)[:, [v]] for v in range(2)],
    "a huge offset": lambda: [A + 1e9, B - 1e9],
    "huge values": lambda: [A * 1e30, (B * 1e30).astype(np.float32)],
    "huge positive values": lambda: [(np.abs(A + 3) * 1e30).astype(np.float32), sparse.csr_array(B * 1e30)],
    "tiny values": lambda: [A * 1e-30, (B * 1e-30).astype(np.float32)],
    "bytes": lambda: [as_bytes(A), as_bytes(B)],
    "booleans": lambda: [A > 0, sparse.csr_array(B > 0)],
    "a million columns": lambda: [a_million_columns(), B],
    "a view with one row": lambda: [A, np.where(np.arange(200)[:, None] == 7, B, np.nan)],
    "a column that is always missing": lambda: [np.c_[A, np.full(200, np.nan)], B],
    "a sparse view of zeros": lambda: [A, sparse.csr_array((200, 500))],
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_views_are_clustered_and_left_alone(case):
    X = AWKWARD[case]()
    model = fit(X)
    assert accuracy(model) > 0.95
    assert flagged(model) < 0.05
    assert [matrix.shape for matrix in model.mend(X)] == [matrix.shape for matrix in X]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_cell_of_1e30_is_flagged_and_spoils_nothing(plain, dtype):
    X = [A.astype(dtype), B]
    X[0][5, 3] = 1e30
    model = fit(X)
    for fitted in (model, plain):
        assert fitted.find_cell_issues(X)[["sample", "column"]].to_numpy().tolist() == [[5, 3]]
        assert fitted.predict_clean_proba(X)[5].min() > 0.5
    assert accuracy(model, plain.labels_) > 0.99
    assert np.abs(model.mend(X)[0]).max() < 100


@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_constant_data_is_one_cluster(n_clusters):
    assert len(set(fit([np.ones((40, 4)), np.zeros((40, 3))], n_clusters).labels_)) == 1


@pytest.mark.parametrize("distinct", [3, 40])
def test_duplicate_samples_are_neither_noise_nor_split(distinct):
    kept = np.unique(TRUTH, return_index=True)[1] if distinct == 3 else np.arange(distinct)
    rows = np.repeat(kept, 200 // distinct)
    model = fit([A[rows], B[rows]])
    assert accuracy(model, TRUTH[rows]) == 1
    assert flagged(model) == 0


def test_one_cluster():
    model = fit([A, B], 1)
    assert not model.labels_.any()
    assert_allclose(model.confidence_.max(), 1)


@pytest.mark.parametrize("n", [2, 8])
def test_as_many_clusters_as_samples(n):
    assert sorted(fit([A[:n], B[:n]], n).labels_) == list(range(n))
