"""Choose the number of clusters, and the other levels worth reporting.

A number's score is how far the samples' clusters hold across resamples, times how well they fit the neighbour
graphs. The best score wins, unless the data is one cloud.
"""

from typing import NamedTuple

import numpy as np

from viewmend.cluster.consensus import consensus, stability
from viewmend.cluster.drafts import Drafts, Resamples
from viewmend.cluster.graph import flows, gaps, information, modularity

MOST = 128
_LADDER = (*range(2, 13), 14, 16, 19, 23, 28, 34, 42, 52, 64, 80, 100, MOST)
_LEVELS = 4
_STEP = 1.3  # the least ratio between two levels' numbers of clusters
_TOP_FIT = 256  # about that of a thousand clusters with gaps between all, so that scores stay under 1


class Level(NamedTuple):
    """The consensus for one number of clusters, with the drafts that it came from."""

    labels: np.ndarray
    stability: np.ndarray
    drafts: Drafts
    fit: float

    @property
    def score(self) -> float:
        return float(self.stability[self.labels].mean() * self.fit)


def level(resamples: Resamples, k: int) -> Level:
    drafts = resamples.cut(k)
    labels = consensus(drafts, k, broad=True)
    own, joint = (flows(graph, labels, k) for graph in resamples.judge)
    # The first two rise with k and the last falls. The root leaves stability the larger say.
    fit = (max(modularity(own), 0) * max(information(own), 0) * gaps(joint) ** 2 / _TOP_FIT) ** (1 / 5)
    return Level(labels, stability(drafts.labels, labels, k), drafts, float(fit))


def climb(resamples: Resamples, most: int) -> dict[int, Level]:
    """Try ever more clusters until fit and score are past their peaks, then close in on the best score."""
    levels: dict[int, Level] = {}
    best = 2
    for k in (k for k in _LADDER if k <= most):
        levels[k] = level(resamples, k)
        best = max(levels, key=lambda k: levels[k].score)
        if k > max(2 * _LEVELS, 2 * max(levels, key=lambda k: levels[k].fit), _STEP * best):
            break
    while levels:
        below = max((k for k in levels if k < best), default=best)
        above = min((k for k in levels if k > best), default=best + 1)
        between = {(below + best + 1) // 2, (best + above) // 2} - set(levels)
        if not between:
            break
        levels |= {k: level(resamples, k) for k in between}
        best = max(levels, key=lambda k: levels[k].score)
    return dict(sorted(levels.items()))


def spread(scores: dict[int, float], chosen: int) -> list[int]:
    """The chosen number, and the best others that are not close to one already taken; rising."""
    taken = [chosen]
    for k in sorted(scores, key=lambda k: -scores[k]):
        if len(taken) < _LEVELS and all(max(k, other) >= _STEP * min(k, other) for other in taken):
            taken.append(k)
    return sorted(taken)
