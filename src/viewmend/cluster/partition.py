"""Draw several clusterings, merge them, and keep the one that the views' own neighbourhoods bear out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.cluster.count import choose_k
from viewmend.cluster.graph import ViewGraph, information, neighbours, view_graphs
from viewmend.cluster.k_means import k_means
from viewmend.cluster.merit import NEAR_TIE, Candidate, Judge, best_of, by_merit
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


@dataclass
class Space:
    """The samples as points, and the views' own graphs that judge a clustering of them.

    Attributes:
        filled: (V, n, d) the features, with unreliable rows filled or turned down.
        plain: (n, e) the views joined under their `weights` (V,), which sum to 1.
        rows: The samples that candidates are drawn on, and that `graphs` cover.
    """

    filled: Tensor
    plain: Tensor
    reliability: Tensor
    weights: Tensor
    rows: np.ndarray
    graphs: list[ViewGraph]

    @property
    def say(self) -> np.ndarray:
        """(V,) how much each view's graph counts."""
        sizes = np.array([len(graph.rows) for graph in self.graphs])
        return (self.weights / self.weights.max() / 0.1).clamp_max(1).cpu().numpy() * np.minimum(
            sizes / 100, 1
        )

    def beside(self, encodings: Tensor | None, length: float) -> Tensor:
        """The plain points, extended by the reliable mean of the views' (V, n, e) encodings."""
        if encodings is None:
            return self.plain
        agreed = normalize((encodings * (self.reliability * self.weights).T[..., None]).sum(0))
        # Where one view outweighs all others, what they share is only a poorer copy of it.
        leading = self.weights.topk(min(2, len(self.weights))).values
        return torch.cat([self.plain, length * leading[-1] / leading[0] * agreed], 1)


class Drafts(NamedTuple):
    """Candidate clusterings into k groups; the first `n_plain` use no network. One group has none."""

    k: int
    k_scores: dict[int, float]
    judge: Judge | None = None
    candidates: Sequence[Candidate] = ()
    n_plain: int = 0

    @property
    def votes(self) -> Tensor:
        """A row a drawn sample; the product of two is the share of the best drafts that join them."""
        return _votes(by_merit(list(self.candidates))[:4], self.k)


def join_views(
    features: Tensor,
    reliability: Tensor,
    n_clusters: int | list[int] | None,
    seed: int,
    *,
    weights: Tensor | None = None,
    learn_weights: bool = True,
    rectify: bool = True,
) -> Space:
    """Weigh the views and join them.

    Args:
        features: (V, n, d) rows of unit length.
        reliability: (n, V) how far each row is trusted.
        n_clusters: A number, the numbers to choose from, or None to choose freely.
        seed: The source of all randomness.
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
    return Space(filled, _narrowed(_fuse(filled, weights), rows), reliability, weights, rows, graphs)


def draft_groups(
    space: Space, shared: Tensor | None, n_clusters: int | list[int] | None, seed: int, rectify: bool = True
) -> Drafts:
    """Settle the number of clusters and draw candidates; `shared` is the (V, n, e) learned encodings."""
    rows, points = space.rows, space.beside(shared, _SHARED_LENGTH)[space.rows]
    k_scores: dict[int, float] = {}
    if isinstance(n_clusters, int):
        k = n_clusters
    else:
        k, k_scores = choose_k(points, space.plain[rows], space.graphs, space.say, n_clusters, seed)
    if k == 1:
        return Drafts(1, k_scores)
    drafts, fine = _candidates(space.plain[rows], k, seed)
    sizes = np.array([len(graph.rows) for graph in space.graphs])
    scarce = int(sizes.argmin())
    if rectify and sizes[scarce] < _SCARCE * sizes.max():  # the others drown it, though it may know best
        drafts += _candidates(space.filled[scarce, rows], k, seed)[0]
    n_plain = len(drafts)
    if shared is not None:
        more, fine = _candidates(points, k, seed)
        drafts += more
    judge = Judge(points.cpu(), fine, space.graphs, space.say, k)
    return Drafts(k, k_scores, judge, [judge.score(*draft) for draft in drafts], n_plain)


def choose_groups(space: Space, drafts: Drafts, encodings: Tensor | None, seed: int) -> Groups:
    """Add candidates from the last `encodings` and from consensus, and keep the best."""
    k, k_scores, judge, candidates, n_plain = drafts
    if judge is None:
        return Groups(
            np.zeros(len(space.plain), np.intp),
            1,
            k_scores,
            space.weights,
            np.zeros(len(space.plain), np.intp),
        )
    rows, points, scored = space.rows, space.beside(encodings, _LAST_LENGTH), list(candidates)
    if encodings is not None:
        scored += [judge.score(*draft) for draft in _candidates(points[rows], k, seed)[0]]
    ranked = by_merit(scored)
    best = best_of(scored + [judge.score(_consensus(chosen, k, seed)) for chosen in (ranked, ranked[:4])])
    plain_labels = _extend(best_of(scored[:n_plain]).labels, space.plain, rows, k)
    return Groups(_extend(best.labels, points, rows, k), k, k_scores, space.weights, plain_labels, best.cut)


def find_groups(
    features: Tensor,
    reliability: Tensor,
    n_clusters: int | list[int] | None,
    seed: int,
    shared: Tensor | None = None,
) -> Groups:
    """All three steps, for a caller that trains nothing in between."""
    space = join_views(features, reliability, n_clusters, seed)
    return choose_groups(space, draft_groups(space, shared, n_clusters, seed), shared, seed)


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
