"""The share of mismatched pairs, from where samples' scores fall among those of shuffled rows."""

from typing import NamedTuple

import numpy as np

from viewmend.detect.mixups import settings

_EDGES = 1 - np.linspace(1, 0, 33) ** 2  # finer toward the top, where the sound pairs set in
_EVEN = np.linspace(0, 1, 41)[:, None, None]  # the mismatched part of the low end
_EXPONENTS = 1 + np.geomspace(0.1, 5000, 48)[:, None]


class LowEnd(NamedTuple):
    """The worst-fitting samples, as a mixture of mismatched pairs and sound ones.

    Attributes:
        share: Of mismatched pairs among all.
        power: The share of shuffled pairs that fit worse than all but the TAIL of the sound ones.
        edges, density: Bins of quantiles, and in each the density of the other pairs.
    """

    share: float
    power: float
    edges: np.ndarray
    density: np.ndarray


def fit_low_end(quantiles: np.ndarray, weights: np.ndarray, natural: float = 0.0) -> LowEnd:
    """Mismatched pairs spread evenly over the `quantiles`, and sound ones thin out toward 0 as a power law.

    The result is the mean over all such mixtures, by how well each fits, under a prior for small shares. So a
    share is claimed only as far as the data demands it, and it does not jump when one sample moves.
    A `natural` share of the samples is known to look mismatched though it is sound.
    """
    order, total = quantiles.argsort(), weights.sum()
    quantiles, weights = quantiles[order], weights[order]
    below = np.cumsum(weights) / total
    beyond_even = below - 2 * weights[quantiles < 0.5].sum() / total * quantiles
    enough = (beyond_even >= np.clip(settings.TAIL_SAMPLES / total, settings.TAIL, 0.5)) & (quantiles > 0.5)
    end = quantiles[enough.argmax()] if enough.any() else 1.0
    counts, edges = np.histogram(quantiles, end * _EDGES, weights=weights)

    rising = (1 - _EVEN) * np.diff(_EDGES**_EXPONENTS)
    # The lowest bin is left out: a row that fits worse than strangers do is an outlier, and no mix-up.
    chances = (_EVEN * np.diff(_EDGES) + rising)[..., 1:]
    seen = chances.sum(2, keepdims=True)
    mass = counts[1:].sum() / seen / total / end
    shares = (mass * _EVEN)[..., 0]
    fit = np.log(chances / seen + 1e-300) @ counts[1:] - shares / settings.LARGE_SHARE
    posterior = np.exp(fit - fit.max()) / (shares + settings.LEAST_SHARE)
    posterior /= posterior.sum()
    share = min(float((posterior * shares).sum()), 1 - settings.TAIL)
    power = float(quantiles[np.argmax(below - share * quantiles >= settings.TAIL * (1 - share))])
    density = np.tensordot(posterior, mass * rising) / np.diff(_EDGES)
    # Under a loose tie, sound pairs that say nothing spread evenly too, and cannot be told from mix-ups.
    claimed = max(share - float(natural), 0) * float(
        np.interp(power, [settings.LOOSE, settings.FIRM], [0, 1])
    )
    return LowEnd(claimed, power, edges, density + share - claimed)
