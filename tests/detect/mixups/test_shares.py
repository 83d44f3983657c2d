import numpy as np
import pytest
import torch

from viewmend.detect.mixups.calibration import Calibration
from viewmend.detect.mixups.shares import fit_low_end


def low_end(share, exponent, n=4000):
    rng = np.random.default_rng(0)
    quantiles = rng.random(n) ** np.where(np.arange(n) < share * n, 1, 1 / exponent)
    return fit_low_end(quantiles, np.ones(n))


@pytest.mark.parametrize("share", [0, 0.05, 0.3])
def test_the_share_of_evenly_spread_pairs_is_found(share):
    assert low_end(share, 30).share == pytest.approx(share, rel=0.15, abs=0.003)


@pytest.mark.parametrize("exponent", [1.2, 1.5, 3])
def test_a_loose_tie_is_not_taken_for_mix_ups(exponent):
    found = low_end(0, exponent)
    assert found.share < 0.01
    assert found.power == pytest.approx(0.1 ** (1 / exponent), abs=0.03)


def test_pairs_that_say_nothing_are_not_claimed_under_a_loose_tie():
    assert low_end(0.5, 1.5).share == 0


def test_outliers_that_fit_worse_than_strangers_are_no_share():
    quantiles = np.r_[np.zeros(80), np.random.default_rng(0).random(2000) ** (1 / 12)]
    assert fit_low_end(quantiles, np.ones(len(quantiles))).share < 0.003


@pytest.mark.parametrize(("last", "share"), [(0, 0.1), (1, 0)])
def test_blind_samples_lessen_the_share_only_if_their_statistic_counts(last, share):
    rng = np.random.default_rng(0)
    matched, shuffled = torch.tensor(rng.normal(size=(2, 2000, 2)))
    matched[200:, last] += 5
    assert Calibration.fit(matched, torch.ones(2000), shuffled, 0.3).share == pytest.approx(share, abs=0.02)


def test_the_ratio_is_calibrated_in_spite_of_mismatched_pairs():
    rng = np.random.default_rng(0)
    matched = rng.normal(size=(4000, 1)) + 3 * (np.arange(4000) >= 400)[:, None]
    shuffled = torch.tensor(rng.normal(size=(4000, 1)))
    calibration = Calibration.fit(torch.tensor(matched), torch.ones(4000), shuffled)
    at = torch.tensor([1.0, 2.0, 3.0], dtype=torch.float64)
    assert calibration([at]).tolist() == pytest.approx((3 * at - 4.5).tolist(), abs=0.6)
    assert calibration.share == pytest.approx(0.1, abs=0.02)
    assert (calibration([torch.linspace(-5, 8, 200, dtype=torch.float64)]).diff() >= 0).all()
