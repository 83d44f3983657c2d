"""Kernel canonical correlation between two views, scored out of fold."""

from dataclasses import dataclass
from typing import Self

import torch
from scipy.optimize import isotonic_regression
from torch import Tensor

from viewmend.data.stored import stored
from viewmend.detect.mixups import settings
from viewmend.prepare.algebra import spaced

_TINY = 1e-9
_LLOYD_STEPS = 3
_ROWS_PER_CENTRE = 4


@stored("kernel_features", 1, "columns centres decay mean scale")
@dataclass
class KernelFeatures:
    """A view's features, followed by the row's nearness to each of some small clusters.

    The first part ties rows sample by sample, and the second cluster by cluster. Each has total variance 1.
    """

    columns: Tensor
    centres: Tensor
    decay: float
    mean: Tensor
    scale: Tensor

    @classmethod
    def fit(cls, rows: Tensor) -> Self:
        """`rows` (n, d) are the trusted ones, in random order."""
        columns = torch.nonzero(rows.any(0))[:, 0]
        rows = rows[:, columns]
        centres = rows[spaced(len(rows), min(settings.CENTRES, len(rows) // _ROWS_PER_CENTRE))]
        for _ in range(_LLOYD_STEPS):
            nearest = _squared_distances(rows, centres).argmin(1)
            members = (nearest == torch.arange(len(centres), device=rows.device)[:, None]).float()
            members = members[members.any(1)]
            centres = members @ rows / members.sum(1, keepdim=True)
        distances = _squared_distances(rows, centres)
        decay = settings.KERNEL_DECAY / (float(distances.mean()) + _TINY)
        parts = rows, (-decay * distances).exp()
        scale = [(part.var(0).sum() + _TINY).rsqrt().expand(part.shape[1]) for part in parts]
        return cls(columns, centres, decay, torch.cat(parts, 1).mean(0), torch.cat(scale))

    def __call__(self, rows: Tensor) -> Tensor:
        rows = rows[:, self.columns]
        nearness = _squared_distances(rows, self.centres).mul_(-self.decay).exp_()
        return torch.cat([rows, nearness], 1).sub_(self.mean).mul_(self.scale)


def _squared_distances(rows: Tensor, centres: Tensor) -> Tensor:
    distances = torch.addmm(centres.square().sum(1), rows, centres.T, alpha=-2)
    return distances.add_(rows.square().sum(1, keepdim=True)).clamp_min_(0)


@stored("canonical", 1, "axes correlations")
@dataclass
class Canonical:
    """Two views' canonical axes (p, r) and (q, r), and the (r,) correlations that held out of fold."""

    axes: list[Tensor]
    correlations: Tensor

    @classmethod
    def fit(cls, a: Tensor, b: Tensor, weight: Tensor) -> tuple[Self, Tensor, Tensor]:
        """Also returns both sides' variates (n, r), from axes that were fitted without the row's fold.

        Row i lies in fold i % FOLDS. Variates of different folds cannot be compared.
        """
        folds = [slice(fold, None, settings.FOLDS) for fold in range(settings.FOLDS)]
        joint = torch.cat([a, b], 1) * weight.sqrt()[:, None]
        held = torch.stack([joint[fold].T @ joint[fold] for fold in folds]).double()
        left, right = _axes(held.sum(0) - torch.cat([held, 0 * held[:1]]), a.shape[1])
        sides = []
        for rows, axes in ((a, left), (b, right)):
            variates = rows.new_empty(len(rows), axes.shape[2])
            for fold, fold_axes in zip(folds, axes, strict=False):
                variates[fold] = rows[fold] @ fold_axes
            scale = (weight @ variates.square() / weight.sum() + _TINY).rsqrt()
            sides.append((axes[-1] * scale, variates * scale))
        (left, a), (right, b) = sides
        # Made to fall with the rank, which pools the ranks that correlate by chance alone to about 0.
        falling = isotonic_regression((weight @ (a * b) / weight.sum()).cpu().numpy(), increasing=False).x
        correlations = a.new_tensor(falling.copy()).clamp(0, settings.HIGHEST_CORRELATION)
        return cls([left, right], correlations), a, b

    def statistics(self, a: Tensor, b: Tensor, crossed: bool = False) -> list[Tensor]:
        """Of two rows' variates: the Gaussian log likelihood ratio of belonging together, and their cosine.

        The cosine does not grow with a row's distance from the centre, so it spares a row that is merely
        far out. Each is (n,), row by row; or if `crossed`, (n, m) for every row of `a` with every row of `b`.
        """
        rho = self.correlations
        gain = rho / (1 - rho.square())
        weights = torch.stack([gain * rho / 2, gain], 1)
        own_a, own_b = (a.square() @ weights).T, (b.square() @ weights).T
        if crossed:
            own_a = own_a[..., None]
        inner = (a * gain) @ b.T if crossed else (a * b) @ gain
        constant = (1 - rho.square()).log().sum() / 2
        lengths = (own_a[1] + _TINY).rsqrt() * (own_b[1] + _TINY).rsqrt()
        return [inner - (own_a[0] + constant) - own_b[0], inner * lengths]


def _axes(scatter: Tensor, p: int) -> tuple[Tensor, Tensor]:
    """Ridge CCA of each (p + q, p + q) scatter matrix in a batch. The variates have unit scatter."""
    own = scatter[:, :p, :p], scatter[:, p:, p:]
    ridged = (part + settings.RIDGE * torch.eye(part.shape[1], device=part.device) for part in own)
    left, right = map(torch.linalg.cholesky, ridged)
    solve = torch.linalg.solve_triangular
    cross = solve(right, solve(left, scatter[:, :p, p:], upper=False).mT, upper=False).mT
    rank = min(settings.VARIATES, *cross.shape[1:])
    leading = torch.linalg.eigh(cross @ cross.mT).eigenvectors[..., -rank:].flip(2)
    axes = solve(left.mT, leading, upper=True), solve(right.mT, cross.mT @ leading, upper=True)
    spreads = ((side * (part @ side)).sum(1, keepdim=True) for side, part in zip(axes, own, strict=True))
    a, b = (side * spread.clamp_min(_TINY).rsqrt() for side, spread in zip(axes, spreads, strict=True))
    return a.float(), b.float()
