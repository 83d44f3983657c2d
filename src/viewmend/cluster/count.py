"""Choose the number of clusters without labels."""

import numpy as np
from torch import Tensor

from viewmend.cluster.graph import ViewGraph, modularity, neighbours
from viewmend.cluster.spectral import spectral_labels, spectrum

NO_GROUPS = 0.21  # the score of one cluster: any other number must beat it
_STAGES = (range(2, 17), range(17, 41), range(44, 129, 4))  # the next is tried only while scores still rise
_FINE = 8  # neighbours
_CLEAR_GAP = 0.92  # a log ratio of successive eigenvalues that only separate groups give


def choose_k(
    points: Tensor,
    plain: Tensor,
    graphs: list[ViewGraph],
    say: np.ndarray,
    allowed: list[int] | None,
    seed: int,
) -> tuple[int, dict[int, float]]:
    """The best number of clusters, and the score of each that was tried.

    A number's score is the modularity of its spectral clustering in the views' own graphs, which peaks
    where the views stop agreeing on further splits. It is cut where no valley parts the clusters, as
    in slices of one cloud, and raised by a gap in the spectrum.

    Args:
        points: (n, d) the space to cluster.
        plain: (n, e) the features alone, in which valleys are measured: training can dig false ones.
        graphs: Each view's neighbour graph.
        say: (V,) their weights.
        allowed: The numbers to choose from, or None to choose freely.
        seed: The source of all randomness.
    """
    n, features = len(points), plain.cpu().numpy()
    scores = {1: NO_GROUPS} if allowed is None or 1 in allowed else {}
    for stage in _STAGES if allowed is None else [allowed]:
        numbers = [k for k in stage if 1 < k <= (n if allowed else n // 3)]
        if not numbers:
            break
        near = neighbours(points, int(np.clip(n / max(numbers) / 2, 5, 30)))
        values, vectors, steps = _gaps(near, max(numbers), seed)
        if (
            steps.max() > _CLEAR_GAP and near.shape[1] > _FINE
        ):  # a very small group parts only in a fine graph
            finer = _gaps(near[:, :_FINE], max(numbers), seed)
            if finer[2].max() > 2 * _CLEAR_GAP and finer[2].argmax() > steps.argmax():
                values, vectors, steps = finer
        gaps, hints = (steps - _CLEAR_GAP).clip(min=0), 1 + 0.1 * (steps - 0.5).clip(0, 0.5)
        if allowed is None and gaps.any():
            numbers = sorted({*numbers, int(gaps.argmax()) + 1} - {1})
        fits = {}
        for k in numbers:
            labels = spectral_labels(vectors[:, :k], seed, starts=2)
            fits[k] = float(np.average([modularity(graph.flows(labels, k)) for graph in graphs], weights=say))
            filled = valleys(features, labels, near, k).mean() + 2 * np.sqrt(k / n)
            parted = np.clip((0.95 - filled) / 0.4, 0.01, 1)
            scores[k] = float(fits[k] * parted * hints[k - 1] + 0.3 * gaps[k - 1])
        still_apart = values[-1] < 0.02
        if gaps.any() or not (still_apart or max(fits, key=fits.__getitem__) > 0.85 * stage[-1]):
            break
    return max(scores, key=scores.__getitem__), dict(sorted(scores.items()))


def _gaps(near: np.ndarray, most: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The graph's spectrum, and the log ratio of each eigenvalue's successor to it."""
    values, vectors = spectrum(near, most + 1, seed)
    values = np.append(values, values[-1]) + 0.01
    return values, vectors, np.log(values[1:] / values[:-1])


def valleys(points: np.ndarray, labels: np.ndarray, near: np.ndarray, k: int) -> np.ndarray:
    """The least density between a cluster and its closest neighbour, over the lower of their peaks.

    It is measured along the line between the two means, for each cluster: 0 is a full gap.
    """
    members = np.eye(k, dtype=np.float32)[labels]
    means = members.T @ points / np.maximum(members.sum(0), 1)[:, None]
    closeness = ViewGraph(np.arange(len(labels)), near).flows(labels, k)
    closeness -= 1e-9 * np.square(means[:, None] - means).sum(2) + np.eye(k)
    ratios = []
    for own, other in enumerate(closeness.argmax(1)):
        line = means[other] - means[own]
        along = (points[(labels == own) | (labels == other)] - means[own]) @ line / max(line @ line, 1e-12)
        density = np.exp(-50 * np.square(along[:, None] - np.linspace(0, 1, 11))).sum(0) + 1
        ratios.append(density[2:9].min() / min(density[:2].max(), density[-2:].max()))
    return np.array(ratios)
