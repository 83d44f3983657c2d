import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from toy import EXPECTED_FAILURES, NAMES, Toy, ToyModel, blobs, damaged, frames

from viewmend import InputError, Views
from viewmend.data import streaming
from viewmend.data.limits import MAX_CLUSTERS
from viewmend.data.matrix import CHUNK_ROWS, row_slices
from viewmend.prepare.kinds import KINDS


def fit_and_spy(X, **params):
    seen = []
    model = Toy(callback=lambda *arguments: seen.extend(arguments), **params).fit(X)
    return model, *seen


def test_fitted_attributes(toy_model):
    assert toy_model.view_names_ == list(toy_model.view_kinds_) == NAMES
    assert (toy_model.n_clusters_, toy_model.n_features_in_) == (3, 13)
    assert toy_model.clean_proba_.shape == toy_model.missing_.shape == (90, 3)
    assert_array_equal(toy_model.warm_labels_, toy_model.labels_)


def test_confidence_is_halved_by_a_conflict_and_zero_without_views(toy_model):
    X = damaged(blobs())
    top, confidence = toy_model.predict_proba(X).max(axis=1), toy_model.predict_confidence(X)
    assert_array_equal(confidence[:7], top[:7] * [1, 1, 1, 1, 0.5, 0, 1])
    assert np.flatnonzero(toy_model.predict(X) == -1).tolist() == [5]


def test_fit_assess_equals_fit_and_assess_in_one_pass(monkeypatch):
    X, assess, sizes = damaged(blobs()), ToyModel.assess, []
    monkeypatch.setattr(ToyModel, "assess", lambda self, ms: sizes.append(len(ms[0])) or assess(self, ms))
    model = Toy()
    found = model.fit_assess(X)
    assert sizes.count(len(model.labels_)) == 1
    for ours, expected in zip(found, model.assess(X), strict=True):
        assert_array_equal(ours, expected)


def test_training_sees_a_bounded_sample_and_all_rows_are_judged():
    X = blobs(300)
    for matrix in X:
        matrix[::10] = np.nan
    model, matrices, _ = fit_and_spy(X, max_samples=50)
    assert 30 < len(matrices[0]) <= 50
    assert_array_equal(matrices[1], X[1][model.warm_labels_ >= 0])
    assert not np.isnan(matrices[0]).any()
    assert_array_equal(model.labels_, np.where(np.arange(300) % 10, np.arange(300) % 3, -1))
    assert_array_equal(model.labels_, model.predict(X))
    assert_array_equal(model.confidence_, model.predict_confidence(X))


def test_parameters_reach_the_method():
    kind = list(KINDS)[-1]
    _, _, setup = fit_and_spy(
        frames(blobs(9)), n_clusters=range(8, 20), view_kinds={"b": kind}, random_state=5
    )
    assert (setup.n_clusters, setup.kinds) == ([8, 9], [None, kind, None])
    assert (
        setup.seed
        == fit_and_spy(blobs(), random_state=5)[2].seed
        != fit_and_spy(blobs(), random_state=6)[2].seed
    )
    assert fit_and_spy(blobs(), n_clusters="auto", view_kinds={2: kind})[2][1:3] == (None, [None, None, kind])


def test_an_unseeded_fit_leaves_the_global_generator_alone():
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    seeds = {fit_and_spy(blobs(), random_state=None)[2].seed for _ in range(3)}
    assert len(seeds) > 1
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize(
    ("params", "message"),
    [
        *[({"n_clusters": k}, "n_clusters must") for k in (0, 2.5, True, "many", None, [], range(5))],
        ({"n_clusters": (2, 8)}, "list or a range"),
        ({"n_clusters": 91}, "more than the 90 samples"),
        ({"n_clusters": MAX_CLUSTERS + 1}, "the limit"),
        ({"n_clusters": range(2, 10**12)}, "the limit"),
        ({"max_samples": 0.5}, "max_samples"),
        ({"random_state": -1}, "random_state"),
        ({"view_kinds": {"rna": None}}, "names the view 'rna'"),
        ({"view_kinds": [None]}, "each of 3 views"),
        ({"view_kinds": {0: "pictures"}}, "cannot be of kind 'pictures'"),
    ],
)
def test_bad_parameters_are_refused(params, message):
    with pytest.raises(InputError, match=message):
        Toy(**params).fit(blobs())


def test_an_unfitted_model_says_so(tmp_path):
    for method, argument in [("predict", blobs()), ("mend", blobs()), ("save", tmp_path / "model")]:
        with pytest.raises(NotFittedError):
            getattr(Toy(), method)(argument)


LARGE = {
    "arrays": lambda x: [x[:, :50], x[:, 50:]],
    "cut array": lambda x: x,
    "cut sparse matrix": sparse.csr_array,
    "frames in different orders": lambda x: [pd.DataFrame(x[:, :50]), pd.DataFrame(x[:, 50:])[::-1]],
}


@pytest.mark.parametrize("name", LARGE)
def test_rows_are_streamed_without_a_copy_of_the_input(name, monkeypatch):
    x = np.hstack(blobs(3, (50, 50)))[np.arange(40_000) % 3]
    cut = {"even": range(0, 100, 2), "odd": range(1, 100, 2)} if name.startswith("cut") else None
    model, X = Toy(view_columns=cut).fit(LARGE[name](np.hstack(blobs(30, (50, 50))))), LARGE[name](x)
    assess, forms = ToyModel.assess, set()
    monkeypatch.setattr(ToyModel, "assess", lambda self, ms: forms.add(type(ms[0])) or assess(self, ms))
    monkeypatch.setattr(streaming, "row_slices", partial(row_slices, max_rows=1000))
    tracemalloc.start()
    labels = model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(labels, np.arange(len(x)) % 3)
    assert peak < x.nbytes / 2
    assert forms == {sparse.csr_array if "sparse" in name else np.ndarray}


def test_infinity_in_a_later_chunk_is_found_in_its_row(toy_model):
    X = blobs(CHUNK_ROWS + 10)
    X[2][-1, 1] = np.inf
    with pytest.raises(InputError, match=f"'c' holds inf in row {CHUNK_ROWS + 9} .* 'c1'"):
        toy_model.predict(X)


def test_the_base_class_passes_scikit_learns_checks():
    check_estimator(Toy(), on_skip=None, expected_failed_checks=EXPECTED_FAILURES)


def test_a_lone_sparse_view_gives_probabilities():
    X = sparse.csr_array(blobs()[0])
    model = Toy().fit(X)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))


def test_clone_and_pickle(toy_model):
    assert not hasattr(clone(toy_model), "labels_")
    assert_array_equal(pickle.loads(pickle.dumps(toy_model)).transform(blobs()), toy_model.embedding_)


def test_a_pipeline_with_pandas_output():
    table = pd.concat(frames(blobs()).values(), axis=1)
    model = Toy(view_columns={"a": slice(0, 6), "rest": ["b0", "b1", "c2"]})
    pipeline = make_pipeline(StandardScaler(), model).set_output(transform="pandas")
    embedding = pipeline.fit_transform(table)
    assert embedding.index.equals(table.index)
    assert list(embedding) == ["toy0", "toy1", "toy2"]
    assert_array_equal(pipeline.predict(table), np.arange(90) % 3)
    assert list(model.feature_names_in_) == list(table)


@pytest.mark.parametrize(
    ("X", "view_columns"),
    [(Views(blobs()), None), (np.hstack(blobs()), {"a": slice(6), "b": slice(6, None)})],
)
def test_a_grid_search_needs_no_labels(X, view_columns):
    search = GridSearchCV(
        Toy(view_columns=view_columns), {"n_clusters": [1, 2, 3]}, cv=2, error_score="raise"
    )
    assert search.fit(X).best_params_ == {"n_clusters": 3}
    assert search.cv_results_["mean_test_score"][0] == 0


def test_markers_carry_the_fitted_column_names(toy_model):
    markers = toy_model.find_markers(damaged(blobs()), top=1)
    assert len(markers) == 9
    assert (markers["feature"].str[0] == markers["view"]).all()
