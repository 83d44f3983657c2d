"""Neighbour graphs, and how well a partition fits them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from viewmend.prepare.neighbours import closest


def neighbours(points: Tensor, count: int) -> np.ndarray:
    """(n, count) each point's nearest others, nearest first."""
    itself = torch.arange(len(points), device=points.device)
    return closest(points, points, max(1, min(count, len(points) - 1)), itself).cpu().numpy()


class ViewGraph(NamedTuple):
    """One view's sound rows (m,) and each one's nearest among them (m, count), as positions in the sample."""

    rows: np.ndarray
    near: np.ndarray

    def flows(self, labels: np.ndarray, k: int) -> np.ndarray:
        """(k, k) the share of the edges that runs between each two clusters."""
        edges = (labels[self.rows, None] * k + labels[self.near]).ravel()
        table = np.bincount(edges, minlength=k * k).reshape(k, k)
        return (table + table.T) / max(2 * len(edges), 1)


def view_graphs(features: Tensor, reliability: Tensor, count: int) -> list[ViewGraph]:
    graphs = []
    for points, trust in zip(features, reliability.T, strict=True):
        rows = np.flatnonzero((trust >= 0.5).cpu().numpy())
        rows = rows if len(rows) > 1 else np.arange(len(points))
        reach = max(3, round(count * (len(rows) / len(points)) ** 0.5))
        graphs.append(ViewGraph(rows, rows[neighbours(points[rows], reach)]))
    return graphs


def information(flows: np.ndarray) -> float:
    """The mutual information between the clusters at an edge's two ends."""
    sizes = flows.sum(1) + 1e-12
    return float((flows * np.log(flows / np.outer(sizes, sizes) + 1e-12)).sum())


def retention(flows: np.ndarray) -> float:
    """The share of a cluster's edges that stay inside it, above chance, as a mean over clusters."""
    sizes = flows.sum(1)
    return float(np.mean((flows.diagonal() / (sizes + 1e-12) - sizes) / (1 - sizes + 1e-12)))


def modularity(flows: np.ndarray) -> float:
    return float(flows.trace() - np.square(flows.sum(1)).sum())
