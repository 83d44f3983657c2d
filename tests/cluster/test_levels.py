import numpy as np
import pytest

from viewmend import ViewMend
from viewmend.cluster.levels import spread
from viewmend.datasets import corrupt, make_views
from viewmend.metrics import evaluate


@pytest.mark.parametrize("k", [2, 5, 12])
def test_the_number_of_groups_is_found_under_noise(k):
    views, _ = corrupt(make_views(max(300, 50 * k), k, separation=5, random_state=0), 0.3, random_state=0)
    model = ViewMend(random_state=0).fit(views.matrices)
    assert model.n_clusters_ == k == max(model.k_scores_, key=model.k_scores_.get)
    assert {k - 1, k + 1} <= set(model.k_scores_)
    assert evaluate(views.labels, model.labels_)["acc"] > 0.9


@pytest.mark.parametrize("factors", [1, 3])
def test_one_correlated_gaussian_is_one_group(factors):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(300, factors))
    X = [
        hidden @ rng.normal(size=(factors, width)) + 0.3 * rng.normal(size=(300, width)) for width in (12, 8)
    ]
    assert ViewMend(random_state=0).fit(X).n_clusters_ == 1


@pytest.mark.parametrize(("allowed", "best"), [(range(2, 7), {4}), ([1, 4, 9], {4}), (range(6, 8), {6, 7})])
def test_only_the_allowed_numbers_are_tried(allowed, best):
    model = ViewMend(allowed, random_state=0).fit(make_views(200, 4, separation=6, random_state=0))
    assert list(model.k_scores_) == list(allowed)
    assert model.n_clusters_ in best


def nested(n=360):
    """Three families of three kinds each."""
    rng, kind = np.random.default_rng(0), np.arange(n) % 9
    means = [(3 * rng.normal(size=(3, d)).repeat(3, 0) + 1.5 * rng.normal(size=(9, d))) for d in (16, 12)]
    return [mean[kind] + rng.normal(size=(n, mean.shape[1])) for mean in means], kind


@pytest.mark.parametrize("n_clusters", ["auto", 3])
def test_the_levels_hold_both_scales_and_the_labels(n_clusters):
    X, kind = nested()
    model = ViewMend(n_clusters, random_state=0).fit(X)
    sizes = [len(np.unique(level)) for level in model.levels_.T]
    assert sizes == sorted(set(sizes))
    assert len(sizes) <= 4
    assert (model.levels_[:, sizes.index(model.n_clusters_)] == model.labels_).all()
    assert (model.predict_levels(X) == model.levels_).all()
    for truth in (kind, kind // 3):
        assert max(evaluate(truth, level)["acc"] for level in model.levels_.T) > 0.97
    assert model.stability_.min() > 0.9
    assert (model.firmness_ == "given") == (n_clusters == 3)


def test_an_even_line_is_a_continuum_and_its_slices_hold_less_than_groups():
    rng = np.random.default_rng(0)
    place = rng.random((300, 1))
    line = ViewMend(random_state=0).fit([place * np.ones(d) + rng.normal(0, 0.1, (300, d)) for d in (8, 6)])
    groups = ViewMend(random_state=0).fit(make_views(200, 4, separation=7, random_state=0))
    assert (line.firmness_, groups.firmness_) == ("continuum", "clear")
    assert line.stability_.mean() < groups.stability_.min()


def test_levels_keep_their_distance():
    scores = {2: 0.1, 3: 0.5, 5: 0.2, 9: 0.8, 10: 0.9, 11: 0.85, 20: 0.6}
    assert spread(scores, 10) == [3, 5, 10, 20]
