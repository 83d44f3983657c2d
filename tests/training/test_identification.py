"""AIRMVC's Eq. 5-6, and the background for rows outside all clusters."""

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from viewmend.datasets import corrupt, make_views
from viewmend.training.grouping import cluster_codes
from viewmend.training.identification import Agreement, Identifier

CLEAN = make_views(600, 5, (20, 20), separation=5, random_state=0)
ALL = torch.ones(2, 600)


def codes_of(views):
    return torch.tensor(np.stack(views.matrices), dtype=torch.float32)


def identified(views, usable=ALL):
    codes = codes_of(views)
    identifier = Identifier.fit(codes, usable, trusted=0, seed=0)
    identifier.fit_agreement(codes, usable, CLEAN.labels)
    return identifier, identifier.clean_proba(codes, usable).numpy()


def test_evidence_is_the_chance_of_sharing_a_cluster_over_that_of_any_two_rows(tiny):
    points, labels = tiny.features.double(), [0, 1, 2, 0, 1, 2, 0]
    fitted = Agreement.fit(points, torch.tensor(labels), torch.ones(3, 7).double(), trusted=1)
    posterior, evidence = fitted.clusters.posterior(points), fitted.evidence(points, 1)
    for v, i in np.ndindex(3, 7):
        ratio = sum(posterior[1, i, k] * posterior[v, i, k] / (labels.count(k) / 7) for k in range(3))
        assert evidence[v, i].exp() == pytest.approx(ratio)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_garbage_is_the_background_even_where_it_is_the_majority(rate):
    noisy, mask = corrupt(CLEAN, rate, where="rest", random_state=0)
    identifier, clean = identified(noisy)
    assert identifier.backgrounds[1] is not None
    assert roc_auc_score(mask[:, 1], -clean[1]) > 0.95
    assert (clean[1] < 0.5).mean() == pytest.approx(rate, abs=0.05)


def test_swapped_rows_have_no_background_but_disagree():
    noisy, mask = corrupt(CLEAN, 0.3, kind="swap", where="rest", random_state=0)
    identifier, clean = identified(noisy)
    assert identifier.backgrounds == [None, None]
    assert (clean[1] < 0.5).mean() == pytest.approx(
        0.3 * 4 / 5, abs=0.05
    )  # a fifth land in the right cluster
    assert mask[clean[1] < 0.5, 1].mean() > 0.9


def test_clean_views_are_left_alone():
    identifier, clean = identified(CLEAN)
    assert identifier.backgrounds == [None, None]
    assert (clean < 0.5).mean() < 0.005


def test_a_row_cannot_disagree_with_a_trusted_row_that_is_missing():
    noisy, _ = corrupt(CLEAN, 0.3, kind="swap", where="rest", random_state=0)
    usable = ALL.clone()
    usable[0, :100] = 0
    clean = identified(noisy, usable)[1]
    assert (clean[0] == 1).all()
    assert (clean[1, :100] == 1).all()
    assert clean[1, 100:].min() < 0.1


def test_clustering_leaves_out_the_rows_without_weight():
    noisy, mask = corrupt(CLEAN, 0.5, where="rest", random_state=0)
    labels = cluster_codes(codes_of(noisy), torch.tensor(~mask.T).float(), 5, seed=0)
    assert sum(np.bincount(CLEAN.labels[labels == k]).max() for k in range(5)) > 0.95 * 600
