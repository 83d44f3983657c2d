"""Draft clusterings of resamples, for any number of clusters.

Each resample weighs the samples at random (the Bayesian bootstrap) and pools them into a few hundred small
cells. Clustering the cells costs next to nothing, so every number of clusters can be tried on every resample.
"""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import linalg, sparse
from scipy.cluster.hierarchy import linkage
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from viewmend.cluster.graph import flows, links, merit
from viewmend.cluster.k_means import lloyd
from viewmend.data.threads import in_threads

_CELLS = 200  # or two a cluster, if that is more
_BUDGET = 256  # resamples of more cells than this are fewer in proportion
_NARROWEST = 6  # neighbours
_STEPS = 5
_SPARE = 20  # the most further pieces that clusters are joined from


class Drafts(NamedTuple):
    """One clustering a resample: `labels` (R, n), and the `merit` (R,) of each."""

    labels: np.ndarray
    merit: np.ndarray


class Judge(NamedTuple):
    """The graphs that drafts are judged on: the views' own, pooled, and a fine one of the joined views."""

    own: sparse.coo_array
    joint: sparse.coo_array

    def merit(self, labels: np.ndarray, k: int) -> float:
        return float(merit(flows(self.own, labels, k), flows(self.joint, labels, k)))

    def ranked(self, partitions: np.ndarray, k: int) -> Drafts:
        """(R, n) partitions, each with its merit."""
        return Drafts(partitions, np.array([self.merit(labels, k) for labels in partitions]))


class Resamples:
    """`count` resamples of (n, d) points and their (n, r) nearest, to cut into at most `most` clusters."""

    def __init__(
        self, points: Tensor, near: np.ndarray, judge: Judge, count: int, most: int, seed: int
    ) -> None:
        self.judge, (n, widest), rng = judge, near.shape, np.random.default_rng(seed)
        graph = links(np.arange(n), near[:, : max(3, 2 * widest // 3)], n)
        walk = sparse.csr_array(graph / graph.sum(1)[:, None])
        smooth = walk @ (walk @ points.numpy())
        directions = normalize(torch.from_numpy(smooth - smooth.mean(0))).numpy()

        m = min(n, max(min(_CELLS, n // 3), 2 * most))
        count = max(2, min(count, count * _BUDGET // m))
        lots, weights = rng.random((count, n)), rng.exponential(size=(count, n)).astype(np.float32) + 1e-3
        # Narrow neighbourhoods follow winding gaps and keep small groups; wide ones bridge chance gaps.
        reaches = np.geomspace(min(_NARROWEST, widest), widest, count).round().astype(int)

        def pooled(r: int) -> tuple[np.ndarray, ...]:
            cells = _cells(smooth, near, m, lots[r])
            members = sparse.csc_array((weights[r], cells, np.arange(n + 1)), (m, n))
            sizes = members.sum(1)
            centres = members @ directions / sizes[:, None]
            tree = linkage(torch.pdist(torch.from_numpy(centres)).numpy(), "ward")[:, :2].astype(np.intp)
            vectors = _eigenvectors(near[:, : reaches[r]], cells, weights[r], m)[:, :most]
            return cells, tree, sizes, centres, vectors, np.float32([flows(g, cells, m) for g in judge])

        self.cells, self.trees, *rest = map(np.stack, zip(*in_threads(pooled, range(count)), strict=True))
        self.sizes, self.centres, self.vectors, self.flows = map(torch.from_numpy, rest)

    def cut(self, k: int) -> Drafts:
        """For each resample, the better of k-means, for compact groups, and spectral clustering."""
        labels = torch.stack([self._k_means(k), self._spectral(k)])
        members = np.eye(k, dtype=np.float32)[labels.numpy()[:, :, None]]
        merits = merit(*np.moveaxis(members.mT @ self.flows.numpy() @ members, 2, 0))
        best = labels.numpy()[merits.argmax(0), np.arange(len(self.cells))]
        return Drafts(np.take_along_axis(best, self.cells, 1), merits.max(0))

    def joined(self, k: int) -> np.ndarray:
        """(R, n) drafts that are cut finer and joined again, which keeps rare groups that stand apart."""
        count = min(pieces(k), self.vectors.shape[2])
        parts = np.take_along_axis(self._spectral(count).numpy(), self.cells, 1)
        return np.stack([_joined(flows(self.judge.joint, labels, count), k)[labels] for labels in parts])

    def some(self) -> Self:
        """Every third resample."""
        few = copy(self)
        vars(few).update({name: value[::3] for name, value in vars(self).items() if name != "judge"})
        return few

    def _k_means(self, k: int) -> Tensor:
        """Started from Ward's tree."""
        start = torch.from_numpy(np.stack([_cut_tree(tree, k) for tree in self.trees]))
        members = one_hot(start, k).mT * self.sizes[:, None]
        return lloyd(self.centres, members @ self.centres / members.sum(2, keepdim=True), _STEPS, self.sizes)[
            0
        ]

    def _spectral(self, k: int) -> Tensor:
        """Started from the pivots of a QR decomposition (Damle, Minden and Ying, 2019)."""
        vectors = self.vectors[..., :k]
        pivots = np.stack([linalg.qr(v.T, mode="r", pivoting=True)[1][:k] for v in vectors.numpy()])
        points = normalize(vectors, dim=2)
        return lloyd(points, points[np.arange(len(points))[:, None], pivots], _STEPS, self.sizes)[0]


def pieces(k: int) -> int:
    """How many pieces k clusters are joined from."""
    return k + min(k + 4, _SPARE)


def _joined(flows: np.ndarray, k: int) -> np.ndarray:
    """Each piece's cluster, after joining the two that lower the normalised cut most, until k are left."""
    cluster, done = np.arange(len(flows)), np.eye(len(flows), dtype=bool)
    for _ in range(len(flows) - k):
        sizes, inner = flows.sum(1) + 1e-12, flows.diagonal()
        kept = inner / sizes
        gains = (inner[:, None] + inner + 2 * flows) / (sizes[:, None] + sizes) - kept[:, None] - kept
        a, b = np.unravel_index(np.where(done, -np.inf, gains).argmax(), gains.shape)
        flows[a] += flows[b]
        flows[:, a] += flows[:, b]
        flows[b] = flows[:, b] = 0
        done[b] = done[:, b] = True
        cluster[cluster == b] = a
    return np.unique(cluster, return_inverse=True)[1]


def _cells(points: np.ndarray, near: np.ndarray, m: int, lots: np.ndarray) -> np.ndarray:
    """(n,) each point's nearest of m seeds. A seed draws a lower lot than its neighbours, so they spread."""
    beaten = (lots[near[:, : max(2, len(points) // m)]] < lots[:, None]).sum(1)
    seeds = np.argsort(beaten + lots)[:m]
    cells = (points @ points[seeds].T - np.square(points[seeds]).sum(1) / 2).argmax(1)
    cells[seeds] = np.arange(m)
    return cells


def _eigenvectors(near: np.ndarray, cells: np.ndarray, weight: np.ndarray, m: int) -> np.ndarray:
    """Of the normalised graph between the m cells, the smoothest first."""
    edges = np.bincount(
        (cells[:, None] * m + cells[near]).ravel(), (weight[:, None] * weight[near]).ravel(), m * m
    )
    graph = (edges.reshape(m, m) + edges.reshape(m, m).T).astype(np.float32)
    scale = graph.sum(1) ** -0.5
    return linalg.eigh(graph * scale * scale[:, None], driver="evd")[1][:, ::-1]


def _cut_tree(merges: np.ndarray, k: int) -> np.ndarray:
    """The leaves' clusters after all but the last k - 1 merges. SciPy's `cut_tree` loops in Python."""
    m = len(merges) + 1
    parent = np.arange(2 * m - k)
    parent[merges[: m - k]] = np.arange(m, 2 * m - k)[:, None]
    for _ in range(m.bit_length()):
        parent = parent[parent]
    return np.unique(parent[:m], return_inverse=True)[1]
