import math

import pytest
import torch
from numpy.testing import assert_allclose

from viewmend.detect import evidence
from viewmend.detect.evidence import Evidence, hear, pairs


def symmetric(values):
    return values.triu(1) + values.triu(1).mT


def plain_hear(prior, odds, heard, rounds):
    """Belief passing for one sample; `says[u, v]` is what witness v says about row u."""
    views = range(len(prior))
    says = {(u, v): 0.0 for u in views for v in views}
    belief = list(prior)
    for _ in range(rounds):
        trust = {
            (u, v): min(evidence._BENEFIT / (1 + math.exp(says[v, u] - belief[v])), 1)
            * (u != v and heard[u] and heard[v])
            for u, v in says
        }
        says = {
            (u, v): math.log(t * math.exp(odds[u][v]) + 1 - t)
            / max(sum(trust[u, w] for w in views), 1) ** 0.5
            for (u, v), t in trust.items()
        }
        belief = [prior[u] + sum(says[u, v] for v in views) for u in views]
    return belief


@pytest.mark.parametrize(("n_views", "rounds"), [(1, 1), (2, 1), (4, 3)])
def test_hear_matches_a_plain_loop(n_views, rounds):
    generator = torch.Generator().manual_seed(0)
    prior = 2 * torch.randn(6, n_views, generator=generator)
    odds = symmetric(2 * torch.randn(6, n_views, n_views, generator=generator))
    heard = torch.ones(6, n_views)
    heard[0, 0] = heard[1, -1] = 0
    samples = zip(prior.tolist(), odds.tolist(), heard.tolist(), strict=True)
    assert_allclose(hear(prior, odds, heard), [plain_hear(*sample, rounds) for sample in samples], atol=1e-4)


def test_two_rows_that_agree_outvote_a_third():
    odds = symmetric(torch.tensor([[[0.0, 3, -4], [0, 0, -4], [0, 0, 0]]]))
    assert (hear(torch.full((1, 3), 2.0), odds, torch.ones(1, 3)) > 0).tolist() == [[True, True, False]]


def test_garbage_cannot_testify_against_a_sound_row():
    belief = hear(torch.tensor([[2.0, -9]]), symmetric(torch.full((1, 2, 2), -5.0)), torch.ones(1, 2))
    assert belief[0, 0] == pytest.approx(2, abs=0.01)


def fitted(shift, swapped=0.0):
    matched, shuffled = 0.1 * torch.randn(2, 4000, 2, 2, generator=torch.Generator().manual_seed(0))
    matched[round(4000 * swapped) :] += shift
    return Evidence.fit(symmetric(matched), pairs(torch.ones(4000, 2)), symmetric(shuffled))


@pytest.mark.parametrize("share", [0, 0.1, 0.3])
def test_the_swapped_share_is_estimated_and_odds_rise_with_agreement(share):
    found = fitted(0.5, share)
    assert found.related[0, 1]
    assert_allclose(found.swapped, share, atol=0.02 + 0.4 * share)
    odds = found(torch.linspace(-0.3, 0.8, 20)[:, None, None].expand(-1, 2, 2))[:, 0, 1]
    assert (odds.diff() >= 0).all()
    assert odds[0] < -1 < 1 < odds[-1]


def test_unrelated_views_give_no_evidence():
    found = fitted(0)
    assert not found.related.any()
    assert not found.swapped.any()
    assert found(torch.zeros(1, 2, 2)).abs().max() < 0.3
