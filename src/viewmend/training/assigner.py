"""What a fitted ViewMend says about a sample's place among the clusters."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from viewmend.cluster.discriminant import discriminant
from viewmend.cluster.novelty import Novelty
from viewmend.cluster.partition import Groups
from viewmend.data.stored import stored
from viewmend.prepare.tensors import filled, principal_axes, product
from viewmend.training.networks.reliable import Voter, pool, voices

_AXES = 8  # of the embedding within a cluster; few views have more that they share


class Assignment(NamedTuple):
    """The fields of `Assessment` that concern clusters; `view_cluster` is (n, V)."""

    proba: Tensor
    embedding: Tensor
    view_cluster: Tensor
    levels: Tensor
    novelty: Tensor


@stored("assigner", 1, "voter weights centres evening novelty sizes slope intercept")
@dataclass
class Assigner:
    """The rows of a sample vote on its cluster, at each level.

    Attributes:
        weights: (V,) the views' weights.
        centres: (V, k, e) each view's mean encoding of each cluster.
        evening: (V, e, e) gives each view's differences from those the same covariance.
        sizes: The other levels' numbers of clusters, rising.
        slope, intercept: Those levels' linear discriminants on features and encodings, side by side.
    """

    voter: Voter
    weights: Tensor
    centres: Tensor
    evening: Tensor
    novelty: Novelty
    sizes: list[int]
    slope: Tensor
    intercept: Tensor

    @classmethod
    @torch.no_grad()
    def fit(cls, voter: Voter, features: Tensor, reliability: Tensor, groups: Groups, seed: int) -> Self:
        """From (V, n, d) features and their (n, V) reliability."""
        k, weights, trust = groups.n_clusters, groups.weights.to(features.device), reliability.T
        shared, logits = voter(features)
        voice = voices(trust, weights)
        labels = pool(logits, voice).argmax(1)
        members = one_hot(labels, k) * trust[..., None]
        centres = members.mT @ shared / members.sum(1).clamp_min(1e-6)[..., None]
        evening = _evening(shared - one_hot(labels, k).float() @ centres, trust, weights)
        novelty = Novelty.fit(features, voice * (trust >= 0.5), labels, logits.argmax(2), k, seed)

        both = torch.cat([features, shared], 2)
        slope, intercept = both.new_zeros(len(both), both.shape[2], 0), both.new_zeros(len(both), 1, 0)
        for size, level in groups.levels.items():
            more = discriminant(both, trust, one_hot(torch.as_tensor(level), size).to(both))
            slope, intercept = torch.cat([slope, more[0]], 2), torch.cat([intercept, more[1]], 2)
        return cls(voter, weights, centres, evening, novelty, list(groups.levels), slope, intercept)

    def __call__(self, features: Tensor, clean: Tensor) -> Assignment:
        """From (V, n, d) features and the (n, V) probability that each row is sound."""
        there = filled(features)
        # An empty row says nothing, and yet must vote where it is all that a sample has.
        voice = voices(clean.T * (there + 1e-8), self.weights)
        shared, logits = self.voter(features)
        proba, pointed = pool(logits, voice).softmax(1), logits.argmax(2)

        heard = torch.cat([features, shared], 2).mul_(voice[..., None])
        others = torch.addbmm(voice.T @ self.intercept[:, 0], heard, self.slope)
        levels = [part.argmax(1) for part in others.split(self.sizes, 1)] if self.sizes else []
        levels.insert(sum(size < proba.shape[1] for size in self.sizes), proba.argmax(1))
        novelty = self.novelty(features, voice * there, pointed)
        return Assignment(
            proba, self._embed(shared, voice, proba), pointed.T, torch.stack(levels, 1), novelty
        )

    def _embed(self, shared: Tensor, voice: Tensor, proba: Tensor) -> Tensor:
        """The cluster's centre, plus how the rows differ from their own views' centres.

        A plain mean of the encodings would move, and scatter more widely, with each view that is lacking.
        """
        centre = proba @ (self.weights[:, None, None] * self.centres).sum(0)
        voice = voice * (self.weights.norm() / voice.square().sum(0).clamp_min(1e-20).sqrt())
        return centre + ((shared - proba @ self.centres) * voice[..., None] @ self.evening).sum(0)


def _evening(rest: Tensor, trust: Tensor, weights: Tensor) -> Tensor:
    """(V, e, e) maps each view's (V, n, e) rows to the views' mean covariance, along its leading axes.

    Each view scatters in directions of its own, which would show who has that view.
    """
    scatter = product((rest * trust[..., None]).mT, rest) / trust.sum(1).clamp_min(1e-6)[:, None, None]
    common, axes = (part[..., :_AXES] for part in principal_axes((weights[:, None, None] * scatter).sum(0)))
    own, turn = principal_axes(axes.T @ scatter.double() @ axes)
    whitening = turn * (own + 0.01 * common.mean() + 1e-12).rsqrt()[:, None] @ turn.mT
    return (axes @ whitening * common.sqrt() @ axes.T).float()
