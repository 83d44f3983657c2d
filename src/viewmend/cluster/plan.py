"""Draft clusterings of the joined views, and settle their number.

Nothing that a network learned has a part in this, so the number does not move with the network's seed.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from viewmend.cluster.drafts import Judge, Resamples, pieces
from viewmend.cluster.graph import NO_CUT, Neighbours, flows, reach
from viewmend.cluster.levels import MOST, Level, climb, level, spread
from viewmend.cluster.shape import is_one_cloud, parted
from viewmend.cluster.space import Space

_TO_CHOOSE, _TOLD = 36, 12  # resamples
_OWN = 20  # neighbours in the views' own graphs
_SMALLEST = 5  # the least mean size of clusters whose number is chosen
_CLOSE = 0.1  # a rival is close if it trails by less than this share of one cluster's part in the score
_HOLDS = 0.85  # the Jaccard overlap from which a cluster is called highly stable (Hennig, 2007)
_PARTED = 0.1  # from this share of the views' own neighbours in different clusters on, learning pays


@dataclass
class Plan:
    """The number of clusters, and what was tried on the way.

    Attributes:
        filled: How many of the k clusters can have members; fewer where too few samples differ.
        scores: Each number that could be chosen and its score; empty where one was given.
        levels: The consensus for each number that was tried.
    """

    k: int
    filled: int
    scores: dict[int, float]
    levels: dict[int, Level]
    judge: Judge
    resamples: Resamples | None

    @property
    def others(self) -> list[int]:
        """The other numbers that are worth reporting."""
        scores = {k: tried.score for k, tried in self.levels.items()}
        return [k for k in spread(scores, self.filled) if k != self.filled]

    @cached_property
    def doubt(self) -> float:
        """Up to 1: how much is left to learn. Where each view alone shows the clusters, that is little."""
        if self.filled == 1:
            return 1.0
        chosen = self.levels[self.filled]
        kept = min(flows(self.judge.own, chosen.labels, self.filled).trace(), chosen.stability.mean())
        return min(float(1 - kept) / _PARTED, 1)

    def firmness(self, points: Tensor, labels: np.ndarray, held: np.ndarray) -> str:
        """A key of `FIRMNESS`, for the final labels of these points and each cluster's stability."""
        if not self.scores:
            return "given"
        gaps = flows(self.judge.joint, labels, self.k).trace() > 1 - NO_CUT
        if not gaps and parted(points.numpy(), labels).mean() < 0.5:
            return "continuum"
        rival = max((score for k, score in self.scores.items() if k != self.k), default=0)
        close = rival > (1 - _CLOSE / self.k) * self.scores[self.k]
        return "close call" if close or held.mean() < _HOLDS else "clear"


def plan_groups(space: Space, n_clusters: int | list[int] | None, seed: int, levels: bool = True) -> Plan:
    """Without `levels`, only the numbers that may be chosen are tried."""
    points, n = space.plain[space.rows], len(space.rows)
    distinct = len({row.tobytes() for row in points.numpy().round(4) + 0})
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
    judge, resamples = Judge(evidence, evidence), None
    if wanted or (most > 1 and not asked):
        near = Neighbours.of(points, least, seed)
        judge = Judge(evidence, near.fine)
        count = _TOLD if len(asked) == 1 else _TO_CHOOSE
        resamples = Resamples(points, near.wide, judge, count, max([most, *map(pieces, wanted)]), seed)
        tried = climb(resamples.some() if asked else resamples, most)
        tried |= {k: level(resamples, k) for k in wanted}
    if isinstance(n_clusters, int):
        return Plan(n_clusters, min(n_clusters, distinct), {}, tried, judge, resamples)

    scores = {k: tried[k].score if k in tried else 0.0 for k in asked or [1, *tried]}
    if 1 in scores:
        likeliest = spread(scores, max(scores, key=scores.__getitem__))
        scores[1] = float(is_one_cloud(space.linear, (tried[k].labels for k in likeliest if k in tried)))
    k = max(scores, key=scores.__getitem__)
    return Plan(k, min(k, distinct), scores, tried, judge, resamples)
