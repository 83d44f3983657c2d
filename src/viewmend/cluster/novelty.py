"""How far a sample's rows lie from every cluster."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, one_hot

from viewmend.data.stored import stored
from viewmend.prepare.tensors import principal_axes

_USUAL = 0.995  # of the fitted samples, at least, are not new by either measure
_LEAST = 2.0  # standard deviations beyond the usual that a new sample must lie


@stored("novelty", 1, "means whitening usual spread limit slope")
@dataclass
class Novelty:
    """How far each row is from the cluster that it points to, pooled over a sample's rows.

    There are two measures, and the worse counts. The Mahalanobis distance sees a new class that lies beyond
    the clusters. The angle sees one in a wide view, where what is new is lost and the row falls between them.

    Attributes:
        means, whitening: (V, k, d) and (V, d, d), each view's clusters and their shared, shrunk covariance.
        usual, spread: (2, V, k) and (2, V, 1), each measure's mean on held-out rows and standard deviation.
        limit: (2, 1) the pooled, standardised measures at which novelty is 0.5.
        slope: How much novelty rises with each standard deviation.
    """

    means: Tensor
    whitening: Tensor
    usual: Tensor
    spread: Tensor
    limit: Tensor
    slope: float = 0.4

    @classmethod
    def fit(
        cls, features: Tensor, weight: Tensor, labels: Tensor, pointed: Tensor, k: int, seed: int
    ) -> Self:
        """From (V, n, d) features, (V, n) weights, the samples' clusters and those of their (V, n) rows."""
        members = one_hot(labels, k) * weight[..., None]
        # A row lies closer to clusters that were fitted on it, so each half is measured against the other.
        order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed))
        half = order.to(labels.device) % 2
        first, second = (
            _measures(features, pointed, *_gaussians(features, members * (half == h)[:, None], labels))
            for h in (0, 1)
        )
        held_out = first.where(half == 1, second)

        total = weight.sum(1, keepdim=True).clamp_min(1e-6)
        mean = (held_out * weight).sum(2, keepdim=True) / total
        pointing = one_hot(pointed, k) * weight[..., None]
        # A wide cluster is allowed its width; a tight one gets no less room than the others.
        usual = (
            mean + (torch.einsum("mvn,vnk->mvk", held_out - mean, pointing) / (pointing.sum(1) + 1)).relu()
        )
        excess = held_out - usual.gather(2, pointed.expand(2, -1, -1))
        spread = ((excess.square() * weight).sum(2, keepdim=True) / total).sqrt().clamp_min(0.1)
        fitted = cls(*_gaussians(features, members, labels), usual, spread, spread.new_zeros(2, 1))
        scores = fitted._scores(features, weight, pointed)
        fitted.limit = scores.quantile(_USUAL, 1, keepdim=True).clamp_min(_LEAST)
        return fitted

    def __call__(self, features: Tensor, weight: Tensor, pointed: Tensor) -> Tensor:
        """(n,) from 0 to 1."""
        beyond = (self._scores(features, weight, pointed) - self.limit).amax(0)
        return (0.5 + self.slope * beyond).clamp(0, 1)

    def _scores(self, features: Tensor, weight: Tensor, pointed: Tensor) -> Tensor:
        measures = _measures(features, pointed, self.means, self.whitening)
        excess = (measures - self.usual.gather(2, pointed.expand(2, -1, -1))) / self.spread
        return (excess * weight).sum(1) / weight.square().sum(0).clamp_min(1e-20).sqrt()


def _gaussians(features: Tensor, members: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    means = members.mT @ features / members.sum(1).clamp_min(1e-6)[..., None]
    rest, weight = features - means[:, labels], members.sum(2, keepdim=True)
    within = (rest * weight).mT @ rest / weight.sum(1, keepdim=True).clamp_min(1e-6)
    variances, axes = principal_axes(within)
    ridge = variances.sum(1, keepdim=True) / (variances > 1e-8).sum(1, keepdim=True).clamp_min(1) + 1e-4
    return means, (axes * (variances + ridge).rsqrt()[:, None]).float()


def _measures(features: Tensor, pointed: Tensor, means: Tensor, whitening: Tensor) -> Tensor:
    """(2, V, n) the log distance, and one less the cosine. The last feature, the lift, has no angle."""
    centres = means[torch.arange(len(features), device=features.device)[:, None], pointed]
    distance = torch.linalg.vector_norm((features - centres) @ whitening, dim=2).square().log1p()
    return torch.stack([distance, 1 - cosine_similarity(features[..., :-1], centres[..., :-1], dim=2)])
