"""Novelty, confidence and the embedding."""

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from viewmend import ViewMend
from viewmend.datasets import make_views

VIEWS = make_views(900, 4, (24, 16, 12), separation=9, random_state=0)
KNOWN, HALF = VIEWS.labels < 3, np.arange(900) < 600


def rows(chosen):
    return [matrix[chosen].copy() for matrix in VIEWS.matrices]


@pytest.fixture(scope="module")
def model():
    X = rows(KNOWN & HALF)
    X[0][::2] = np.nan
    return ViewMend(3, random_state=0).fit(X)


def test_an_unseen_class_is_new_unsure_and_left_alone(model):
    new, usual = rows(~KNOWN), rows(KNOWN & ~HALF)
    assert np.mean(model.predict_novelty(new) >= 0.5) > 0.8
    assert np.mean(model.predict_novelty(usual) >= 0.5) < 0.04
    assert np.median(model.predict_confidence(new)) < 0.5
    assert np.median(model.predict_confidence(usual)) > 0.9
    assert model.mend(new, return_mask=True)[1].mean() < 0.03


def test_one_bad_row_does_not_make_a_sample_new(model):
    X = rows(KNOWN & ~HALF)
    X[1] = 20 * np.random.default_rng(0).normal(size=X[1].shape)
    assert np.mean(model.predict_novelty(X) >= 0.5) < 0.1


def test_the_embedding_does_not_show_who_lacks_a_view(model):
    lacks = model.missing_[:, 0]
    near = NearestNeighbors(n_neighbors=10).fit(model.embedding_).kneighbors(return_distance=False)
    assert np.mean(lacks[near] == lacks[:, None]) < 0.7
