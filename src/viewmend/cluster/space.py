"""Weigh the views and join them into one space."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.cluster.graph import ViewGraph, flows, information, neighbours, reach
from viewmend.cluster.k_means import every_start, k_means
from viewmend.cluster.shape import is_one_cloud
from viewmend.prepare.basis import Basis
from viewmend.prepare.neighbours import fill_from_neighbours, join
from viewmend.prepare.sampling import thin

ASIDE = 1e-3  # the weight of a view that has no part in the clusters
WIDEST = 60  # neighbours in a view
_ROWS = 3000  # clusters are drawn on this many samples; the others follow their neighbours
_WIDTH = 96
_NEIGHBOURS = 10
_SCARCE = 0.5  # of the fullest view's sound rows
_ROUGH = 8  # clusters that are enough to see what a view knows
_ROUGH_STARTS = 8  # so that the weights do not hang on one of them
_PREDICTORS = 16
_RELATED = 0.02  # the least share of a view's variance that the others must explain


@dataclass
class Space:
    """The samples as points, on the CPU.

    Attributes:
        plain: (n, e) the views joined under their `weights` (V,), which sum to 1.
        linear: The drawn samples before their rows were scaled to unit length, which would flatten a cloud.
        scarce: The drawn samples in the view with the fewest sound rows, if the others drown it; or nothing.
        rows: The samples that clusters are drawn on.
        graphs, say: The views' own neighbour graphs among `rows`, and how much each counts.
        other_groupings: The views that hold groups unrelated to the other views.
    """

    plain: Tensor
    linear: Tensor
    scarce: list[Tensor]
    reliability: Tensor
    weights: Tensor
    rows: np.ndarray
    graphs: list[ViewGraph]
    say: list[float]
    other_groupings: list[int]

    @property
    def heard(self) -> Tensor:
        """(V,) 1, or next to nothing for a view that was set aside."""
        return (self.weights > 2 * ASIDE * self.weights.max()).float().clamp_min(ASIDE)

    def evidence(self, reach: int) -> sparse.coo_array:
        """The views' own graphs within `reach` neighbours, pooled."""
        pairs = zip(self.graphs, self.say, strict=True)
        return sparse.coo_array(sum(graph.within(reach) * share for graph, share in pairs))

    def beside(self, encodings: Tensor | None, length: float) -> Tensor:
        """The plain points, extended by the reliable mean of the views' (V, n, e) encodings."""
        if encodings is None:
            return self.plain
        agreed = normalize((encodings.cpu() * (self.reliability * self.weights).T[..., None]).sum(0))
        # Where one view outweighs all others, what they share is only a poorer copy of it.
        leading = self.weights.topk(min(2, len(self.weights))).values
        return torch.cat([self.plain, length * leading[-1] / leading[0] * agreed], 1)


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
    features, generator = features.cpu(), torch.Generator().manual_seed(seed)
    reliability = reliability.cpu() * features.any(2).T
    weights = torch.ones(len(features)) if weights is None else weights.cpu()
    k = n_clusters if isinstance(n_clusters, int) else _ROUGH
    rows = thin(features * (reliability.T[..., None] >= 0.5), max(_ROWS, 10 * k), seed)
    sound = (reliability[rows] >= 0.5).T
    aside, other_groupings = _unrelated(_linear(features[:, rows]), sound, generator)
    if learn_weights:
        weights = weights.where(~aside, ASIDE * weights.max())

    graphs = [_view_graph(*view, generator) for view in zip(features[:, rows], sound, strict=True)]
    if rectify:
        filled = fill_from_neighbours(features, reliability, weights)
    else:
        filled = features * reliability.T[..., None]
    sizes = sound.sum(1)
    if learn_weights and len(features) > 1:
        rough = _narrowed(_fuse(filled[:, rows], weights), _WIDTH, generator)
        near = [graph.within(reach(len(rows), k, _NEIGHBOURS)).tocoo() for graph in graphs]
        weights = weights * _relevance(rough, near, k, seed) ** (sizes / sizes.max().clamp_min(1))
    weights = weights / weights.sum()

    say = (weights / weights.max() / 0.1).clamp_max(1) * (sizes / 100).clamp(1e-6, 1)
    plain = _narrowed(_fuse(filled, weights), _WIDTH, generator, rows)
    linear = _narrowed(join(_linear(filled[:, rows]) * weights.sqrt()[:, None, None]), _PREDICTORS, generator)
    drowned = rectify and sizes.min() < _SCARCE * sizes.max()
    scarce = [filled[sizes.argmin(), rows]] if drowned else []
    return Space(
        plain, linear, scarce, reliability, weights, rows, graphs, (say / say.sum()).tolist(), other_groupings
    )


def _view_graph(points: Tensor, sound: Tensor, generator: torch.Generator) -> ViewGraph:
    rows = np.flatnonzero(sound) if sound.sum() > 1 else np.arange(len(points))
    return ViewGraph(rows, rows[neighbours(points[rows], WIDEST, generator)], len(points))


def _linear(features: Tensor) -> Tensor:
    """Undo the scaling to unit length where the last feature is a constant lift; far rows stay near."""
    lift = features[..., -1:]
    usual = lift.sum(1, keepdim=True) / (lift != 0).sum(1, keepdim=True).clamp_min(1)
    lifted = (lift >= 0).all(1, keepdim=True) & (usual > 0)
    return features[..., :-1] / (lift / usual).clamp_min(0.4).where(lifted, 1)


def _fuse(filled: Tensor, weights: Tensor) -> Tensor:
    return normalize(join(filled * weights.sqrt()[:, None, None]))


def _narrowed(
    points: Tensor, width: int, generator: torch.Generator, rows: np.ndarray | slice = slice(None)
) -> Tensor:
    """The points along the widest directions of those at `rows`."""
    points = points[:, points[rows].any(0)]
    if not points.shape[1] or (points[rows] == points[rows][0]).all():
        return points.new_zeros(len(points), 1)
    basis = Basis.fit(points[rows].numpy(), width, generator)
    return (points - basis.centre) @ basis.directions


def _relevance(points: Tensor, graphs: list[sparse.coo_array], k: int, seed: int) -> Tensor:
    """(V,) up to 1: what each view's neighbourhoods say about rough clusterings, beside the best view's.

    A rough clustering into few groups can miss the one split that a view knows, so a finer one counts too.
    """
    told = []
    for count in {min(number, len(points), 128) for number in (k, max(k, _ROUGH))}:
        rough = every_start(points, count, seed, _ROUGH_STARTS)
        each = [[flows(graph, labels, count) for labels in rough] for graph in graphs]
        told.append(information(np.array(each)).mean(1).clip(1e-6))
    return points.new_tensor(np.minimum((told / np.max(told, 1, keepdims=True)).max(0) / 0.7, 1))


def _unrelated(features: Tensor, sound: Tensor, generator: torch.Generator) -> tuple[Tensor, list[int]]:
    """(V,) the views to set aside; and those that hold groups unrelated to the other views.

    A view that the others cannot predict is set aside where they hold groups, and it is either one cloud or
    has at most half as many dimensions as they.
    """
    aside, other_groupings = torch.zeros(len(features), dtype=torch.bool), []
    if len(features) == 1:
        return aside, []
    sizes = sound.sum(1)[:, None, None].clamp_min(1)
    features = features * sound[..., None]
    features = (features - features.sum(1, keepdim=True) / sizes) * sound[..., None]
    ranks = (features.square().sum(1) > 1e-6 * sizes[:, 0]).sum(1)
    # One random projection a view: the others' sum is then the whole sum less one term.
    sketches = features @ torch.randn(len(features), features.shape[2], _WIDTH, generator=generator)
    whole, seen = sketches.sum(0), sound.sum(0)

    def one_cloud(points: Tensor) -> bool:
        counts = [k for k in (2, 4, _ROUGH) if k <= len(points)]
        return is_one_cloud(points, (k_means(points, k, generator.initial_seed(), 3) for k in counts))

    for view, rows in enumerate(sound & (seen > 1)):
        if rows.sum() < 50 or not ranks[view]:  # too few to tell
            continue
        others = _narrowed((whole - sketches[view])[rows], _PREDICTORS, generator)
        if not others.any() or _predicts(others, features[view, rows]):
            continue
        cloud = one_cloud(_narrowed(features[view, sound[view]], _PREDICTORS, generator))
        if not one_cloud(others):
            aside[view] = cloud or bool(3 * ranks[view] <= ranks.sum())
            other_groupings += [] if cloud else [view]
    return aside & ~aside.all(), other_groupings


def _predicts(predictors: Tensor, target: Tensor) -> bool:
    """Whether orthogonal, centred columns explain more of the target than chance and `_RELATED`."""
    n, p = predictors.shape
    target = target - target.mean(0)
    scatter = target.T @ target
    total = scatter.trace().clamp_min(1e-12)
    explained = (normalize(predictors, dim=0).T @ target).square().sum() / total - p / (n - 1)
    return bool(explained > max(_RELATED, 4 * (2 * p) ** 0.5 / n * float(scatter.norm() / total)))
