"""Evidence across views: from agreement to odds, and from the odds to each row's soundness."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.optimize import isotonic_regression
from torch import Tensor

from viewmend.data.stored import stored
from viewmend.prepare.algebra import tensor

_EDGES = np.array([0, 0.12, 0.24, 0.36, 0.48, 0.6, 0.7, 0.8, 0.88, 0.94, 0.98, 0.995, 1])
_WIDTHS, _MIDDLES = np.diff(_EDGES), (_EDGES[1:] + _EDGES[:-1]) / 2
_FEWEST_PAIRS = 15
_NATURAL = 0.02  # of sound samples, whose views disagree all the same
_BENEFIT = 1.6  # two rows that look sound are each taken at their word: their conflict counts against both


@stored("evidence", 1, "knots odds mismatched")
@dataclass
class Evidence:
    """For each pair of views, the log odds by which an agreement says that two rows belong together.

    Attributes:
        knots: (V, V, K) agreements at fixed quantiles of mismatched rows.
        odds: (V, V, K) the log odds at those knots.
        mismatched: (V, V) the share of sound-looking pairs that do not belong together.
    """

    knots: Tensor
    odds: Tensor
    mismatched: Tensor

    @classmethod
    def fit(cls, matched: Tensor, weight: Tensor, shuffled: Tensor) -> Self:
        """Compare the agreements of `matched` rows (n, V, V), under `weight`, with those of `shuffled` ones.

        Mismatched rows spread evenly over the quantiles of shuffled ones, and sound rows thin out toward
        the low end. So the level that the low end settles on is the mismatched share.
        """
        edges, knots = (np.quantile(shuffled.cpu().numpy(), q, axis=0) for q in (_EDGES[1:-1], _MIDDLES))
        values, weights = matched.cpu().numpy(), weight.cpu().numpy()
        odds, mismatched = np.zeros_like(knots), np.zeros_like(knots[0])
        for u, v in zip(*np.triu_indices(len(mismatched), 1), strict=True):
            n = weights[:, u, v].sum()
            if n < _FEWEST_PAIRS or edges[-1, u, v] - edges[0, u, v] < 1e-4:
                continue
            counts = np.bincount(
                np.searchsorted(edges[:, u, v], values[:, u, v]), weights[:, u, v], len(_WIDTHS)
            )
            ratio = (counts / _WIDTHS + 2) / (n + 2)
            # The top bins are so narrow that one or two rows fill them by chance.
            ratio = np.minimum(ratio, np.maximum((counts + 3) / (n * _WIDTHS + 3), 1))
            share = _floor(ratio)
            ratio = isotonic_regression(ratio, weights=_WIDTHS).x
            odds[:, u, v] = odds[:, v, u] = np.log(np.maximum(ratio - share, 0.1 * ratio) / (1 - share))
            mismatched[u, v] = mismatched[v, u] = share
        arrays = (knots.transpose(1, 2, 0), odds.transpose(1, 2, 0), mismatched)
        return cls(*(tensor(np.ascontiguousarray(array), matched.device) for array in arrays))

    def __call__(self, agreement: Tensor) -> Tensor:
        """(n, V, V) log odds. A slight slope keeps the order where the table is flat."""
        values = agreement.permute(1, 2, 0).contiguous()
        high = torch.searchsorted(self.knots, values).clamp(1, len(_MIDDLES) - 1)
        left, right = self.knots.gather(2, high - 1), self.knots.gather(2, high)
        between = ((values - left) / (right - left).clamp_min(1e-4)).clamp(0, 1)
        odds = torch.lerp(self.odds.gather(2, high - 1), self.odds.gather(2, high), between)
        return (odds + 0.3 * values * self.related[..., None]).permute(2, 0, 1)

    @property
    def related(self) -> Tensor:
        """(V, V) whether matched rows clearly agree more than mismatched ones."""
        return self.odds[..., -1] - self.odds[..., 0] > 1

    @property
    def swapped(self) -> Tensor:
        """(V,) each view's share of swapped rows: what its best partner cannot match."""
        return (
            self.mismatched.masked_fill(~self.related, torch.inf).amin(1).nan_to_num(posinf=0).clamp_max(0.35)
        )


def _floor(ratio: np.ndarray) -> float:
    """The flat floor under the density ratio. None is claimed where it slopes or is most of the density."""
    low, middle = ratio[:3].mean(), ratio[3:5].mean()
    level = 0.6 * low + 0.4 * middle
    flat, shallow = np.clip([(low / middle - 0.35) / 0.2, (0.55 - level) / 0.15], 0, 1)
    return float(max(0.9 * min(level, 1.3 * low) - _NATURAL, 0) * flat * shallow * (1 - 0.9 * level))


def pairs(weight: Tensor) -> Tensor:
    """(n, V) -> (n, V, V) products for every two different views."""
    return weight[:, :, None] * weight[:, None] * (1 - torch.eye(weight.shape[1], device=weight.device))


def hear(prior: Tensor, odds: Tensor, heard: Tensor) -> Tensor:
    """Each row's log odds of being sound, once the sample's other rows are heard.

    A witness counts as far as it is sound itself, going by its look and by the remaining views.

    Args:
        prior: (n, V) log odds from each row's look.
        odds: (n, V, V) from `Evidence`.
        heard: (n, V) 1 where a row can be compared with others.
    """
    both, ratio = pairs(heard), odds.exp()
    witness = prior[:, None, :].expand_as(odds)
    for _ in range(3 if prior.shape[1] > 2 else 1):
        trust = (_BENEFIT * witness.sigmoid()).clamp_max(1) * both
        # Witnesses resemble each other, so that they say less together than their sum.
        messages = (trust * ratio + (1 - trust)).log() / trust.sum(2, keepdim=True).clamp_min(1).sqrt()
        belief = prior + messages.sum(2)
        witness = (belief[:, :, None] - messages).mT
    return belief
