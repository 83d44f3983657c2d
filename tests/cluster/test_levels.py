import numpy as np
import pytest

from viewmend import ViewMend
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
