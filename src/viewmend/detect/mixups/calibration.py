"""From a pair of rows' statistics to the likelihood ratio that they belong together."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit
from torch import Tensor

from viewmend.data.stored import stored
from viewmend.detect.mixups import settings

_BINS = 24
_SHARES = np.linspace(0, 1, 41)[:, None, None]  # of the samples in the tail
_SLOPES = np.geomspace(0.1, 200, 40)[:, None]


@stored("calibration", 1, "slopes intercept knots tail share power")
@dataclass
class Calibration:
    """The log likelihood ratio is linear in the statistics, but never under what the sound tail allows.

    Attributes:
        slopes, intercept: The linear score.
        knots, tail: At rising scores, the least log ratio.
        share: The smallest share of mismatched pairs that the data demands.
        power: The share of shuffled pairs that fit worse than nine in ten of the sound pairs.
    """

    slopes: list[float]
    intercept: float
    knots: Tensor
    tail: Tensor
    share: float
    power: float

    @classmethod
    def fit(cls, matched: Tensor, weight: Tensor, shuffled: Tensor) -> Self:
        """From the statistics (n, k) of samples' own rows, under `weight`, and (m, k) of shuffled rows."""
        own, weights, null = (values.double().cpu().numpy() for values in (matched, weight, shuffled))
        slopes, intercept = _logistic(own, weights, null)
        scores, null = own @ slopes + intercept, np.sort(null @ slopes + intercept)
        # Equal scores, as of categories, share their range of quantiles evenly.
        low, high = (np.searchsorted(null, scores, side) for side in ("left", "right"))
        quantiles = (low + np.random.default_rng(0).random(len(low)) * (high - low)) / len(null)
        share, middles, density = smallest_share(quantiles, weights)
        order = quantiles.argsort()
        sound = (np.cumsum(weights[order]) / weights.sum() - share * quantiles[order]) / (1 - share)
        power = float(quantiles[order[np.argmax(sound >= 0.1)]])
        claimed = share * min(power / settings.LOOSE, 1) ** settings.RAMP
        tail = np.log((density + share - claimed) / (1 - claimed) + settings.NATURAL)
        knots = np.quantile(null, middles)
        knots[-1] = max(knots[-1], np.median(scores[(quantiles >= middles[-1]-middles[0])&(quantiles <= middles[-1]+middles[0]+1e-9)].tolist() or [-np.inf]))
        tail[-1] = max(tail[-1], knots[-1])
        knots = matched.new_tensor(knots)
        return cls(slopes.tolist(), intercept, knots, matched.new_tensor(tail), claimed, power)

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
    offset = np.log(weights.sum() / len(null))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        score = design @ parameters[:-1]
        ratio = np.logaddexp(score, parameters[-1])
        logit, sound = ratio + offset, np.exp(score - ratio)
        residual = counts * (expit(logit) - is_own)
        value = counts @ (np.logaddexp(0, logit) - is_own * logit)
        gradient = np.r_[(residual * sound) @ design, residual @ (1 - sound)]
        # Where the two part fully, the slopes would grow without end.
        penalty = np.r_[parameters[:-2], 0, 0] / _SLOPE_SPREAD**2
        return value + penalty @ parameters / 2, gradient + penalty

    k = own.shape[1]
    bounds = [(0, None)] * k + [(None, None), (np.log(settings.NATURAL), 0)]
    found = minimize(loss, [2] * k + [1, -3], jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-5).x
    slopes = found[:k] / spread
    return slopes, float(found[k] - centre @ slopes)


_SLOPE_SPREAD = 20


def smallest_share(quantiles: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The share of mismatched pairs, and the sound pairs' density at some quantiles: (share, where, density).

    `quantiles` place each sample's score among those of shuffled rows. Mismatched pairs spread evenly over
    them, and sound pairs thin out exponentially toward 0. Of all such mixtures that fit the low end about as
    well as the best one, this is the one with the fewest mismatched pairs.
    """
    order, total = quantiles.argsort(), weights.sum()
    even = 2 * weights[quantiles < 0.5].sum() / total
    sound = np.cumsum(weights[order]) / total - even * quantiles[order]
    enough = np.flatnonzero((sound >= max(settings.TAIL, min(settings.TAIL_SAMPLES / total, 0.5))) & (quantiles[order] > 0.5))
    end = quantiles[order[enough[0]]] if len(enough) else 1.0
    counts, edges = np.histogram(quantiles, _BINS, (0, end), weights=weights)
    rising = np.diff((edges / end) ** (1 + _SLOPES))
    rising = (1 - _SHARES) * rising / rising.sum(1, keepdims=True)
    # The lowest bin is left out: rows that fit worse than strangers do are outliers, and say nothing of the share.
    chances = (_SHARES / _BINS + rising)[..., 1:]
    fit = np.log(chances / chances.sum(2, keepdims=True) + 1e-300) @ counts[1:]
    mass = counts[1:].sum() / chances.sum(2, keepdims=True) / total / end
    shares = (mass * _SHARES)[..., 0]
    if settings.SHARE_Z:
        least = np.argmax(fit.max(1) >= fit.max() - settings.SHARE_Z**2 / 2)
        post = np.zeros_like(fit);post[least, fit[least].argmax()] = 1
    else:
        post = np.exp(fit - fit.max() - shares*settings.PR) / (shares + settings.LEAST_SHARE)
        post /= post.sum()
    density = np.tensordot(post, mass * _BINS * rising)
    return min(float((post * shares).sum()), 1 - settings.TAIL), (edges[1:] + edges[:-1]) / 2, density
