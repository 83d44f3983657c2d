"""Two rows of one sample agree when they resemble the same anchors, and point to the same cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.stored import stored
from viewmend.prepare.neighbours import ANCHORS

_CAP_ROWS = 128
_SOFTNESS = 0.3
_PREDICTED = 0.25  # the predictions' weight beside the anchors'
_BLOCK_CELLS = 2**19  # similarities held at once, few enough to stay in the cache


@stored("predictions", 1, "slope intercept mean scale")
@dataclass
class Predictions:
    """Once there are clusters, two rows also agree when they point to the same one: AIRMVC's Eq. 5.

    Attributes:
        slope, intercept: (V, d, k) and (V, 1, k), each view's linear vote.
        mean, scale: (V, 1, k) and (V, 1, 1) standardise the probabilities.
    """

    slope: Tensor
    intercept: Tensor
    mean: Tensor
    scale: Tensor

    @classmethod
    def fit(cls, slope: Tensor, intercept: Tensor, features: Tensor, reliability: Tensor) -> Self:
        """`features` is (V, n, d) and `reliability` (n, V)."""
        proba = (_SOFTNESS * torch.baddbmm(intercept, features, slope)).softmax(2)
        weight = (reliability / reliability.sum(0).clamp_min(1e-6)).T[:, None]
        mean = weight @ proba
        variance = weight @ (proba - mean).square().sum(2, keepdim=True)
        return cls(_SOFTNESS * slope, _SOFTNESS * intercept, mean, (_PREDICTED / (variance + 0.02)).sqrt())

    def __call__(self, features: Tensor) -> Tensor:
        """(n, V, V) what is added to the anchors' agreement."""
        votes = (torch.baddbmm(self.intercept, features, self.slope).softmax(2) - self.mean) * self.scale
        return votes.transpose(0, 1) @ votes.permute(1, 2, 0)


@stored("anchors", 1, "centre stretch points sound cap")
@dataclass
class Anchors:
    """A bounded bank of reduced samples.

    Attributes:
        centre, stretch: (V, 1, d). Features are centred and half whitened before they are compared.
        points: (V, m, d) the anchors in that space, at unit length.
        sound: (V, m) 1 where an anchor's row is trusted.
        cap: (V, 1, 1) the usual cosine of an anchor with its second nearest.
    """

    centre: Tensor
    stretch: Tensor
    points: Tensor
    sound: Tensor
    cap: Tensor

    @classmethod
    def fit(cls, features: Tensor, trusted: Tensor) -> Self:
        """Keep the samples of (V, n, d) that have the most rows `trusted` (n, V); among equals, the first."""
        weight = trusted.T[..., None] / trusted.sum(0).clamp_min(1)[:, None, None]
        centre = (features * weight).sum(1, keepdim=True)
        spread = ((features - centre).square() * weight).sum(1, keepdim=True).sqrt()
        stretch = (spread + 0.1 * spread.amax(2, keepdim=True) + 1e-6).rsqrt()
        chosen = trusted.sum(1).argsort(descending=True, stable=True)[:ANCHORS]
        anchors = cls(centre, stretch, features[:, chosen], trusted[chosen].T.contiguous(), weight[:, :1])
        anchors.points = anchors.place(anchors.points)
        keys = anchors.points * anchors.sound[..., None]
        second = (keys[:, :_CAP_ROWS] @ keys.mT).topk(min(3, len(chosen))).values[..., -1]
        anchors.cap = second.where(second > 0, torch.nan).nanmedian(1).values.nan_to_num(1)[:, None, None]
        return anchors

    @cached_property
    def _keys(self) -> Tensor:
        return (self.points * self.sound[..., None]).mT.contiguous()

    @cached_property
    def _sorted(self) -> tuple[Tensor, Tensor]:
        return self.points.sum((0, 2)).sort()

    def place(self, features: Tensor) -> Tensor:
        """Features in the anchors' space; a zero row stays zero."""
        says_something = torch.linalg.vector_norm(features, dim=-1, keepdim=True) > 0
        return normalize((features - self.centre) * self.stretch, dim=-1, eps=1e-5) * says_something

    def compare(self, points: Tensor, itself: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """How well each sample's rows agree (n, V, V), and the log density (n, V) of anchors around each.

        A row's profile is its positive cosine with each anchor, cubed, and capped so that a duplicate
        cannot outweigh all the others. Agreement is the correlation of two profiles over the anchors that
        are sound in both views. An anchor that is the sample itself is left out, so that the rows of the
        fit are judged as new ones are.

        Args:
            points: (V, n, d) from `place`.
            itself: (V, n) the anchor to leave out of each profile, or -1; by default, found by `find`.
        """
        n_views, n_anchors = self.sound.shape
        itself = self.find(points).expand(n_views, -1) if itself is None else itself
        size = max(16, _BLOCK_CELLS // (n_views * n_anchors))
        sums, squares, products = [], [], []
        for block, skip in zip(points.split(size, 1), itself.split(size, 1), strict=True):
            profile = (block @ self._keys).relu_().clamp_max_(self.cap).pow_(3)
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
        keys, order = self._sorted
        near = torch.searchsorted(keys, points.sum((0, 2)))[:, None] + torch.arange(-1, 1, device=keys.device)
        near = order[near.clamp(0, len(keys) - 1)]
        gaps = (self.points[:, near, :4] - points[:, :, None, :4]).abs().amax((0, 3))
        gap, closer = gaps.min(1)
        return torch.where(gap < 1e-4, near.gather(1, closer[:, None])[:, 0], -1)
