"""From the joined views to clusters: draft and choose their number, then settle them."""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.cluster.consensus import ballots, consensus, polished, stability
from viewmend.cluster.drafts import Judge, Resamples
from viewmend.cluster.graph import NO_CUT, flows, links, neighbours, reach
from viewmend.cluster.levels import MOST, Level, climb, level, spread
from viewmend.cluster.shape import is_one_cloud, parted
from viewmend.cluster.space import WIDEST, Space, join_views
from viewmend.cluster.support import Support
from viewmend.prepare.neighbours import closest

_RESAMPLES, _MORE = 12, 6  # for every number of clusters; and of each further space for the chosen one
_WIDE, _FINE, _OWN = 24, 10, 20  # neighbours: to draft on, to count cuts on, and in the views' own graphs
_SHARED_LENGTH, _LAST_LENGTH = 0.7, 1.2  # of the learned encodings, beside features of length 1
_ROOM = 256  # up to here, the last drafts get cells for twice as many clusters as they need
_SMALLEST = 5  # the least mean size of clusters whose number is chosen
_CLOSE = 0.1  # a rival is close if it trails by less than this share of one cluster's part in the score
_HOLDS = 0.85  # the Jaccard overlap from which a cluster is called highly stable (Hennig, 2007)


class Plan(NamedTuple):
    """The number of clusters, and what was tried on the way.

    Attributes:
        filled: How many of the k clusters can have members; fewer where too few samples differ.
        scores: Each number that could be chosen and its score; empty where one was given.
        levels: The consensus for each number that was tried.
        points: The drawn samples in the space that those were drafted in.
    """

    k: int
    filled: int
    scores: dict[int, float]
    levels: dict[int, Level]
    judge: Judge
    points: Tensor

    @property
    def votes(self) -> Tensor:
        """A row a drawn sample; the product of two is the share of the drafts that join them."""
        voters = self.levels[self.filled].drafts.labels
        return normalize(torch.from_numpy(ballots(voters, self.filled).toarray()))


class Groups(NamedTuple):
    """A clustering of n samples.

    Attributes:
        k_scores: Each number of clusters that was tried and its score; empty where one was given.
        weights: (V,) the views' weights; they sum to 1.
        plain_labels: The consensus on the features alone, without what was learned.
        cut: The share of near neighbours that lie in different clusters.
        levels: The other levels' labels, by their number of clusters.
    """

    labels: np.ndarray
    n_clusters: int
    k_scores: dict[int, float]
    weights: Tensor
    plain_labels: np.ndarray
    cut: float
    levels: dict[int, np.ndarray]
    support: Support


def plan_groups(
    space: Space, shared: Tensor | None, n_clusters: int | list[int] | None, seed: int, levels: bool = True
) -> Plan:
    """Draft clusterings and settle their number; `shared` is the (V, n, e) learned encodings.

    Without `levels`, only the numbers that may be chosen are tried.
    """
    points, n = space.beside(shared, _SHARED_LENGTH)[space.rows], len(space.rows)
    distinct = len(np.unique(space.plain[space.rows].numpy().round(4) + 0, axis=0))
    asked = [n_clusters] if isinstance(n_clusters, int) else n_clusters or []
    if asked and min(asked) > distinct:
        warnings.warn(
            f"n_clusters={min(asked)}, but only {distinct} of the samples differ from each other, so "
            f"{min(asked) - distinct} of the clusters stay empty.",
            stacklevel=2,
        )
    most = min(MOST, distinct, max(n // _SMALLEST, min(3, n // 2))) if levels or not asked else 1
    wanted = {min(k, distinct) for k in asked} - {1}
    tried: dict[int, Level] = {}
    least = min(wanted, default=2)
    evidence = space.evidence(reach(n, least, _OWN))
    judge = Judge(evidence, evidence)
    if wanted or (most > 1 and not asked):
        near = _nearest(points, least, seed)
        judge = Judge(evidence, _fine(near, least))
        resamples = Resamples(points, near, judge, _RESAMPLES, max([most, *wanted]), seed)
        tried = climb(resamples, evidence, most)
        tried |= {k: level(resamples.cut(k), k, evidence) for k in wanted - set(tried)}
    if isinstance(n_clusters, int):
        return Plan(n_clusters, min(n_clusters, distinct), {}, tried, judge, points)

    scores = {k: tried[k].score if k in tried else 0.0 for k in asked or [1, *tried]}
    if 1 in scores:
        likeliest = spread(scores, max(scores, key=scores.__getitem__))
        scores[1] = float(is_one_cloud(space.linear, (tried[k].labels for k in likeliest if k in tried)))
    k = max(scores, key=scores.__getitem__)
    return Plan(k, min(k, distinct), scores, tried, judge, points)


def settle_groups(space: Space, plan: Plan, learned: Tensor | None, seed: int) -> Groups:
    """Add drafts of the features alone and beside the last `learned` encodings, and take the consensus."""
    k, rows = plan.filled, space.rows
    if k == 1:
        labels = np.zeros(len(space.plain), np.intp)
        support = Support(np.eye(plan.k)[0], "one cloud" if plan.scores else "given", space.other_groupings)
        return Groups(labels, plan.k, plan.scores, space.weights, labels, 0.0, {}, support)

    points, plain = space.beside(learned, _LAST_LENGTH), space.plain[rows]
    spaces = [plain, *space.scarce, *([] if learned is None else [points[rows]])]
    nears = [_nearest(each, k, seed) for each in spaces]
    # A space's own graph favours its own drafts, so all are judged on the mean of the graphs.
    joint = sum((_fine(near, k) for near in nears), plan.judge.joint) / (1 + len(nears))
    # Now that the clusters' size is known, the views' graphs reach past clumps of near copies.
    judge = Judge(space.evidence(int(np.clip(len(rows) / k / 1.5, 3, WIDEST))), joint.tocoo())
    parts = [
        Resamples(each, near, judge, _MORE, max(k, min(2 * k, _ROOM)), seed + offset).cut(k)
        for offset, (each, near) in enumerate(zip(spaces, nears, strict=True), 1)
    ]
    drafts = judge.ranked(np.vstack([part.labels for part in (*parts, plan.levels[k].drafts)]), k)
    labels = polished(consensus(drafts, k), k, plan.points, judge)
    held = stability(drafts, labels, k)
    support = Support(
        np.pad(held, (0, plan.k - k)), _firmness(plan, plain, labels, held), space.other_groupings
    )
    cut = max(0.0, 1 - float(flows(plan.judge.joint, labels, k).trace()))

    others = [j for j in spread({j: tried.score for j, tried in plan.levels.items()}, k) if j != k]
    levels = [polished(plan.levels[j].labels, j, plan.points, plan.judge) for j in others]
    labels, warm, *levels = _extend(np.stack([labels, consensus(parts[0], k), *levels]), points, rows)
    by_number = dict(zip(others, levels, strict=True))
    return Groups(labels, plan.k, plan.scores, space.weights, warm, cut, by_number, support)


def find_groups(
    features: Tensor,
    reliability: Tensor,
    n_clusters: int | list[int] | None,
    seed: int,
    shared: Tensor | None = None,
) -> Groups:
    """All three steps, for a caller that trains nothing in between and wants one level."""
    space = join_views(features, reliability, n_clusters, seed)
    return settle_groups(space, plan_groups(space, shared, n_clusters, seed, levels=False), shared, seed)


def _nearest(points: Tensor, k: int, seed: int) -> np.ndarray:
    return neighbours(points, reach(len(points), k, _WIDE), torch.Generator().manual_seed(seed))


def _fine(near: np.ndarray, k: int) -> sparse.coo_array:
    return links(np.arange(len(near)), near[:, : reach(len(near), k, _FINE)], len(near)).tocoo()


def _firmness(plan: Plan, points: Tensor, labels: np.ndarray, held: np.ndarray) -> str:
    if not plan.scores:
        return "given"
    gaps = flows(plan.judge.joint, labels, plan.k).trace() > 1 - NO_CUT
    if not gaps and parted(points.numpy(), labels).mean() < 0.5:
        return "continuum"
    rival = max((score for k, score in plan.scores.items() if k != plan.k), default=0)
    close = rival > (1 - _CLOSE / plan.k) * plan.scores[plan.k]
    return "close call" if close or held.mean() < _HOLDS else "clear"


def _extend(partitions: np.ndarray, points: Tensor, rows: np.ndarray) -> np.ndarray:
    """(P, n) from (P, len(rows)): every other sample goes with the nearest of `rows`."""
    nearest = np.full(len(points), -1)
    nearest[rows] = np.arange(len(rows))
    rest = np.flatnonzero(nearest < 0).tolist()
    nearest[rest] = closest(points[rest], points[rows], 1)[:, 0].numpy()
    return partitions[:, nearest]
