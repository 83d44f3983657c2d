"""DealMVC's contrastive calibration. Every function takes leading batch axes, such as pairs of views."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

EXCLUDED = 1e-30  # the weight of an absent row inside a logarithm


def pseudo_label_graph(left: Tensor, right: Tensor, threshold: float) -> Tensor:
    """Eq. 7 and 11, W: (..., n, k) cluster probabilities twice -> (..., n, n).

    1 on the diagonal; elsewhere the chance that two samples share a cluster, or 0 under `threshold`.
    """
    agreement = left @ right.mT
    graph = agreement * (agreement >= threshold)
    graph.diagonal(dim1=-2, dim2=-1).fill_(1)
    return graph


def similarity_graph(left: Tensor, right: Tensor, temperature: float = 1.0) -> Tensor:
    """Eq. 8 and 12, S: (..., n, d) features twice -> (..., n, n) cosines over `temperature`."""
    return normalize(left, dim=-1) / temperature @ normalize(right, dim=-1).mT


def calibration_loss(
    similarity: Tensor, graph: Tensor, left_weight: Tensor | None = None, right_weight: Tensor | None = None
) -> Tensor:
    """Eq. 9 and 13: the cross-entropy from each row of W, scaled to sum 1, to the softmax of S's row.

    Args:
        similarity: (..., n, n) S.
        graph: (..., n, n) W; gradients pass through it. The identity makes this loss InfoNCE.
        left_weight: (..., n) in [0, 1], how much each row counts.
        right_weight: (..., n) in [0, 1], how much each column counts, as a positive and as a negative.

    Returns:
        The mean over rows, each weighted by its own weight and by that of its positives, up to 1.
    """
    if right_weight is not None:
        graph = graph * right_weight.unsqueeze(-2)
        similarity = similarity + right_weight.clamp_min(EXCLUDED).log().unsqueeze(-2)
    mass = graph.sum(-1)
    losses = -(graph * similarity.log_softmax(-1)).sum(-1) / mass.clamp_min(1e-6)
    weight = mass.detach().clamp_max(1)
    return weighted_mean(losses, weight if left_weight is None else weight * left_weight)


def weighted_mean(values: Tensor, weight: Tensor) -> Tensor:
    """The mean of `values` under weights of the same shape; 0 where all weights are 0."""
    return (values * weight).sum() / weight.sum().clamp_min(torch.finfo(values.dtype).eps)


def consistency_loss(global_graph: Tensor, local_graphs: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """Eq. 14: the mean squared gap between the (n, n) global graph and the (P, n, n) local ones.

    `left` and `right` are (P, n): 1 where the sample has the pair's first or second view, else 0.
    """
    return pair_mean((local_graphs - global_graph).square(), left, right)


def pair_mean(values: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """The mean of (P, n, n) values, entry (i, j) weighted by `left[i] * right[j]`."""
    total = (left.sum(-1) * right.sum(-1)).sum()
    return (left.unsqueeze(-2) @ values @ right.unsqueeze(-1)).sum() / total.clamp_min(1)
