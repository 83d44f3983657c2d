"""Linear discriminants of clusters."""

import torch
from torch import Tensor

_SHRINKAGE = 0.3  # of the mean variance
_ABSENT = 1e-6


def discriminant(features: Tensor, reliability: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Each view's linear discriminant of the (n, k) one-hot `target`, shrunk, under (V, n) weights."""
    members = target * reliability[..., None]
    means = members.mT @ features / members.sum(1).clamp_min(_ABSENT)[..., None]
    rest = features - target @ means
    within = (rest * reliability[..., None]).mT @ rest / reliability.sum(1).clamp_min(_ABSENT)[:, None, None]
    variances = within.diagonal(dim1=1, dim2=2)
    ridge = _SHRINKAGE * variances.sum(1) / (variances > 1e-8).sum(1).clamp_min(1) + 1e-4
    slope = torch.linalg.solve(within + torch.diag_embed(ridge[:, None].expand_as(variances)), means.mT)
    return slope, -0.5 * (means.mT * slope).sum(1, keepdim=True)
