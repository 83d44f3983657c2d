"""Plain clustering of learned codes, which starts and ends the published networks' training."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from viewmend.cluster.spectral import spectral_labels, spectrum
from viewmend.prepare.neighbours import join, nearest
from viewmend.training.networks.mixture import ClusterMixture, directions

NEIGHBOURS = 20
REFINING_STEPS = 20


def cluster_codes(codes: Tensor, weight: Tensor, k: int, seed: int) -> np.ndarray:
    """(n,) labels from (V, n, d) codes. Two samples are as near as their rows' cosines, summed.

    A cosine counts by both rows' (V, n) weights, so samples are not alike for lacking the same view.
    """
    points = _side_by_side(codes, weight)
    n = len(points)
    if k == 1:
        return np.zeros(n, np.intp)
    count = min(NEIGHBOURS, max(n // (2 * k), 1))
    near = nearest(points, points, count, torch.arange(n, device=points.device))
    return spectral_labels(spectrum(near.cpu().numpy(), k, seed)[1], seed)


def refine_clusters(codes: Tensor, weight: Tensor, labels: Tensor, k: int) -> np.ndarray:
    """Move the borders of the (n,) clusters to suit (V, n, d) codes: k-means under the clusters' covariance.

    Plain k-means, started anew, lands on another solution with each seed, and cuts long clusters in two.
    """
    points = _side_by_side(codes, weight).double()
    for _ in range(REFINING_STEPS):
        labels = ClusterMixture.fit(points, one_hot(labels, k).double()).log_joint(points).argmax(1)
    return labels.cpu().numpy()


def _side_by_side(codes: Tensor, weight: Tensor) -> Tensor:
    return join(directions(codes, weight) * weight[..., None])
