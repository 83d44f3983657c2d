"""Evidence across views: two rows of one sample agree when they resemble the same anchors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.optimize import isotonic_regression
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.stored import stored
from viewmend.features.algebra import tensor
from viewmend.noise.neighbours import ANCHORS

_BLOCK_CELLS = 2**19  # similarities held at once, few enough to stay in the cache
_EDGES = np.array([0, 0.12, 0.24, 0.36, 0.48, 0.6, 0.7, 0.8, 0.88, 0.94, 0.98, 0.995, 1])
_WIDTHS, _MIDDLES = np.diff(_EDGES), (_EDGES[1:] + _EDGES[:-1]) / 2
_FEWEST_PAIRS = 15
_NATURAL = 0.02  # of sound samples, whose views disagree all the same


@stored
@dataclass
class Anchors:
    """A bounded bank of reduced samples.

    Attributes:
        centre, stretch: (V, 1, d). Features are centred and half whitened before they are compared.
        points: (V, m, d) the anchors in that space, at unit length.
        sound: (V, m) 1 where an anchor's row is trusted.
    """

    centre: Tensor
    stretch: Tensor
    points: Tensor
    sound: Tensor

    @classmethod
    def fit(cls, features: Tensor, trusted: Tensor) -> Self:
        """Keep the samples of (V, n, d) that have the most rows `trusted` (n, V); among equals, the first."""
        weight = trusted.T[..., None] / trusted.sum(0).clamp_min(1)[:, None, None]
        centre = (features * weight).sum(1, keepdim=True)
        spread = ((features - centre).square() * weight).sum(1, keepdim=True).sqrt()
        stretch = (spread + 0.1 * spread.amax(2, keepdim=True) + 1e-6).rsqrt()
        chosen = trusted.sum(1).argsort(descending=True, stable=True)[:ANCHORS]
        anchors = cls(centre, stretch, features[:, chosen], trusted[chosen].T.contiguous())
        anchors.points = anchors.place(anchors.points)
        return anchors

    def place(self, features: Tensor) -> Tensor:
        """Features in the anchors' space; a zero row stays zero."""
        says_something = torch.linalg.vector_norm(features, dim=-1, keepdim=True) > 0
        return normalize((features - self.centre) * self.stretch, dim=-1, eps=1e-5) * says_something

    def compare(self, points: Tensor, itself: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """How well each sample's rows agree (n, V, V), and the log density (n, V) of anchors around each.

        A row's profile is its positive cosine with each anchor, cubed. Agreement is the correlation of
        two profiles over the anchors that are sound in both views. An anchor that is the sample itself
        is left out, so that the rows of the fit are judged as new ones are.

        Args:
            points: (V, n, d) from `place`.
            itself: (V, n) the anchor to leave out of each profile, or -1; by default, found by `find`.
        """
        n_views, n_anchors = self.sound.shape
        itself = self.find(points).expand(n_views, -1) if itself is None else itself
        keys = (self.points * self.sound[..., None]).mT.contiguous()
        size = max(16, _BLOCK_CELLS // (n_views * n_anchors))
        sums, squares, products = [], [], []
        for block, skip in zip(points.split(size, 1), itself.split(size, 1), strict=True):
            profile = (block @ keys).relu_().pow_(3)
            own = skip.clamp_min(0)[..., None]
            profile.scatter_(2, own, profile.gather(2, own) * (skip < 0)[..., None])
            sums.append(profile @ self.sound.T)
            products.append(profile.transpose(0, 1) @ profile.permute(1, 2, 0))
            squares.append(profile.square_() @ self.sound.T)
        count = (self.sound @ self.sound.T).clamp_min(1)
        mean, square = (torch.cat(parts, 1).transpose(0, 1) / count for parts in (sums, squares))
        variance = (square - mean.square()).clamp_min(1e-12)
        agreement = (torch.cat(products) / count - mean * mean.mT) / (variance * variance.mT).sqrt()
        return agreement.clamp(-1, 1), (square.diagonal(dim1=1, dim2=2) + 1e-7).log() / 3

    def find(self, points: Tensor) -> Tensor:
        """(n,) the anchor that is this very sample, or -1. Sorting on one sum makes it a binary search."""
        keys, order = self.points.sum((0, 2)).sort()
        near = torch.searchsorted(keys, points.sum((0, 2)))[:, None] + torch.arange(-1, 1, device=keys.device)
        near = order[near.clamp(0, len(keys) - 1)]
        gaps = (self.points[:, near, :4] - points[:, :, None, :4]).abs().amax((0, 3))
        gap, closer = gaps.min(1)
        return torch.where(gap < 1e-4, near.gather(1, closer[:, None])[:, 0], -1)


@stored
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
            counts = np.bincount(np.searchsorted(edges[:, u, v], values[:, u, v]), weights[:, u, v], len(_WIDTHS))
            ratio = (counts / _WIDTHS + 2) / (n + 2)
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
        return self.mismatched.masked_fill(~self.related, torch.inf).amin(1).nan_to_num(posinf=0)


def _floor(ratio: np.ndarray) -> float:
    """The flat floor under the density ratio. None is claimed where it slopes or is most of the density."""
    low, middle = ratio[:3].mean(), ratio[3:5].mean()
    level = 0.6 * low + 0.4 * middle
    flat, shallow = np.clip([(low / middle - 0.35) / 0.2, (0.55 - level) / 0.15], 0, 1)
    return float(max(0.9 * min(level, 1.3 * low) - _NATURAL, 0) * flat * shallow * (1 - 0.5 * level))


def pairs(weight: Tensor) -> Tensor:
    """(n, V) -> (n, V, V) products for every two different views."""
    return weight[:, :, None] * weight[:, None] * (1 - torch.eye(weight.shape[1], device=weight.device))


def hear(prior: Tensor, odds: Tensor, heard: Tensor, benefit: float = 1.0) -> Tensor:
    """Each row's log odds of being sound, once the sample's other rows are heard.

    A witness counts as far as it is sound itself, going by its look and by the remaining views.

    Args:
        prior: (n, V) log odds from each row's look.
        odds: (n, V, V) from `Evidence`.
        heard: (n, V) 1 where a row can be compared with others.
        benefit: A factor on each witness's soundness. Above 1, two rows that both look sound are each
            taken at their word, so that their conflict counts against both.
    """
    both, ratio = pairs(heard), odds.exp()
    witness = prior[:, None, :].expand_as(odds)
    for _ in range(3 if prior.shape[1] > 2 else 1):
        trust = (benefit * witness.sigmoid()).clamp_max(1) * both
        # Witnesses resemble each other, so that they say less together than their sum.
        messages = (trust * ratio + (1 - trust)).log() / trust.sum(2, keepdim=True).clamp_min(1).sqrt()
        belief = prior + messages.sum(2)
        witness = (belief[:, :, None] - messages).mT
    return belief
