import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from viewmend.cluster import partition
from viewmend.cluster.partition import choose_groups, draft_groups, find_groups, join_views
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
    monkeypatch.setattr(partition, "_ROWS", 150)
    features, reliability, truth = example(600)
    assert evaluate(truth, find_groups(features, reliability, 4, 0).labels)["acc"] > 0.97


@pytest.mark.parametrize(("weights", "length"), [([1, 1, 1], 0.5), ([1, 1, 0.1], 0.5), ([0.1, 1, 0.1], 0.05)])
def test_what_views_share_counts_as_far_as_the_second_view_does(monkeypatch, weights, length):
    features, reliability, _ = example()
    spaces, candidates = [], partition._candidates
    monkeypatch.setattr(partition, "_candidates", lambda *args: spaces.append(args[0]) or candidates(*args))
    space = join_views(features, reliability, 4, 0, weights=torch.tensor(weights), learn_weights=False)
    choose_groups(space, draft_groups(space, features, 4, 0), features, 0)
    plain, joined = spaces[:2]
    assert joined[:, plain.shape[1] :].norm(dim=1).numpy() == pytest.approx(length, rel=1e-4)
