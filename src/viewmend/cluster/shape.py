"""The shape of the data: whether gaps part its clusters, and whether it is one cloud."""

from collections.abc import Iterable

import numpy as np
from torch import Tensor

from viewmend.prepare.tensors import principal_axes

_FILLED = 0.7  # a valley is no gap if it keeps this share of the lower peak's density
_AXES = 8
_SKEWED = 0.25  # per axis; less passes for the usual lean of counts and amounts
_FLAT = 2.4  # a kurtosis: 3 for a normal distribution, 1.8 for a uniform one, less for two equal groups
_ERRORS = 3  # standard errors by which a measure must differ from a cloud's


def parted(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each cluster, whether a gap parts it from the nearest other, on the line between their means."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    k = len(sizes)
    if k < 2:
        return np.zeros(k, bool)
    means = np.eye(k, dtype=np.float32)[labels].T @ points / sizes[:, None]
    lengths = np.square(means).sum(1)
    apart = np.empty(k, bool)
    for own, other in enumerate((lengths - 2 * means @ means.T + np.diag(np.full(k, np.inf))).argmin(1)):
        line = means[other] - means[own]
        along = (points[(labels == own) | (labels == other)] - means[own]) @ line / max(line @ line, 1e-12)
        density = np.exp(-50 * np.square(along[:, None] - np.linspace(0, 1, 11))).sum(0) + 1
        valley, peak = density[2:9].min(), min(density[:2].max(), density[-2:].max())
        apart[own] = valley + 2 * np.sqrt(valley) < _FILLED * peak
    return apart


def skewness(points: Tensor) -> float:
    """The least skewness per leading axis that the points show, beyond chance.

    Mardia's measure is the mean cubed product of two whitened points. In a symmetric cloud each term is as
    likely negative as positive, which gives the standard error.
    """
    centred = points - points.mean(0)
    variances, axes = principal_axes(centred.T @ centred / len(points))
    rank = min(_AXES, int((variances > 0.05 * variances[0]).sum()))
    white = centred @ (axes[:, :rank] * variances[:rank].rsqrt()).float()
    # Centring takes out the part of a third moment that is linear in the points, so the terms go without it.
    squares = (white[:, :, None] * white[:, None]).flatten(1)
    terms = (squares[:, :, None] * white[:, None]).flatten(1)
    terms -= white @ (white.T @ terms) / len(white)
    excess = terms.mean(0).square().sum() - terms.square().sum() / len(terms) ** 2
    error = 2**0.5 * (terms.T @ terms).norm() / len(terms) ** 2
    return float(((excess - _ERRORS * error).relu() / max(rank, 1)).sqrt())


def is_flat(points: Tensor) -> bool:
    """Whether (n, d) principal coordinates spread along either leading axis more evenly than a bell does."""
    squares = (points - points.mean(0))[:, :2].square()
    kurtosis = squares.square().mean(0) / squares.mean(0).square()
    error = (8 / 3 / len(points)) ** 0.5  # of the logarithm, which is far less skewed
    return bool((kurtosis < min(_FLAT, 3 * np.exp(-_ERRORS * error))).any())


def is_one_cloud(points: Tensor, partitions: Iterable[np.ndarray]) -> bool:
    """Whether principal coordinates are symmetric and bell-shaped, and gaps part none of the partitions."""
    if is_flat(points) or skewness(points) > _SKEWED:
        return False
    return not any(parted(points.numpy(), labels).all() for labels in partitions)
