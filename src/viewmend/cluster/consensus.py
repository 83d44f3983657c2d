"""One clustering from many drafts, and how far the drafts bear each cluster out."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from viewmend.cluster.discriminant import discriminant
from viewmend.cluster.drafts import Drafts, Judge
from viewmend.prepare.algebra import spaced

_STARTS, _ROUNDS, _REDRAWS = 5, 3, 6
_LEADING = 5  # one draft alone can win by a fluke
_SHARPNESS = 12  # a draft with 6% less merit than the leading ones has half their say
_KEPT = 0.85  # of the merit, when borders are redrawn


def consensus(drafts: Drafts, k: int, broad: bool = False) -> np.ndarray:
    """Start from a leading draft, and move each sample to the cluster that the drafts put it with.

    The best few lead, since most drafts may be poor; or, if `broad`, the better half, which moves less.
    """
    leading = np.argsort(-drafts.merit, kind="stable")[: max(_LEADING, broad * len(drafts.merit) // 2)]
    say = (drafts.merit / (drafts.merit[leading[-1]] + 1e-12)).clip(1e-3, 1) ** _SHARPNESS
    starts = drafts.labels[leading[spaced(len(leading), _STARTS)]]
    labels = max(starts, key=lambda labels: say @ _overlaps(drafts.labels, labels, k).mean(1))
    votes, say = ballots(drafts.labels, k), say.repeat(k)[:, None]
    for _ in range(_ROUNDS):
        shares = _tables(drafts.labels, labels, k).reshape(-1, k) / np.bincount(labels, minlength=k).clip(1)
        moved = (votes @ (say * shares) - 0.5 * (say * shares**2).sum(0)).argmax(1)
        if _settled(labels, moved):
            break
        labels = moved
    return labels


def polished(labels: np.ndarray, k: int, points: Tensor, judge: Judge) -> np.ndarray:
    """The labels with their borders redrawn by a linear discriminant, the largest cluster first.

    Drafts move whole cells, so their borders are rough. Where groups are not convex, the merit falls and the
    borders stay as they were.
    """
    redrawn = labels
    for _ in range(_REDRAWS):
        members = torch.eye(k)[redrawn]
        slope, intercept = discriminant(points[None], torch.ones(1, len(points)), members)
        moved = (points @ slope[0] + intercept[0] + members.sum(0).log()).numpy().argmax(1)
        if _settled(redrawn, moved):
            break
        redrawn = moved
    labels = redrawn if judge.merit(redrawn, k) >= _KEPT * judge.merit(labels, k) else labels
    return np.argsort(np.argsort(-np.bincount(labels, minlength=k), kind="stable"))[labels]


def stability(drafts: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """(k,) each cluster's Jaccard overlap with its best match in a draft, as a mean over (R, n) drafts."""
    return _overlaps(drafts, labels, k).mean(0)


def _overlaps(drafts: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    both = _tables(drafts, labels, k)
    either = both.sum(1, keepdims=True) + both.sum(2, keepdims=True) - both
    return (both / either.clip(1)).max(1)


def _settled(labels: np.ndarray, moved: np.ndarray) -> bool:
    """Whether a step changes nothing, or would empty a cluster."""
    return np.array_equal(moved, labels) or len(np.unique(moved)) < len(np.unique(labels))


def ballots(partitions: np.ndarray, k: int) -> sparse.csr_array:
    """(n, R * k) from (R, n): the product of two rows counts the partitions that join the two samples."""
    count, n = partitions.shape
    columns = (partitions.T + k * np.arange(count)).ravel()
    return sparse.csr_array(
        (np.ones(n * count, np.float32), columns, np.arange(n + 1) * count), (n, count * k)
    )


def _tables(partitions: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """(R, k, k) each partition's clusters against `labels`."""
    cells = (np.arange(len(partitions))[:, None] * k + partitions) * k + labels
    return np.bincount(cells.ravel(), minlength=len(partitions) * k * k).reshape(-1, k, k)
