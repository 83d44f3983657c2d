"""AIRMVC's Gaussian mixture over a view's codes (Eq. 1-4), and the coordinates that it is fitted in."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.stored import stored
from viewmend.prepare.tensors import principal_axes

MAX_RANK = 32  # principal components of a code; a covariance of all 512 could not be estimated
ROWS_PER_COMPONENT = 8
MIN_VARIANCE = 1e-7  # as a share of a view's total; identical rows would have an infinite density
TINY = 1e-9


@stored("code_axes", 1, "centre axes scale floor")
@dataclass
class CodeAxes:
    """Each view's leading principal components.

    Attributes:
        centre: (V, 1, d).
        axes: (V, d, r).
        scale: (V, 1, 1), the root of the total variance.
        floor: Added to the residual under its logarithm.
    """

    centre: Tensor
    axes: Tensor
    scale: Tensor
    floor: float = 10 * MIN_VARIANCE

    @classmethod
    def fit(cls, codes: Tensor, weight: Tensor) -> Self:
        """From (V, n, d) codes under (V, n) weights."""
        share = (weight / weight.sum(1, True).clamp_min(TINY))[..., None]
        centre = share.mT @ codes
        covariance = ((codes - centre) * share).mT @ (codes - centre)
        variances, axes = principal_axes(covariance.cpu())
        rank = min(MAX_RANK, max(codes.shape[1] // ROWS_PER_COMPONENT, 2))
        scale = variances.sum(1).sqrt().clamp_min(TINY)[:, None, None]
        return cls(centre, axes[..., :rank].contiguous().to(codes), scale.to(codes))

    def __call__(self, codes: Tensor) -> Tensor:
        """(V, n, r + 1) in float64: the components, then the logarithm of the energy outside them."""
        centred, axes = (codes - self.centre).double() / self.scale, self.axes.double()
        along = centred @ axes
        residual = (centred - along @ axes.mT).square().sum(-1, True)
        return torch.cat([along, (residual + self.floor).log()], -1)


def directions(codes: Tensor, weight: Tensor) -> Tensor:
    """(V, n, r) unit rows to cluster: the components, each divided by the root of its deviation.

    An autoencoder learns its first directions long before the rest, so raw codes show little else, and
    fully whitened ones give noise the same say as structure.
    """
    along = CodeAxes.fit(codes, weight)(codes)[..., :-1]
    variance = weight[:, None].double() @ along.square() / weight.sum(1).clamp_min(TINY)[:, None, None]
    return normalize(along / (variance + MIN_VARIANCE) ** 0.25, dim=-1).float()


@stored("cluster_mixture", 2, "whitening centres log_weights")
@dataclass
class ClusterMixture:
    """One Gaussian a cluster, with one covariance for all. Leading axes hold separate mixtures.

    Attributes:
        whitening: (..., r, r), triangular; it turns σ into the identity.
        centres: (..., k, r) μ, whitened.
        log_weights: (..., 1, k) the clusters' shares of the rows.
    """

    whitening: Tensor
    centres: Tensor
    log_weights: Tensor

    @classmethod
    def fit(cls, points: Tensor, members: Tensor) -> Self:
        """Eq. 3, from (..., n, r) points and how far each is in each cluster, (..., n, k).

        The fewer the rows, the more σ shrinks toward its diagonal.
        """
        sizes = members.sum(-2)[..., None] + TINY
        total, means = sizes.sum(-2, True), members.mT @ points / sizes
        covariance = ((points * members.sum(-1, True)).mT @ points - (means * sizes).mT @ means) / total
        identity = torch.eye(points.shape[-1], dtype=points.dtype, device=points.device)
        kept = total / (total + len(identity))
        covariance = covariance * (kept + (1 - kept) * identity) + MIN_VARIANCE * identity
        root = torch.linalg.cholesky(covariance)
        whitening = torch.linalg.solve_triangular(root, identity, upper=False).mT.contiguous()
        return cls(whitening, means @ whitening, (sizes / total).log().mT.contiguous())

    def log_joint(self, points: Tensor) -> Tensor:
        """Eq. 1's terms, log p(E, q = k) up to a constant: (..., n, r) -> (..., n, k)."""
        white = points @ self.whitening
        volume = self.whitening.diagonal(dim1=-2, dim2=-1).log().sum(-1)[..., None, None]
        offsets = self.log_weights + volume - self.centres.square().sum(-1).unsqueeze(-2) / 2
        return white @ self.centres.mT + offsets - white.norm(dim=-1, keepdim=True).square() / 2

    def log_density(self, points: Tensor) -> Tensor:
        """Eq. 1: (..., n)."""
        return self.log_joint(points).logsumexp(-1)

    def posterior(self, points: Tensor) -> Tensor:
        """Eq. 4, χ: (..., n, k)."""
        return self.log_joint(points).softmax(-1)
