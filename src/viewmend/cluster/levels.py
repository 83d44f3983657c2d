"""Choose the number of clusters, and the other levels worth reporting.

A number's score is how far its clusters hold across resamples, times the cube root of their modularity in
the views' own neighbour graphs. The best score wins, unless the data is one cloud.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from viewmend.cluster.consensus import consensus, stability
from viewmend.cluster.drafts import Drafts, Resamples
from viewmend.cluster.graph import flows, modularity

MOST = 128
_LADDER = (*range(2, 13), 14, 16, 19, 23, 28, 34, 42, 52, 64, 80, 100, MOST)
_LEVELS = 4
_STEP = 1.3  # the least ratio between two levels' numbers of clusters


class Level(NamedTuple):
    """The consensus for one number of clusters, with the drafts that it came from."""

    labels: np.ndarray
    stability: np.ndarray
    modularity: float
    drafts: Drafts

    @property
    def score(self) -> float:
        return float(self.stability.mean() * max(self.modularity, 0) ** (1 / 3))


def level(drafts: Drafts, k: int, evidence: sparse.sparray) -> Level:
    labels = consensus(drafts, k)
    return Level(labels, stability(drafts, labels, k), float(modularity(flows(evidence, labels, k))), drafts)


def climb(resamples: Resamples, evidence: sparse.sparray, most: int) -> dict[int, Level]:
    """Try ever more clusters, up to `most`, then close in on the best between the ladder's rungs."""
    levels: dict[int, Level] = {}
    best = 2
    for k in (k for k in _LADDER if k <= most):
        levels[k] = level(resamples.cut(k), k, evidence)
        best = max(levels, key=lambda k: levels[k].score)
        if (
            k > 4 * best and levels[k].modularity < levels[best].score ** 3
        ):  # no stability could make up for it
            break
    while levels:
        below = max((k for k in levels if k < best), default=best)
        above = min((k for k in levels if k > best), default=most + 1)
        between = {(below + best + 1) // 2, (best + above) // 2} - set(levels)
        if not between:
            break
        levels |= {k: level(resamples.cut(k), k, evidence) for k in between}
        best = max(levels, key=lambda k: levels[k].score)
    return dict(sorted(levels.items()))


def spread(scores: dict[int, float], chosen: int) -> list[int]:
    """The chosen number, and the best others that are not close to one already taken; rising."""
    taken = [chosen]
    for k in sorted(scores, key=lambda k: -scores[k]):
        if len(taken) < _LEVELS and all(max(k, other) >= _STEP * min(k, other) for other in taken):
            taken.append(k)
    return sorted(taken)
