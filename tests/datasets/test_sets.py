import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer

from viewmend import InputError
from viewmend.datasets import load_digit_views, make_views
from viewmend.metrics import evaluate


def kmeans_accuracy(matrix, labels):
    return evaluate(labels, KMeans(len(set(labels)), n_init=3, random_state=0).fit_predict(matrix))["acc"]


def test_generated_views_have_the_asked_shapes_and_shares():
    views = make_views(1000, 3, (12, 3), shares=[600, 398, 2], random_state=0)
    assert [matrix.shape for matrix in views.matrices] == [(1000, 12), (1000, 3)]
    assert np.bincount(views.labels).tolist() == [600, 398, 2]
    with pytest.raises(InputError, match="share"):
        make_views(100, 3, shares=[1, 1])


@pytest.mark.parametrize(("separation", "low", "high"), [(0, 0, 0.4), (5, 0.98, 1)])
def test_separation_decides_whether_groups_can_be_found(separation, low, high):
    views = make_views(400, 4, separation=separation, random_state=0)
    assert low <= kmeans_accuracy(np.hstack(views.matrices), views.labels) <= high


def test_sparse_views_are_counts_with_groups():
    views = make_views(300, 3, (2000, 500), sparse=True, terms_per_row=40, random_state=0)
    assert all(sparse.issparse(matrix) and (matrix.sum(axis=1) == 40).all() for matrix in views.matrices)
    assert kmeans_accuracy(TfidfTransformer().fit_transform(views.matrices[0]), views.labels) > 0.95


def test_every_digit_view_tells_the_digits_apart():
    views = load_digit_views()
    assert {name: matrix.shape[1] for name, matrix in views.items()} == {
        "pixels": 64,
        "edges": 72,
        "outline": 48,
    }
    assert all(kmeans_accuracy(matrix, views.labels) > 0.6 for matrix in views.matrices)
