from itertools import permutations

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from viewmend.detect.agreement import Anchors, Predictions
from viewmend.prepare.neighbours import ANCHORS


def features(n, seed):
    return normalize(torch.randn(3, n, 6, generator=torch.Generator().manual_seed(seed)), dim=-1)


@pytest.fixture
def anchors():
    trusted = torch.ones(30, 3)
    trusted[20:25, 0] = trusted[25:, 2] = 0
    return Anchors.fit(features(30, 0), trusted)


def test_agreement_is_the_correlation_of_profiles_over_anchors_sound_in_both_views(anchors):
    points = torch.cat([anchors.place(features(3, 1)), anchors.points[:, :2]], 1)
    agreement = anchors.compare(points)[0]

    def resemblance(view, row, anchor):
        return (
            np.clip(float(points[view, row] @ anchors.points[view, anchor]), 0, anchors.cap[view].item()) ** 3
        )

    for i, itself in enumerate([None, None, None, 0, 1]):
        for u, v in permutations(range(3), 2):
            shared = [a for a in range(30) if anchors.sound[u, a] and anchors.sound[v, a]]
            profiles = [[resemblance(w, i, a) * (a != itself) for a in shared] for w in (u, v)]
            assert agreement[i, u, v] == pytest.approx(np.corrcoef(profiles)[0, 1], abs=1e-4)


def test_an_anchor_is_found_again_and_a_new_sample_is_not(anchors):
    assert anchors.find(anchors.place(features(30, 0))).tolist() == list(range(30))
    assert anchors.find(anchors.place(features(10, 1))).tolist() == [-1] * 10


def test_a_row_that_says_nothing_agrees_with_nothing(anchors):
    rows = features(4, 1)
    rows[1] = 0
    agreement, density = anchors.compare(anchors.place(rows))
    assert not agreement[:, 1].any()
    assert (density[:, 1] < density[:, 0]).all()


def test_the_bank_is_bounded_and_prefers_sound_samples():
    trusted = torch.ones(ANCHORS + 100, 3)
    trusted[:100, 1] = 0
    sound = Anchors.fit(features(ANCHORS + 100, 0), trusted).sound
    assert sound.shape == (3, ANCHORS)
    assert sound.all()


def test_rows_that_point_to_the_same_cluster_agree():
    rows = torch.eye(3).repeat(2, 4, 1)
    predictions = Predictions.fit(
        100 * torch.eye(3).expand(2, 3, 3), torch.zeros(2, 1, 3), rows, torch.ones(12, 2)
    )
    same, different = predictions(torch.eye(3)[torch.tensor([[0, 0], [0, 1]])])[:, 0, 1].tolist()
    assert same > 0.2
    assert different == pytest.approx(-same / 2, abs=1e-4)
