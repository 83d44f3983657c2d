import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from viewmend.cluster import space
from viewmend.cluster.partition import find_groups
from viewmend.cluster.space import join_views
from viewmend.datasets import make_views
from viewmend.metrics import evaluate


def example(n=240, **options):
    views = make_views(n, 4, (12, 12, 12), separation=6, random_state=0, **options)
    return normalize(torch.from_numpy(np.stack(views.matrices)), dim=-1), torch.ones(n, 3), views.labels


def test_unbalanced_groups_are_found_whatever_the_seed():
    features, reliability, truth = example(shares=[12, 5, 2, 1])
    for seed in range(3):
        assert evaluate(truth, find_groups(features, reliability, 4, seed).labels)["acc"] > 0.97


def test_unreliable_rows_do_not_mislead():
    features, reliability, truth = example()
    features[:2, :60], reliability[:60, :2] = features[:2, 60:120], 0
    labels = find_groups(features, reliability, 4, 0).labels
    assert evaluate(truth, labels)["acc"] > 0.95


def test_a_view_that_says_nothing_about_the_groups_loses_weight():
    features, reliability, _ = example()
    features[2] = normalize(torch.randn(240, 12, generator=torch.Generator().manual_seed(0)))
    weights = find_groups(features, reliability, 4, 0).weights
    assert weights.sum() == pytest.approx(1)
    assert weights[2] < 0.1
    assert join_views(features, reliability, 4, 0, learn_weights=False).weights[2] == pytest.approx(1 / 3)


def test_samples_beyond_the_bound_follow_their_neighbours(monkeypatch):
    monkeypatch.setattr(space, "_ROWS", 150)
    features, reliability, truth = example(600)
    assert evaluate(truth, find_groups(features, reliability, 4, 0).labels)["acc"] > 0.97


@pytest.mark.parametrize(("weights", "length"), [([1, 1, 1], 0.5), ([1, 1, 0.1], 0.5), ([0.1, 1, 0.1], 0.05)])
def test_what_views_share_counts_as_far_as_the_second_view_does(weights, length):
    features, reliability, _ = example()
    joined = join_views(features, reliability, 4, 0, weights=torch.tensor(weights), learn_weights=False)
    added = joined.beside(features, 0.5)[:, joined.plain.shape[1] :]
    assert added.norm(dim=1).numpy() == pytest.approx(length, rel=1e-4)


def test_the_evidence_links_only_sound_rows():
    features, reliability, _ = example()
    reliability[:40] = 0.1
    evidence = join_views(features, reliability, 4, 0).evidence(20)
    assert set(evidence.row) == set(range(40, 240))
    assert evidence.sum() == pytest.approx(1, rel=1e-4)


def test_clusters_are_numbered_from_the_largest_whatever_the_seed_and_the_order():
    features, reliability, _ = example(shares=[12, 5, 3, 2])
    order = np.random.default_rng(0).permutation(240)
    labels = find_groups(features, reliability, None, 0).labels
    assert (np.diff(np.bincount(labels)) < 0).all()
    assert (
        np.mean(find_groups(features[:, order].flip(0), reliability, None, 1).labels == labels[order]) > 0.98
    )


def test_more_clusters_than_distinct_samples_is_warned_of():
    features = torch.eye(4).repeat(20, 1)[None]
    with pytest.warns(UserWarning, match="only 4 of the samples differ"):
        groups = find_groups(features, torch.ones(80, 1), 10, 0)
    assert evaluate(np.arange(80) % 4, groups.labels)["acc"] == 1
    assert groups.n_clusters == 10
    assert groups.support.stability.tolist() == [1] * 4 + [0] * 6


def test_a_small_unrelated_view_is_set_aside_and_named():
    features, reliability, truth = example()
    features[2] = torch.eye(12)[np.random.default_rng(1).integers(3, size=240)]
    groups = find_groups(features, reliability, None, 0)
    assert evaluate(truth, groups.labels)["acc"] > 0.97
    assert groups.weights[2] < 0.01
    assert groups.support.other_groupings == [2]


def test_a_view_with_few_sound_rows_gets_drafts_of_its_own():
    features, reliability, _ = example()
    assert not join_views(features, reliability, 4, 0).scarce
    reliability[60:, 1] = 0
    (scarce,) = join_views(features, reliability, 4, 0).scarce
    assert torch.allclose(scarce[:60], features[1, :60])
