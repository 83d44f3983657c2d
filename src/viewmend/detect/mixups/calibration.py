"""From a pair of rows' statistics to the likelihood ratio that they belong together."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from viewmend.data.stored import stored
from viewmend.detect.mixups import settings
from viewmend.detect.mixups.shares import fit_low_end

_HIGHEST = 500  # a score whose exponential is still finite
_SLOPE_SPREAD = 20  # a weak prior on the standardised slopes


@stored("calibration", 1, "slopes intercept knots tail share power")
@dataclass
class Calibration:
    """The log likelihood ratio is linear in the statistics; at the low end it follows the samples' own tail.

    Attributes:
        slopes, intercept: The linear score.
        knots, tail: Rising scores at the low end, and the log ratio at each.
        share, power: As in `LowEnd`.
    """

    slopes: list[float]
    intercept: float
    knots: Tensor
    tail: Tensor
    share: float
    power: float

    @classmethod
    def fit(cls, matched: Tensor, weight: Tensor, shuffled: Tensor, blind: float = 0.0) -> Self:
        """From the statistics (n, k) of samples' own rows, under `weight`, and (m, k) of shuffled rows.

        The last statistic fails on a `blind` share of the sound samples, which matters as far as it counts.
        """
        own, weights, null = (values.double().cpu().numpy() for values in (matched, weight, shuffled))
        slopes, intercept = _logistic(own, weights, null)
        scores, null = own @ slopes + intercept, np.sort(null @ slopes + intercept)
        # Equal scores, as of categories, share their range of quantiles evenly.
        low, high = (np.searchsorted(null, scores, side) for side in ("left", "right"))
        quantiles = (low + np.random.default_rng(0).random(len(low)) * (high - low)) / len(null)
        parts = slopes**2 * own.var(0)
        natural = blind * parts[-1] / (parts.sum() + 1e-12)
        share, power, edges, density = fit_low_end(quantiles, weights, natural)
        knots = np.quantile(null, (edges[1:] + edges[:-1]) / 2)
        tail = np.log(density / (1 - share) + settings.NATURAL)
        # The last bin's samples may lie far beyond every shuffled pair. There the linear score takes over.
        if (last := (quantiles > edges[-2]) & (quantiles <= edges[-1])).any():
            knots[-1] = max(knots[-1], np.median(scores[last]))
        tail[-1] = max(tail[-1], knots[-1])
        return cls(
            slopes.tolist(), intercept, matched.new_tensor(knots), matched.new_tensor(tail), share, power
        )

    def __call__(self, statistics: list[Tensor]) -> Tensor:
        """The log likelihood ratio, in the statistics' shape."""
        score = self.score(statistics)
        right = torch.searchsorted(self.knots, score).clamp_(1, len(self.knots) - 1)
        left = right - 1
        between = (score - self.knots[left]) / (self.knots[right] - self.knots[left]).clamp_min(1e-6)
        tail = self.tail[left].lerp(self.tail[right], between.clamp_(0, 1))
        return torch.where(score > self.knots[-1], torch.maximum(score, tail), tail)

    def score(self, statistics: list[Tensor]) -> Tensor:
        """The linear part alone, which is cheaper and ranks rows alike."""
        score = torch.full_like(statistics[0], self.intercept)
        for slope, statistic in zip(self.slopes, statistics, strict=True):
            score.add_(statistic, alpha=slope)
        return score


def _logistic(own: np.ndarray, weights: np.ndarray, null: np.ndarray) -> tuple[np.ndarray, float]:
    """Tell `own` from `null` by a ratio of floor + exp(score); mismatched pairs make the floor."""
    centre, spread = np.median(own, 0), own.std(0) + null.std(0) + 1e-9
    design = np.c_[(np.r_[own, null] - centre) / spread, np.ones(len(own) + len(null))]
    is_own, counts = np.arange(len(design)) < len(own), np.r_[weights, np.ones(len(null))]
    prior_odds = weights.sum() / len(null)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        height = np.exp(np.minimum(design @ parameters[:-1], _HIGHEST))
        ratio = height + np.exp(parameters[-1])
        odds, sound = ratio * prior_odds, height / ratio
        residual = counts * (odds / (1 + odds) - is_own)
        value = counts @ np.log((1 + odds) / np.where(is_own, odds, 1))
        gradient = np.r_[(residual * sound) @ design, residual @ (1 - sound)]
        # Where the two part fully, the slopes would grow without end.
        penalty = np.r_[parameters[:-2], 0, 0] / _SLOPE_SPREAD**2
        return value + penalty @ parameters / 2, gradient + penalty

    k = own.shape[1]
    bounds = [(0, None)] * k + [(None, None), (np.log(settings.NATURAL), 0)]
    found = minimize(loss, [2] * k + [1, -3], jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-5).x
    slopes = found[:k] / spread
    return slopes, float(found[k] - centre @ slopes)
