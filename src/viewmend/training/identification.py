"""AIRMVC's identification of noisy rows (Eq. 5-6), from codes that were never taught a label.

A row is noisy in one of two ways. It may lie outside all of its view's clusters, which `Background` sees,
or in another cluster than the trusted view's row, which `Agreement` sees.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from viewmend.cluster.k_means import k_means
from viewmend.data.stored import stored
from viewmend.prepare.algebra import spaced
from viewmend.training.networks.mixture import TINY, ClusterMixture, CodeAxes, directions

ROUGH_CLUSTERS = 8  # of the trusted view; they only have to show whether another view's rows depend on it
SEARCH_ROWS = 2000
EM_STEPS = 15
FIRST_SHARES = (0.1, 0.9)  # of the rows that a start gives the background; EM finds what lies between
FOLDS = 3
CHANCE_ERRORS = 3  # agreement within this many standard errors of chance is chance
FAR = 10  # standard deviations in every coordinate; the groups of one view lie much nearer than this


@stored("background", 1, "clusters noise log_odds")
@dataclass
class Background:
    """One view's mixture with one more Gaussian, for rows that belong to no cluster.

    Attributes:
        clusters: Of the clean rows.
        noise: A single Gaussian.
        log_odds: Of a row being clean, before it is seen.
    """

    clusters: ClusterMixture
    noise: ClusterMixture
    log_odds: Tensor

    @classmethod
    def fit(cls, points: Tensor, clusters: Tensor, clean: Tensor) -> Self:
        """An M step, from (n, r) points, the trusted view's (n, k) one-hot clusters and (..., n) φ."""
        noisy = 1 - clean
        return cls(
            ClusterMixture.fit(points, clean[..., None] * clusters),
            ClusterMixture.fit(points, noisy[..., None]),
            ((clean.sum(-1, True) + TINY) / (noisy.sum(-1, True) + TINY)).log(),
        )

    @classmethod
    def find(cls, points: Tensor, clusters: Tensor) -> Self | None:
        """The likeliest of several runs of EM whose background says nothing about the trusted view.

        EM splits any data in two, and at 90% noise the larger part is the noise. So a background must
        agree with the trusted view by chance only, and its upper bound must be under half the other part's.
        Beside a weak trusted view any rows can pass that, so the other part must also agree beyond chance,
        unless the background lies far from it: amid much noise, the codes say little of the clean rows.
        """
        clean = _starts(points, clusters)
        for _ in range(EM_STEPS):
            joint = cls.fit(points, clusters, clean).log_joint(points)
            clean = joint.softmax(0)[0]
        agreement, error = _held_out_agreement(points, clusters, torch.stack([clean, 1 - clean]))
        bound = agreement.clamp_min(0) + error
        agrees = agreement > CHANCE_ERRORS * error
        gap = (joint[1] - joint[0]).where(clean < 0.5, torch.nan).nanquantile(0.5, -1)
        far = gap > points.shape[1] * FAR**2 / 2
        found = ~agrees[1] & (bound[1] < bound[0] / 2) & (agrees[0] | far)
        if not found.any():
            return None
        return cls.fit(points, clusters, clean[found][joint.logsumexp(0).sum(-1)[found].argmax()])

    def log_joint(self, points: Tensor) -> Tensor:
        """(2, ..., n) the log density of each row together with its being clean, then noisy."""
        parts = torch.stack([self.clusters.log_density(points), self.noise.log_density(points)])
        return parts + torch.stack([self.log_odds, 0 * self.log_odds]).log_softmax(0)


def _starts(points: Tensor, clusters: Tensor) -> Tensor:
    """(starts, n) first guesses of φ: either end of the first component, the residual and Eq. 1's density."""
    density = ClusterMixture.fit(points, clusters).log_density(points)
    scores = torch.stack([points[:, 0], points[:, -1], density])
    scores = torch.cat([scores, -scores])
    return (scores > scores.quantile(points.new_tensor(FIRST_SHARES), -1, True)).flatten(0, 1).double()


def _held_out_agreement(points: Tensor, clusters: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 5's mean under (..., n) weights, from 0 for chance to 1 at best, and its standard error.

    Each row is judged by a mixture of the other folds' rows under the same weights.
    """
    shares, excess = clusters.mean(0), torch.zeros_like(weight)
    for fold in range(FOLDS):
        held, taught = slice(fold, None, FOLDS), weight.clone()
        taught[..., held] = 0
        posterior = ClusterMixture.fit(points, taught[..., None] * clusters).posterior(points[held])
        excess[..., held] = (posterior * (clusters[held] - shares)).sum(-1)
    best = 1 - clusters @ shares
    total = weight @ best + TINY
    mean = (weight * excess).sum(-1) / total
    squares = (weight * (excess - mean[..., None] * best).square()).sum(-1)
    return mean, (squares + 1 / 4).sqrt() / total  # one more coin toss, or a few rows could look certain


@stored("cluster_agreement", 1, "clusters log_odds")
@dataclass
class Agreement:
    """Eq. 5 and 6: a clean row lies in the trusted view's cluster, a noisy row in any, by chance.

    Attributes:
        clusters: Every view's mixture.
        log_odds: (V, 1) of a row being clean, before it is seen.
    """

    clusters: ClusterMixture
    log_odds: Tensor

    @classmethod
    def fit(cls, points: Tensor, labels: Tensor, weight: Tensor, trusted: int) -> Self:
        """From (V, n, r) points, the samples' (n,) clusters and each row's (V, n) weight."""
        clusters = ClusterMixture.fit(points, weight[..., None] * one_hot(labels))
        judged = weight * weight[trusted]
        fitted = cls(clusters, torch.zeros_like(judged[:, :1]))
        evidence = fitted.evidence(points, trusted)
        for _ in range(10 * EM_STEPS):  # one number a view, but slow to settle where the evidence is weak
            clean = ((evidence + fitted.log_odds).sigmoid() * judged).sum(1, True)
            fitted.log_odds = ((clean + 2) / (judged.sum(1, True) - clean + 1)).log()
        return fitted

    def evidence(self, points: Tensor, trusted: int) -> Tensor:
        """(V, n) the logarithm of Eq. 5 over its value by chance, averaged over the trusted row's cluster.

        A row or a trusted row that fits several clusters is thus no evidence either way.
        """
        posterior = self.clusters.log_joint(points).log_softmax(-1)
        return (posterior - self.clusters.log_weights + posterior[trusted]).logsumexp(-1)


@stored("identifier", 2, "axes backgrounds trusted agreement")
@dataclass
class Identifier:
    """Gives φ from the views' codes. The agreement is fitted last, as it needs the samples' clusters."""

    axes: CodeAxes
    backgrounds: list[Background | None]
    trusted: int
    agreement: Agreement | None = None

    @classmethod
    def fit(cls, codes: Tensor, usable: Tensor, trusted: int, seed: int) -> Self:
        """Find each view's background. `codes` is (V, n, d), and `usable` (V, n) is 1 for rows to judge."""
        axes, own = CodeAxes.fit(codes, usable), slice(trusted, trusted + 1)
        known = usable[trusted].nonzero()[:, 0]
        backgrounds: list[Background | None] = [None] * len(codes)
        if len(known) < FOLDS * ROUGH_CLUSTERS:  # no cluster would have a row in every fold
            return cls(axes, backgrounds, trusted)
        rough = k_means(directions(codes[own], usable[own])[0, known], ROUGH_CLUSTERS, seed, starts=3)
        clusters = one_hot(known.new_tensor(rough)).double()
        for view, points in enumerate(axes(codes)[:, known]):
            rows = usable[view, known].nonzero()[:, 0]
            if view != trusted and len(rows) >= FOLDS * ROUGH_CLUSTERS:
                rows = rows[spaced(len(rows), SEARCH_ROWS)]
                backgrounds[view] = Background.find(points[rows], clusters[rows])
        return cls(axes, backgrounds, trusted)

    def fit_agreement(self, codes: Tensor, usable: Tensor, labels: np.ndarray) -> None:
        """Hold the rows outside the backgrounds to the samples' (n,) `labels`."""
        points = self.axes(codes)
        clusters = torch.as_tensor(labels, dtype=torch.long, device=codes.device)
        self.agreement = Agreement.fit(points, clusters, self._in_clusters(points) * usable, self.trusted)

    def clean_proba(self, codes: Tensor, usable: Tensor) -> Tensor:
        """φ: (V, n); 1 for the trusted view and for rows that are not usable."""
        points = self.axes(codes)
        clean = self._in_clusters(points)
        if self.agreement:
            agrees = (self.agreement.evidence(points, self.trusted) + self.agreement.log_odds).sigmoid()
            clean = clean * agrees.where(usable[self.trusted] > 0, 1)
        clean[self.trusted] = 1
        return clean.where(usable > 0, 1).float()

    def _in_clusters(self, points: Tensor) -> Tensor:
        return torch.stack(
            [
                found.log_joint(rows).softmax(0)[0] if found else torch.ones_like(rows[:, 0])
                for found, rows in zip(self.backgrounds, points, strict=True)
            ]
        )
