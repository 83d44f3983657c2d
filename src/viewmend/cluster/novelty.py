"""How far a sample's rows lie from every cluster."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from viewmend.data.stored import stored
from viewmend.prepare.algebra import principal_axes

_USUAL = 0.99  # of the fitted samples, at least, are not new
_LEAST = 3.0  # standard deviations beyond the usual distance that a new sample must lie


@stored("novelty", 1, "means whitening usual spread limit sharpness")
@dataclass
class Novelty:
    """Each row's Mahalanobis distance from the cluster that it points to, pooled over a sample's rows.

    Attributes:
        means, whitening: (V, k, d) and (V, d, d), each view's clusters and their shared, shrunk covariance.
        usual, spread: (V, k) and (V, 1), the log distance of held-out rows and its standard deviation.
        limit: The pooled, standardised distance at which novelty is 0.5.
    """

    means: Tensor
    whitening: Tensor
    usual: Tensor
    spread: Tensor
    limit: float
    sharpness: float = 3.0

    @classmethod
    def fit(
        cls, features: Tensor, weight: Tensor, labels: Tensor, pointed: Tensor, k: int, seed: int
    ) -> Self:
        """From (V, n, d) features, (V, n) weights, the samples' clusters and those of their (V, n) rows."""
        members = one_hot(labels, k) * weight[..., None]
        # A row lies closer to clusters that were fitted on it, so each half is measured against the other.
        half = (torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed)) % 2).to(
            labels.device
        )
        first, second = (
            _log_distances(features, pointed, *_gaussians(features, members * (half == h)[:, None], labels))
            for h in (0, 1)
        )
        distances = first.where(half == 1, second)

        total = weight.sum(1, keepdim=True).clamp_min(1e-6)
        mean = (distances * weight).sum(1, keepdim=True) / total
        pointing = one_hot(pointed, k) * weight[..., None]
        # A wide cluster is allowed its width; a tight one gets no less room than the others.
        usual = mean + (((distances - mean)[:, None] @ pointing)[:, 0] / (pointing.sum(1) + 1)).relu()
        excess = distances - usual.gather(1, pointed)
        spread = ((excess.square() * weight).sum(1, keepdim=True) / total).sqrt().clamp_min(0.1)
        limit = max(_LEAST, float(_pooled(excess / spread, weight).quantile(_USUAL)))
        return cls(*_gaussians(features, members, labels), usual, spread, limit)

    def __call__(self, features: Tensor, weight: Tensor, pointed: Tensor) -> Tensor:
        """(n,) from 0 to 1."""
        excess = _log_distances(features, pointed, self.means, self.whitening) - self.usual.gather(1, pointed)
        return (self.sharpness * (_pooled(excess / self.spread, weight) - self.limit)).sigmoid()


def _gaussians(features: Tensor, members: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    means = members.mT @ features / members.sum(1).clamp_min(1e-6)[..., None]
    rest, weight = features - means[:, labels], members.sum(2, keepdim=True)
    within = (rest * weight).mT @ rest / weight.sum(1, keepdim=True).clamp_min(1e-6)
    variances, axes = principal_axes(within)
    ridge = variances.sum(1, keepdim=True) / (variances > 1e-8).sum(1, keepdim=True).clamp_min(1) + 1e-4
    return means, (axes * (variances + ridge).rsqrt()[:, None]).float()


def _log_distances(features: Tensor, pointed: Tensor, means: Tensor, whitening: Tensor) -> Tensor:
    views = torch.arange(len(features), device=features.device)[:, None]
    return torch.linalg.vector_norm((features - means[views, pointed]) @ whitening, dim=2).square().log1p()


def _pooled(scores: Tensor, weight: Tensor) -> Tensor:
    return (scores * weight).sum(0) / weight.square().sum(0).clamp_min(1e-20).sqrt()
