"""From a plan to clusters: draft again beside what the networks learned, and take the consensus."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.cluster.consensus import ballots, consensus, polished, stability
from viewmend.cluster.drafts import Judge, Resamples, pieces
from viewmend.cluster.graph import Neighbours, flows
from viewmend.cluster.plan import Plan, plan_groups
from viewmend.cluster.space import WIDEST, Space, join_views
from viewmend.cluster.support import Support
from viewmend.prepare.neighbours import closest

_RESAMPLES, _MORE = 12, 6  # beside the shared encodings, and of each further space, under full doubt
_FEWEST = 3  # a space that would get fewer is not worth its neighbour graph
_SHARED_LENGTH, _LAST_LENGTH = 0.7, 1.2  # of the learned encodings, beside features of length 1
_ROOM = 256  # up to here, the last drafts get cells for twice as many clusters as they need

type Calibrate = Callable[[np.ndarray, Tensor], Tensor]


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


def settle_groups(
    space: Space, plan: Plan, shared: Tensor | None, seed: int, calibrate: Calibrate | None = None
) -> Groups:
    """The consensus of the plan's drafts and of those beside the (V, n, e) `shared` encodings.

    `calibrate` gets the drawn samples and a row of votes for each, whose products are the share of drafts
    that join two samples. It returns better encodings, which are drafted on too.
    """
    k, rows = plan.filled, space.rows
    if k == 1 or plan.resamples is None:
        labels = np.zeros(len(space.plain), np.intp)
        support = Support(np.eye(plan.k)[0], "one cloud" if plan.scores else "given", space.other_groupings)
        return Groups(labels, plan.k, plan.scores, space.weights, labels, 0.0, {}, support)

    # Now that the clusters' size is known, the views' graphs reach past clumps of near copies.
    own = space.evidence(int(np.clip(len(rows) / k / 1.5, 3, WIDEST)))
    graphs, pools = [plan.judge.joint], {j: [plan.levels[j].drafts.labels] for j in (k, *plan.others)}
    joined = [plan.resamples.some().joined(k)]

    def draft(points: Tensor, count: int, numbers: list[int]) -> None:
        if (count := round(count * plan.doubt)) >= _FEWEST:
            near, most = Neighbours.of(points, k, seed), max(*numbers, pieces(k), min(2 * k, _ROOM))
            resamples = Resamples(points, near.wide, Judge(own, near.fine), count, most, seed + len(graphs))
            graphs.append(near.fine)
            joined.append(resamples.some().joined(k))
            for j in numbers:
                pools[j].append(resamples.cut(j).labels)

    points = space.beside(shared, _SHARED_LENGTH)
    draft(drawn := points[rows], _RESAMPLES, list(pools))
    if calibrate:
        shared = calibrate(rows, normalize(torch.from_numpy(ballots(pools[k][-1], k).toarray())))
    for scarce in space.scarce:
        draft(scarce, _MORE, [k])
    if shared is not None:
        points = space.beside(shared, _LAST_LENGTH)
        draft(points[rows], _MORE, [k])

    # A space's own graph favours its own drafts, so all are judged on the mean of the graphs.
    judge = Judge(own, (sum(graphs[1:], graphs[0]) / len(graphs)).tocoo())
    labels = polished(consensus(judge.ranked(np.vstack(pools[k] + joined), k), k), k, drawn, judge)
    held = stability(np.vstack(pools[k]), labels, k)
    firmness = plan.firmness(space.plain[rows], labels, held)
    support = Support(np.pad(held, (0, plan.k - k)), firmness, space.other_groupings)
    cut = max(0.0, 1 - float(flows(judge.joint, labels, k).trace()))

    others = {j: consensus(judge.ranked(np.vstack(pool), j), j) for j, pool in pools.items() if j != k}
    levels = [polished(level, j, drawn, judge) for j, level in others.items()]
    labels, warm, *levels = _extend(np.stack([labels, plan.levels[k].labels, *levels]), points, rows)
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
    return settle_groups(space, plan_groups(space, n_clusters, seed, levels=False), shared, seed)


def _extend(partitions: np.ndarray, points: Tensor, rows: np.ndarray) -> np.ndarray:
    """(P, n) from (P, len(rows)): every other sample goes with the nearest of `rows`."""
    nearest = np.full(len(points), -1)
    nearest[rows] = np.arange(len(rows))
    rest = np.flatnonzero(nearest < 0).tolist()
    nearest[rest] = closest(points[rest], points[rows], 1)[:, 0].numpy()
    return partitions[:, nearest]
