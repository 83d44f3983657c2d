"""AIRMVC's identification of noisy rows (Eq. 3-6), for all views at once."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.stored import stored

MIN_SPREAD = 0.05  # floor of σ, a squared distance between unit vectors
MIN_DEVIATION = 0.1  # floor of the deviation of Eq. 5's values, as a share of a view's largest
EM_STEPS = 20
TINY = 1e-6


@stored("cluster_mixture", 1, "centres spreads")
@dataclass
class ClusterMixture:
    """One Gaussian a cluster in each view, placed by the head's predictions.

    Attributes:
        centres: (V, k, d) μ, of unit length.
        spreads: (V, k) σ.
    """

    centres: Tensor
    spreads: Tensor

    @classmethod
    def fit(cls, features: Tensor, proba: Tensor, sound: Tensor) -> "ClusterMixture":
        """Eq. 3, from (V, n, d) unit features, (V, n, k) predictions and each row's (V, n) weight."""
        weight = proba * sound[..., None]
        means = weight.mT @ features / weight.sum(1).clamp_min(TINY)[..., None]
        # Between unit vectors the mean of |E - μ|² is 2 - 2 mean(E)·μ, and μ is mean(E) normalised.
        return cls(normalize(means, dim=-1), (2 - 2 * means.norm(dim=-1)).clamp_min(MIN_SPREAD))

    def posterior(self, features: Tensor) -> Tensor:
        """Eq. 4, χ: (V, n, d) unit features -> (V, n, k)."""
        return ((features @ self.centres.mT - 1) / self.spreads[:, None]).softmax(-1)

    def agreement(self, features: Tensor, clusters: Tensor) -> Tensor:
        """Eq. 5: (V, n), each view's posterior for the (n,) clusters that the trusted view chose."""
        return self.posterior(features).take_along_dim(clusters[None, :, None], -1).squeeze(-1)


@stored("clean_mixture", 1, "slope offset")
@dataclass
class CleanMixture:
    """Eq. 6: in each view, a clean and a noisy Gaussian over Eq. 5's values.

    The two share a variance, so the clean probability is a logistic curve that never falls as a
    row agrees more.

    Attributes:
        slope: (V, 1) of that curve.
        offset: (V, 1) its log-odds at zero agreement.
    """

    slope: Tensor
    offset: Tensor

    @classmethod
    def fit(cls, agreement: Tensor, judged: Tensor) -> "CleanMixture":
        """EM on the (V, n) values where `judged` is 1, which, scaled, are also its first guess of φ."""
        top = (agreement * judged).amax(-1, True).clamp_min(TINY)
        clean, floor = agreement / top, (MIN_DEVIATION * top).square()
        for _ in range(EM_STEPS):
            shares = torch.stack([1 - clean, clean]) * judged
            sizes = shares.sum(-1, True) + TINY
            # The tiny extra mass puts an empty noisy component at 0 and an empty clean one at 1.
            totals = (shares * agreement).sum(-1, True)
            means = torch.stack([totals[0], totals[1] + TINY]) / sizes
            variance = (shares * (agreement - means).square()).sum((0, -1))[:, None] / sizes.sum(0)
            slope = (means[1] - means[0]).clamp_min(0) / variance.maximum(floor)
            mixture = cls(slope, (sizes[1] / sizes[0]).log() - slope * means.mean(0))
            clean = mixture.clean_proba(agreement)
        return mixture

    def clean_proba(self, agreement: Tensor) -> Tensor:
        """φ: the (V, n) posterior of the component with the higher mean."""
        return (self.slope * agreement + self.offset).sigmoid()


@stored("identifier", 1, "clusters clean trusted")
@dataclass
class Identifier:
    """Both mixtures, and the view whose clusters the others are held to."""

    clusters: ClusterMixture
    clean: CleanMixture
    trusted: int

    @classmethod
    def fit(
        cls, features: Tensor, proba: Tensor, present: Tensor, sound: Tensor, trusted: int
    ) -> "Identifier":
        """Fit to (V, n, d) unit features, (V, n, k) predictions and the (V, n) rows that exist.

        `sound` is (V, n): how much each row counts in placing the clusters.
        """
        clusters = ClusterMixture.fit(features, proba, sound)
        agreement = clusters.agreement(features, proba[trusted].argmax(-1))
        return cls(clusters, CleanMixture.fit(agreement, present * present[trusted]), trusted)

    def clean_proba(self, features: Tensor, proba: Tensor, present: Tensor) -> Tensor:
        """φ: (V, n), 0 where the row is missing."""
        clean = self.clean.clean_proba(self.clusters.agreement(features, proba[self.trusted].argmax(-1)))
        return spare_trusted(clean, present, self.trusted)


def spare_trusted(clean: Tensor, present: Tensor, trusted: int) -> Tensor:
    """(V, n) clean probabilities with 1 for the trusted view and for samples that lack it; 0 if missing."""
    clean = clean.where(present[trusted] > 0, 1)
    clean[trusted] = 1
    return clean * present
