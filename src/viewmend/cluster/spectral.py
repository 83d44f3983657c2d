"""Spectral clustering of a neighbour graph."""

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import eigsh
from torch.nn.functional import normalize

from viewmend.cluster.k_means import k_means

_DENSE_NODES = 400


def spectral_labels(vectors: np.ndarray | torch.Tensor, seed: int, starts: int = 4) -> np.ndarray:
    """One cluster for each column of the (n, k) eigenvectors."""
    return k_means(normalize(torch.as_tensor(vectors)), vectors.shape[1], seed, starts)


def spectrum(near: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The normalised Laplacian's smallest eigenvalues, rising, and their eigenvectors (n, count)."""
    n, degree = near.shape
    graph = sparse.csr_array((np.ones(near.size), near.ravel(), np.arange(n + 1) * degree), shape=(n, n))
    graph = graph + graph.T
    scale = graph.sum(1) ** -0.5
    graph = sparse.csr_array(graph * scale[:, None] * scale)
    count = min(count, n)
    if n <= max(_DENSE_NODES, 3 * count):
        values, vectors = torch.linalg.eigh(torch.eye(n) - torch.from_numpy(graph.toarray()))
        return values[:count].numpy(), vectors[:, :count].numpy()
    # Lanczos finds one vector of a repeated eigenvalue. Each separate part of the graph has the
    # eigenvalue 1 and a known vector, so those are written down and projected out.
    n_parts, part = sparse.csgraph.connected_components(graph, directed=False)
    known = (part[:, None] == np.argsort(-np.bincount(part), kind="stable")[:count]) / scale[:, None]
    known /= np.linalg.norm(known, axis=0)
    if n_parts >= count:
        return np.zeros(count), known
    rest = sparse.linalg.LinearOperator((n, n), lambda x: graph @ x - known @ (known.T @ x), dtype=float)
    start = np.random.default_rng(seed).normal(size=n)
    values, vectors = eigsh(rest, count - n_parts, which="LA", tol=1e-3, v0=start)
    return np.r_[np.zeros(n_parts), 1 - values[::-1]], np.hstack([known, vectors[:, ::-1]])
