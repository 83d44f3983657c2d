"""Plain spectral clustering of learned codes, which starts and ends the published networks' training."""

import numpy as np
import torch
from torch import Tensor

from viewmend.cluster.spectral import spectral_labels, spectrum
from viewmend.prepare.neighbours import join, nearest
from viewmend.training.networks.mixture import directions

NEIGHBOURS = 20


def cluster_codes(codes: Tensor, weight: Tensor, k: int, seed: int) -> np.ndarray:
    """(n,) labels from (V, n, d) codes. Two samples are as near as their rows' cosines, summed.

    A cosine counts by both rows' (V, n) weights, so samples are not alike for lacking the same view.
    """
    points = join(directions(codes, weight) * weight[..., None])
    n = len(points)
    if k == 1:
        return np.zeros(n, np.intp)
    count = min(NEIGHBOURS, max(n // (2 * k), 1))
    near = nearest(points, points, count, torch.arange(n, device=points.device))
    return spectral_labels(spectrum(near.cpu().numpy(), k, seed)[1], seed)
