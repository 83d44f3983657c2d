import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from viewmend import ViewMend
from viewmend.data.matrix import to_dense
from viewmend.datasets import corrupt
from viewmend.detect.identify import identify
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.kinds import KINDS, recognise


def fit(matrices, kinds=None, trusted=None):
    trusted = np.ones((matrices[0].shape[0], len(matrices)), bool) if trusted is None else trusted
    return FrontEnd.fit(matrices, trusted, kinds or [None] * len(matrices), 0, torch.device("cpu"))


def cosines(matrix):
    features = fit([matrix]).transform([matrix])[0]
    return features @ features.T


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_recognised_in_any_form_and_unit(kinds, kind):
    view = to_dense(kinds[1][kind])
    for form in (view, sparse.csr_array(view), view.astype(np.float32), view * 1e6, view / 1000):
        assert recognise(form, {}) == kind


@pytest.mark.parametrize(
    ("kind", "rate"),
    [
        *((kind, 0.5) for kind in KINDS if kind not in ("binary", "states")),
        *((kind, 0.9) for kind in ("sparse_counts", "sequencing_counts")),
    ],
)
def test_each_kind_is_recognised_under_garbage(kinds, kind, rate):
    views, _ = corrupt([kinds[1]["continuous"][:, ::2], kinds[1][kind]], rate, where="rest", random_state=0)
    assert identify(views, [None, None], 0, torch.device("cpu")).screen.front_end.kinds == [
        "continuous",
        kind,
    ]


def test_a_kind_can_be_overridden_view_by_view(kinds):
    views = {"terms": kinds[1]["sparse_counts"], "parts": kinds[1]["proportions"]}
    model = ViewMend(3, view_kinds={"parts": "continuous"}, random_state=0).fit(views)
    assert model.view_kinds_ == {"terms": "sparse_counts", "parts": "continuous"}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_any_view_can_be_read_as_any_kind(kinds, kind):
    views = list(kinds[1].values())
    front_end = fit(views, [kind] * len(views))
    assert front_end.kinds == [kind] * len(views)
    assert front_end.transform(views).isfinite().all()


def test_features_of_every_kind_have_unit_length_and_show_the_groups(kinds):
    groups, views = kinds[0], list(kinds[1].values())
    for kind, features in zip(kinds[1], fit(views).transform(views).numpy(), strict=True):
        assert_allclose(np.linalg.norm(features, axis=1), 1, atol=1e-4, err_msg=kind)
        assert cross_val_score(KNeighborsClassifier(), features, groups, cv=2).mean() > 0.9, kind


@pytest.mark.parametrize("kind", KINDS)
def test_dense_and_sparse_rows_get_the_same_features(kinds, kind):
    view = to_dense(kinds[1][kind])
    front_end = fit([view])
    assert_allclose(front_end.transform([sparse.csr_array(view)]), front_end.transform([view]), atol=1e-4)
    assert_allclose(cosines(sparse.csr_array(view)), cosines(view), atol=1e-2)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=5, derandomize=True, deadline=None, database=None)
@given(exponent=st.floats(-9, 9))
def test_the_unit_of_measurement_does_not_matter(kinds, kind, exponent):
    view = kinds[1][kind]
    assert_allclose(cosines(view * 10**exponent), cosines(view), atol=1e-2)


def test_sequencing_depth_does_not_matter(kinds):
    view = kinds[1]["sequencing_counts"]
    front_end = fit([view])
    assert_allclose(front_end.transform([view * 7]), front_end.transform([view]), atol=1e-4)


def test_untrusted_rows_play_no_part_and_missing_rows_get_zeros(kinds):
    view = kinds[1]["continuous"]
    spoiled, trusted = view.copy(), (np.arange(300) >= 100)[:, None]
    spoiled[:50], spoiled[50:100] = 1e6, np.nan
    features = fit([spoiled], trusted=trusted).transform([spoiled])[0]
    assert_allclose(features[100:], fit([view[100:]]).transform([view[100:]])[0], atol=1e-4)
    assert not features[50:100].any()
