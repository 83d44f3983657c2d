"""ViewMend from end to end, and the effect of each of its parameters."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import mode
from sklearn.metrics import roc_auc_score

from viewmend import ViewMend
from viewmend.datasets import corrupt, make_views
from viewmend.errors import InputError
from viewmend.metrics import evaluate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CLEAN = make_views(600, 4, (32, 24, 16), separation=5, random_state=0)
NOISY, HIT = corrupt(CLEAN, 0.3, random_state=0)
X, TRUTH = NOISY[:300].matrices, CLEAN.labels[:300]


def fit(X, n_clusters=4, **parameters):
    return ViewMend(n_clusters, **{"random_state": 0, **parameters}).fit(X)


def accuracy(truth, labels):
    return evaluate(truth, labels)["acc"]


@pytest.fixture(scope="module")
def model():
    return fit(X)


@pytest.fixture(scope="module")
def overlapping():
    """Noisy groups that overlap, so that there are mistakes and every stage has a say."""
    views, _ = corrupt(make_views(300, 4, separation=2.5, random_state=0), 0.4, random_state=0)
    return views, fit(views.matrices)


def test_groups_and_bad_rows_are_found_in_fitted_and_in_new_samples(model):
    assert accuracy(CLEAN.labels, model.predict(NOISY.matrices)) > 0.95
    for rows in (slice(300), slice(300, None)):
        flagged = model.predict_clean_proba(NOISY[rows].matrices) < 0.5
        assert flagged[HIT[rows]].mean() > 0.9
        assert flagged[~HIT[rows]].mean() < 0.03


def test_predict_gives_the_fitted_labels(overlapping):
    views, model = overlapping
    assert_array_equal(model.predict(views.matrices), model.labels_)
    assert_array_equal(model.predict_proba(views.matrices).argmax(1), model.labels_)


def test_confidence_ranks_mistakes_last(overlapping):
    views, model = overlapping
    meaning = np.array([mode(views.labels[model.labels_ == cluster]).mode for cluster in range(4)])
    assert roc_auc_score(meaning[model.labels_] == views.labels, model.confidence_) > 0.75


def with_gaps(views):
    matrices, absent = corrupt(views.matrices, 0.4, "missing", random_state=1)
    for matrix in matrices:
        matrix[np.random.default_rng(0).random(matrix.shape) < 0.15] = np.nan
    return matrices, absent


def test_missing_views_and_cells_at_fit():
    matrices, absent = with_gaps(CLEAN[:300])
    model = fit(matrices)
    assert accuracy(TRUTH, model.labels_) > 0.95
    assert_array_equal(model.missing_, absent)
    assert not model.clean_proba_[absent].any()
    assert np.mean(model.clean_proba_[~absent] < 0.5) < 0.03
    mended, whole = np.hstack(model.mend(matrices)), np.hstack(CLEAN[:300].matrices)
    assert np.isnan(mended).mean() < 0.03
    assert np.nanmean(np.square(mended - whole)[np.isnan(np.hstack(matrices))]) < 0.7 * whole.var(0).mean()


def test_missing_views_and_cells_at_predict(model):
    matrices, absent = with_gaps(CLEAN[300:])
    assert accuracy(CLEAN.labels[300:], model.predict(matrices)) > 0.95
    assert np.mean(model.predict_clean_proba(matrices)[~absent] < 0.5) < 0.03
    assert accuracy(CLEAN.labels, model.predict([None, CLEAN.matrices[1], None])) > 0.9


def test_a_conflict_between_two_views_is_reported_on_both_and_not_mended():
    views = make_views(400, 4, (32, 24), separation=7, random_state=0)
    first, second = views.matrices[0], views.matrices[1].copy()
    for row in range(40):
        second[row] = views.matrices[1][np.flatnonzero(views.labels != views.labels[row])[100 + row]]
    model = fit([first, second])
    issues = model.find_issues([first, second]).query("issue == 'conflict'")
    on_both = np.bincount(issues["sample"], minlength=400) == 2
    assert on_both[:40].mean() > 0.7
    assert on_both[40:].mean() < 0.03
    assert model.confidence_[on_both].max() < np.quantile(model.confidence_[40:], 0.1)
    mended, changed = model.mend([first, second], return_mask=True)
    assert not changed[on_both].any()
    assert_array_equal(mended[1][on_both], second[on_both])


@pytest.mark.parametrize(("n", "max_samples"), [(1000, 10_000), (6000, 600)])
def test_a_rare_group_that_stands_apart_is_kept(n, max_samples):
    views = make_views(n, 4, shares=[33, 33, 33, 1], separation=10, random_state=0)
    model, rare = fit(views.matrices, max_samples=max_samples), views.labels == 3
    assert np.mean((model.labels_ == mode(model.labels_[rare]).mode) != rare) < 0.002
    assert np.mean(model.clean_proba_[rare] < 0.5) < 0.1
    assert np.sum(model.warm_labels_ >= 0) == min(n, max_samples)


def test_without_identify_every_row_is_trusted():
    assert (fit(X, identify=False).clean_proba_ == 1).all()


def test_rectify_changes_the_warm_start(overlapping):
    views, model = overlapping
    assert accuracy(model.warm_labels_, fit(views.matrices, rectify=False).warm_labels_) < 1


@pytest.mark.parametrize("stage", ["contrast", "calibrate"])
def test_a_stage_lowers_its_loss_and_can_be_switched_off(model, stage):
    other = fit(X, **{stage: False})
    (term,) = set(model.history_) - set(other.history_)
    assert term.startswith(stage)
    assert model.history_[term][-1] < model.history_[term][0]
    assert not np.allclose(other.embedding_, model.embedding_, atol=0.01)


def test_view_weights_decide_between_views_that_group_differently():
    one, other = (make_views(200, 3, (16,), separation=6, random_state=seed) for seed in (0, 1))
    views = {"one": one.matrices[0], "other": other.matrices[0]}
    for weights, truth in (([9, 1], one.labels), ({"other": 9}, other.labels)):
        model = fit(views, 3, view_weights=weights)
        assert accuracy(truth, model.labels_) > 0.95
        assert_allclose(sorted(model.view_weights_), [0.1, 0.9], atol=1e-6)


def test_view_kinds_change_the_features(model):
    other = fit(X, view_kinds={0: "sparse_counts"})
    assert list(other.view_kinds_.values()) == ["sparse_counts", "continuous", "continuous"]
    assert not np.allclose(other.embedding_, model.embedding_, atol=0.01)


def test_view_columns_cut_one_table_into_views(model):
    cut = fit(np.hstack(X), view_columns={"a": slice(32), "b": slice(32, 56), "c": slice(56, None)})
    assert cut.view_names_ == ["a", "b", "c"]
    assert_allclose(cut.clean_proba_, model.clean_proba_, atol=0.01)


def test_another_seed_gives_another_embedding_of_the_same_groups(model):
    other = fit(X, random_state=1)
    assert not np.allclose(other.embedding_, model.embedding_, atol=0.01)
    assert accuracy(model.labels_, other.labels_) > 0.97


def test_a_callback_sees_each_stage_and_can_end_it():
    seen = []

    def callback(stage, step, total, embed):
        seen.append((stage, len(embed())))
        return True

    fit(X, callback=callback)
    assert seen == [("contrast", 300), ("calibrate", 300), ("teach", 300)]


@pytest.mark.parametrize("verbose", [False, True])
def test_only_a_verbose_fit_shows_progress(verbose, capsys):
    fit(CLEAN[:40].matrices, verbose=verbose)
    shown = capsys.readouterr()
    assert (shown.out, bool(shown.err)) == ("", verbose)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_the_device_holds_the_model():
    for device in ("cpu", "cuda"):
        model = fit(X, device=device)
        assert model.model_.front_end.device.type == device
        assert accuracy(TRUTH, model.labels_) > 0.95


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("view_weights", [0, 0, 0]),
        ("view_weights", [1, -1, 1]),
        ("view_weights", [1, np.nan, 1]),
        ("view_weights", [1, 1]),
        ("view_weights", {"unknown": 1}),
        ("rectify", "False"),
        ("device", "abacus"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(InputError, match=f"(?i){name}"):
        fit(X, **{name: value})
