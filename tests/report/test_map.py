import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from viewmend.report.map import lay_out


@pytest.mark.parametrize("k", [2, 100])
def test_separate_groups_stay_apart(k):
    rng = np.random.default_rng(0)
    labels = np.arange(1500) % k
    embedding = 2 * rng.normal(size=(k, 16))[labels] + rng.normal(size=(1500, 16))
    assert silhouette_score(lay_out(embedding, labels), labels) > 0.65


def test_clusters_that_the_embedding_does_not_hold_run_together():
    embedding, labels = np.random.default_rng(0).normal(size=(900, 8)), np.arange(900) % 3
    assert silhouette_score(lay_out(embedding, labels), labels) < 0.15


@pytest.mark.parametrize("shape", [(1, 4), (2, 4), (3, 1), (50, 4)])
def test_few_or_identical_rows_get_finite_places(shape):
    places = lay_out(np.ones(shape, np.float32), np.arange(shape[0]) % 2)
    assert places.shape == (shape[0], 2)
    assert np.isfinite(places).all()
