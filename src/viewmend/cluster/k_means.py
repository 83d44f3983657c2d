"""k-means with all its starts in one batch, on the points' device.

A fit calls it dozens of times on few points, where scikit-learn's spends most of its time
handing the cores back and forth between its thread pools and PyTorch's.
"""

import math

import numpy as np
import torch
from torch import Tensor

_STEPS = 40
_SETTLED = 1e-4  # a step that lowers every start's inertia by less than this share is the last


def k_means(points: Tensor, k: int, seed: int, starts: int) -> np.ndarray:
    """The labels of the start with the least inertia."""
    return every_start(points, k, seed, starts)[0]


def every_start(points: Tensor, k: int, seed: int, starts: int) -> np.ndarray:
    """(starts, n) labels, by rising inertia. Many clusters average out a bad start and get fewer."""
    points = (points - points.mean(0)).float().contiguous()
    starts = max(1, min(starts, 160 // k))
    centres = _spread_out(points, k, starts, torch.Generator(points.device).manual_seed(seed))
    labels, inertia = lloyd(points[None], centres, _STEPS)
    return labels[inertia.argsort(stable=True)].cpu().numpy()


def lloyd(
    points: Tensor, centres: Tensor, steps: int, weights: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Lloyd's steps from (starts, k, d) centres: each start's labels (starts, n) and inertia.

    `points` is (1, n, d), or (starts, n, d) where each start has its own; `weights` is (starts, n).
    """
    lengths, last = points.square().sum(2), points.new_tensor(torch.inf)
    weights = torch.ones_like(lengths) if weights is None else weights
    for step in range(steps):
        distances = (centres @ points.mT).mul_(-2).add_(centres.square().sum(2, keepdim=True))
        least = distances.amin(1)
        inertia = ((least + lengths) * weights).sum(1)
        if step == steps - 1 or (inertia >= last * (1 - _SETTLED)).all():
            break
        members, last = (distances == least[:, None]) * weights[:, None], inertia
        sizes = members.sum(2, keepdim=True)
        centres = torch.where(sizes > 0, members @ points / sizes, centres)
    return distances.min(1).indices, inertia


def _spread_out(points: Tensor, k: int, starts: int, generator: torch.Generator) -> Tensor:
    """(starts, k, d) by greedy k-means++: of a few far points, take the one that helps most."""
    lengths, tries = points.square().sum(1), 2 + int(math.log(k))
    every = torch.arange(starts, device=points.device)
    nearest, chosen = None, []
    for _ in range(k):
        chances = torch.ones_like(lengths).expand(starts, -1) if nearest is None else nearest + 1e-20
        ranks = chances.cumsum(1)
        draws = torch.rand(starts, tries, generator=generator, device=points.device) * ranks[:, -1:]
        tried = torch.searchsorted(ranks, draws).clamp_max(len(points) - 1)
        distances = (lengths[tried][..., None] + lengths - 2 * points[tried] @ points.T).clamp_min(0)
        if nearest is None:
            best = torch.zeros_like(every)
        else:
            distances = distances.minimum(nearest[:, None])
            best = distances.sum(2).argmin(1)
        nearest = distances[every, best]
        chosen.append(tried[every, best])
    return points[torch.stack(chosen, 1)]
