"""Draw several clusterings, merge them, and keep the one that the views' own neighbourhoods bear out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.cluster.count import choose_k
from viewmend.cluster.graph import ViewGraph, information, neighbours, view_graphs
from viewmend.cluster.k_means import k_means
from viewmend.cluster.merit import NEAR_TIE, Judge, best_of, by_merit
from viewmend.cluster.spectral import spectral_labels, spectrum
from viewmend.prepare import neighbours as rows_of
from viewmend.prepare.algebra import principal_axes
from viewmend.prepare.sampling import thin

_ROWS = 3000  # candidates are drawn on this many samples; the others follow their neighbours
_WIDTH = 96
_SHARED_LENGTH, _LAST_LENGTH = 0.5, 1.2  # of the learned encodings, beside features of length 1
_REACH = 30
_SCARCE = 0.5  # of the fullest view's sound rows


class Groups(NamedTuple):
    """A clustering of n samples.

    Attributes:
        k_scores: Each number of clusters that was tried and its score; empty where one was given.
        weights: (V,) the views' weights; they sum to 1.
        plain_labels: The best clustering of the features alone, without what was learned.
        cut: The share of near neighbours that lie in different clusters.
    """

    labels: np.ndarray
    n_clusters: int
    k_scores: dict[int, float]
    weights: Tensor
    plain_labels: np.ndarray
    cut: float = 0.0


def find_groups(
    features: Tensor,
    reliability: Tensor,
    n_clusters: int | list[int] | None,
    seed: int,
    shared: Tensor | None = None,
    *,
    calibrate: Callable[[np.ndarray, Tensor], Tensor] | None = None,
    weights: Tensor | None = None,
    learn_weights: bool = True,
    rectify: bool = True,
) -> Groups:
    """Cluster the samples.

    Args:
        features: (V, n, d) rows of unit length.
        reliability: (n, V) how far each row is trusted.
        n_clusters: A number, the numbers to choose from, or None to choose freely.
        seed: The source of all randomness.
        shared: (V, n, e) each view's learned embedding in a space that they share.
        calibrate: Given some samples' positions and their drafts' votes, returns better encodings.
        weights: (V,) each view's weight, equal by default.
        learn_weights: Lower the weight of views that say little about the clusters.
        rectify: Fill unreliable rows from their neighbours; otherwise they are only turned down.
    """
    reliability = reliability * features.any(2).T
    weights = torch.ones_like(reliability[0]) if weights is None else weights
    given = n_clusters if isinstance(n_clusters, int) else None
    rows = thin(features * (reliability.T[..., None] >= 0.5), max(_ROWS, 10 * (given or 0)), seed)
    graphs = view_graphs(features[:, rows], reliability[rows], _reach(len(rows), given or 8, 2 * _REACH))
    filled = (
        rows_of.fill_from_neighbours(features, reliability, weights)
        if rectify
        else features * reliability.T[..., None]
    )
    if learn_weights and len(features) > 1:
        weights = weights * _relevance(_fuse(filled[:, rows], weights), graphs, given or 8, seed)
    weights = weights / weights.sum()

    plain = _narrowed(_fuse(filled, weights), rows)

    def beside(encodings: Tensor, length: float) -> Tensor:
        agreed = normalize((encodings * (reliability * weights).T[..., None]).sum(0))
        # Where one view outweighs all others, what they share is only a poorer copy of it.
        leading = weights.topk(min(2, len(weights))).values
        return torch.cat([plain, length * leading[-1] / leading[0] * agreed], 1)

    space = plain if shared is None else beside(shared, _SHARED_LENGTH)
    sizes = np.array([len(graph.rows) for graph in graphs])
    say = (weights / weights.max() / 0.1).clamp_max(1).cpu().numpy() * np.minimum(sizes / 100, 1)
    k_scores: dict[int, float] = {}
    if isinstance(n_clusters, int):
        k = n_clusters
    else:
        k, k_scores = choose_k(space[rows], plain[rows], graphs, say, n_clusters, seed)
    if k == 1:
        return Groups(np.zeros(len(space), np.intp), 1, k_scores, weights, np.zeros(len(space), np.intp))

    drafts, fine = _candidates(plain[rows], k, seed)
    scarce = int(sizes.argmin())
    if rectify and sizes[scarce] < _SCARCE * sizes.max():  # the others drown it, though it may know best
        drafts += _candidates(filled[scarce, rows], k, seed)[0]
    n_plain = len(drafts)
    if shared is not None:
        more, fine = _candidates(space[rows], k, seed)
        drafts += more
    judge = Judge(space[rows].cpu(), fine, graphs, say, k)
    scored = [judge.score(*draft) for draft in drafts]
    last = shared if calibrate is None else calibrate(rows, _votes(by_merit(scored)[:4], k))
    if last is not None:
        space = beside(last, _LAST_LENGTH)
        scored += [judge.score(*draft) for draft in _candidates(space[rows], k, seed)[0]]
    ranked = by_merit(scored)
    merged = [judge.score(_consensus(chosen, k, seed)) for chosen in (ranked, ranked[:4])]
    best, plain_labels = best_of(scored + merged), _extend(best_of(scored[:n_plain]).labels, plain, rows, k)
    return Groups(_extend(best.labels, space, rows, k), k, k_scores, weights, plain_labels, best.cut)


def _reach(n: int, k: int, most: int) -> int:
    """How many neighbours to link: well under a typical cluster's size."""
    return int(np.clip(n / k / 1.5, 3, most))


def _fuse(filled: Tensor, weights: Tensor) -> Tensor:
    return normalize(rows_of.join(filled * weights.sqrt()[:, None, None]))


def _narrowed(points: Tensor, rows: np.ndarray) -> Tensor:
    """The points along the widest directions of those at `rows`."""
    centred = points - points[rows].mean(0)
    variances, axes = principal_axes(centred[rows].T @ centred[rows])
    return centred @ axes[:, variances >= 1e-7 * variances[0]][:, :_WIDTH].float()


def _relevance(points: Tensor, graphs: list[ViewGraph], k: int, seed: int) -> Tensor:
    """(V,) up to 1: what each view's neighbourhoods say about a rough clustering, beside the best view's.

    A rough clustering into few groups can miss the one split that a view knows, so a finer one counts too.
    A view with few sound rows had little part in either, and is marked down less.
    """
    told = []
    for count in {min(number, len(points)) for number in (k, max(k, 8))}:
        rough = k_means(points, count, seed, starts=3)
        told.append([max(information(graph.flows(rough, count)), 1e-6) for graph in graphs])
    sizes = np.array([len(graph.rows) for graph in graphs])
    relevance = np.minimum((told / np.max(told, 1, keepdims=True)).max(0) / 0.7, 1)
    return points.new_tensor(relevance ** (sizes / sizes.max()))


def _candidates(points: Tensor, k: int, seed: int) -> tuple[list[tuple[np.ndarray, float]], np.ndarray]:
    """k-means, and spectral clustering of a coarse and a fine neighbour graph; also the fine graph.

    Each comes with a factor on its merit. The last is handicapped, as merit counts cuts in a fine graph.
    """
    coarse = neighbours(points, _reach(len(points), k, _REACH))
    fine = coarse[:, : max(coarse.shape[1] // 3, 5)]
    spectral = [spectral_labels(spectrum(near, k, seed)[1], seed) for near in (coarse, fine)]
    return [(k_means(points, k, seed, starts=10), 1), (spectral[0], 1), (spectral[1], 1 / NEAR_TIE)], fine


def _votes(partitions: list[np.ndarray], k: int) -> Tensor:
    """A row a sample; the product of two rows is the share of the partitions that join the samples."""
    return normalize(torch.cat([torch.eye(k)[labels] for labels in partitions], 1))


def _consensus(partitions: list[np.ndarray], k: int, seed: int) -> np.ndarray:
    """Spectral clustering of how often two samples were put together."""
    votes = normalize(_votes(partitions, k), dim=0)
    return spectral_labels(votes @ principal_axes(votes.T @ votes)[1][:, :k].float(), seed)


def _extend(labels: np.ndarray, space: Tensor, rows: np.ndarray, k: int) -> np.ndarray:
    """Give every sample the label that its nearest among `rows` have."""
    if len(rows) == len(space):
        return labels
    near = rows_of.closest(space, space[rows], rows_of.NEIGHBOURS).cpu().numpy()
    extended = np.eye(k, dtype=np.uint8)[labels][near].sum(1).argmax(1)
    extended[rows] = labels
    return extended
