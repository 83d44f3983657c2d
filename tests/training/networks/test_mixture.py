"""AIRMVC's Eq. 3-6 against plain loops."""

import math
from itertools import product

import pytest
import torch
from sklearn.mixture import GaussianMixture

from viewmend.training.networks.mixture import MIN_SPREAD, CleanMixture, ClusterMixture, Identifier


def test_centres_and_spreads(tiny):
    mixture = ClusterMixture.fit(tiny.unit, tiny.proba, tiny.present)
    for v, k in product(range(3), range(3)):
        rows = [(tiny.proba[v, i, k], tiny.unit[v, i]) for i in range(7) if tiny.present[v, i]]
        total = sum(p for p, _ in rows)
        centre = sum(p * e for p, e in rows) / total
        centre /= centre.norm()
        spread = sum(p * (e - centre).square().sum() for p, e in rows) / total
        torch.testing.assert_close(mixture.centres[v, k], centre)
        torch.testing.assert_close(mixture.spreads[v, k], spread.clamp_min(MIN_SPREAD))


def test_posterior_and_agreement(tiny):
    mixture = ClusterMixture.fit(tiny.unit, tiny.proba, tiny.present)
    chosen = tiny.proba[0].argmax(-1)
    posterior, agreement = mixture.posterior(tiny.unit), mixture.agreement(tiny.unit, chosen)
    for v, i in product(range(3), range(7)):
        scores = [
            math.exp(-(tiny.unit[v, i] - centre).square().sum() / (2 * spread))
            for centre, spread in zip(mixture.centres[v], mixture.spreads[v], strict=True)
        ]
        assert posterior[v, i].tolist() == pytest.approx([s / sum(scores) for s in scores], abs=1e-5)
        assert agreement[v, i] == pytest.approx(scores[chosen[i]] / sum(scores), abs=1e-5)


@pytest.mark.parametrize("n_noisy", [30, 270])
def test_clean_probability_is_the_posterior_of_the_higher_mean(tiny, n_noisy):
    values = torch.where(torch.arange(300) < n_noisy, 0.25, 0.75) + 0.12 * torch.randn(
        300, generator=tiny.generator
    )
    values = values.clamp(0, 1)
    reference = GaussianMixture(2, covariance_type="tied", tol=1e-8, random_state=0).fit(
        values[:, None].double()
    )
    expected = reference.predict_proba(values[:, None].double())[:, reference.means_.argmax()]
    ignored = torch.cat([values, torch.zeros(100)])[None]
    mixture = CleanMixture.fit(ignored, (torch.arange(400) < 300).float()[None])
    assert mixture.clean_proba(values[None])[0].numpy() == pytest.approx(expected, abs=0.02)


def test_a_view_that_always_agrees_is_clean():
    values = torch.ones(1, 50)
    assert CleanMixture.fit(values, values).clean_proba(values).min() > 0.99


def test_only_rows_that_the_trusted_view_can_judge_are_doubted(tiny):
    arguments = tiny.unit, tiny.proba, tiny.present
    clean = Identifier.fit(*arguments, tiny.present, trusted=1).clean_proba(*arguments)
    assert torch.equal(clean[1], tiny.present[1])
    assert clean[:, 2].tolist() == [1, 0, 1]
    assert clean[0, 1] == clean[2, 4] == 0
    assert clean[tiny.present > 0].min() < 0.5
