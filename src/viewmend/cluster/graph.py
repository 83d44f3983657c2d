"""Neighbour graphs, and how well a partition fits them."""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from viewmend.prepare.neighbours import closest

NO_CUT = 0.003  # a partition that cuts fewer of a fine graph's edges follows gaps
_GAPS = 1.25  # at 1, halving a large group often outranks finding two rare ones
_WIDE, _FINE = 24, 10
_LINKS = 10  # of a row in a view's graph
_JITTER = 1e-3  # beside rows of length 1


def neighbours(points: Tensor, count: int, generator: torch.Generator) -> np.ndarray:
    """(n, count) each point's nearest others, nearest first. Ties fall at random, not by the rows' order."""
    points = points + _JITTER * torch.randn(points.shape, generator=generator)
    return closest(points, points, min(count, len(points) - 1), torch.arange(len(points))).numpy()


def reach(n: int, k: int, most: int) -> int:
    """How many neighbours to link among n samples: well under the size of one of k clusters."""
    return int(np.clip(n / max(1.5 * k, 12), 3, most))


def links(rows: np.ndarray, near: np.ndarray, n: int) -> sparse.csr_array:
    """(n, n) the symmetric graph between `rows` (m,) and their `near` (m, count); its weights sum to 1."""
    weights = np.full(near.size, 0.5 / max(near.size, 1), np.float32)
    graph = sparse.csr_array((weights, (rows.repeat(near.shape[1]), near.ravel())), shape=(n, n))
    return graph + graph.T


class Neighbours(NamedTuple):
    """Some points' nearest (n, count), to draft on; and the graph of the nearer ones, to count cuts on."""

    wide: np.ndarray
    fine: sparse.coo_array

    @classmethod
    def of(cls, points: Tensor, k: int, seed: int) -> Self:
        n = len(points)
        near = neighbours(points, reach(n, k, _WIDE), torch.Generator().manual_seed(seed))
        return cls(near, links(np.arange(n), near[:, : reach(n, k, _FINE)], n).tocoo())


class ViewGraph(NamedTuple):
    """One view's sound rows (m,) and each one's nearest among them (m, count), as positions among n."""

    rows: np.ndarray
    near: np.ndarray
    n: int

    def within(self, reach: int) -> sparse.csr_array:
        """The links to a few neighbours, spread over the `reach` nearest; fewer where sound rows are few."""
        reach = min(max(3, round(reach * (len(self.rows) / self.n) ** 0.5)), self.near.shape[1])
        ranks = np.linspace(0, reach - 1, min(reach, _LINKS)).round().astype(np.intp)
        return links(self.rows, self.near[:, ranks], self.n)


def flows(graph: sparse.sparray, labels: np.ndarray, k: int) -> np.ndarray:
    """(k, k) the weight of the edges between each two clusters."""
    edges = graph.tocoo()
    return np.bincount(labels[edges.row] * k + labels[edges.col], edges.data, k * k).reshape(k, k)


def information(flows: np.ndarray) -> np.ndarray:
    """The mutual information between the clusters at an edge's two ends, of (..., k, k) flows."""
    sizes = flows.sum(-1, keepdims=True) + 1e-12
    return (flows * np.log(flows / (sizes * sizes.mT) + 1e-12)).sum((-2, -1))


def modularity(flows: np.ndarray) -> np.ndarray:
    """The share of the edges that stay inside a cluster, less what chance would give."""
    return (flows.diagonal(0, -2, -1) - np.square(flows.sum(-1))).sum(-1)


def gaps(flows: np.ndarray) -> np.ndarray:
    """The log of the share of the edges that chance would cut, over the share that is cut."""
    return np.log1p(modularity(flows).clip(min=0) / (1 - flows.trace(0, -2, -1) + NO_CUT))


def merit(own: np.ndarray, joint: np.ndarray) -> np.ndarray:
    """Ranks partitions into as many clusters, by their flows in the views' own graphs and the joint one."""
    return information(own).clip(min=0) * gaps(joint) ** _GAPS
