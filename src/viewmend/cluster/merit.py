"""Score candidate clusterings without labels, and pick one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from viewmend.cluster.graph import ViewGraph, information, retention
from viewmend.metrics import evaluate

NEAR_TIE = 1.03
_ALIKE = 0.8  # the share of samples on which two partitions are much the same
_CLEAN_CUT = 0.01  # a partition that cuts fewer of the fine graph's edges follows real gaps


class Candidate(NamedTuple):
    """`cut` is the share of the fine graph's edges cut; `graph_merit` does not favour round clusters."""

    labels: np.ndarray
    merit: float
    cut: float
    graph_merit: float


@dataclass
class Judge:
    """Scores partitions of the points without labels; `say` (V,) weighs the views' graphs."""

    points: Tensor
    fine: np.ndarray
    graphs: list[ViewGraph]
    say: np.ndarray
    k: int

    def score(self, labels: np.ndarray, factor: float = 1) -> Candidate:
        """Merit is a product, as each factor alone can be fooled: by equal slices, islands, round blobs."""
        flows = [graph.flows(labels, self.k) for graph in self.graphs]
        # A geometric mean: a weak view had little part in the partition, so its say is the freshest.
        told = np.exp(np.average([np.log(max(information(f), 0) + 1e-3) for f in flows], 0, self.say))
        kept = np.average([retention(f) for f in flows], 0, self.say)
        members = torch.eye(self.k)[labels]
        sums = members.T @ (self.points - self.points.mean(0))
        between = float((sums.square().sum(1) / members.sum(0).clamp_min(1)).sum())
        cut = np.mean(labels[self.fine] != labels[:, None])
        graph_merit = told * max(kept, 0) * (cut + 0.003) ** -0.1
        return Candidate(labels, factor * graph_merit * between, cut, graph_merit)


def by_merit(candidates: list[Candidate]) -> list[np.ndarray]:
    return [candidate.labels for candidate in sorted(candidates, key=lambda candidate: -candidate.merit)]


def best_of(candidates: list[Candidate]) -> Candidate:
    """The highest merit, with two exceptions.

    The first candidate is the plainest and swings least with the seed, so it wins a near tie with one that
    is much the same. And merit would slice a large group rather than keep a small one, so some is given up
    for following real gaps.
    """
    first, best = candidates[0], max(candidates, key=lambda candidate: candidate.merit)
    if first.merit * NEAR_TIE >= best.merit and evaluate(first.labels, best.labels)["acc"] > _ALIKE:
        best = first
    clean = [candidate for candidate in candidates if candidate.cut < min(_CLEAN_CUT, 0.7 * best.cut)]
    return max([best, *clean], key=lambda c: c.graph_merit * (min(c.cut, _CLEAN_CUT) + 0.001) ** -0.25)
