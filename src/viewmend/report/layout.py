"""A quick two-dimensional map of an embedding: neighbours attract and random pairs repel.

Points are complex numbers here, so that one array operation moves both coordinates.
"""

import numpy as np
from sklearn.neighbors import NearestNeighbors

_NEIGHBOURS = 10
_STRANGERS = 16  # random points that push on each point in a step
_STEPS = 200
_START_RADIUS = 6.0


def lay_out(embedding: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(n, 2) positions, wider than tall, for a few thousand rows of an embedding.

    `labels` only set where the points start. The forces come from the embedding's neighbour graph,
    so clusters that the embedding does not separate run together.
    """
    n = len(embedding)
    if n < 3:
        return np.column_stack([np.arange(n), np.zeros(n)])
    rng = np.random.default_rng(0)
    # Few neighbours in small data, or every cluster would be tied to the others.
    search = NearestNeighbors(n_neighbors=int(np.clip(n // len(np.unique(labels)) // 2, 1, _NEIGHBOURS)))
    neighbours = search.fit(embedding).kneighbors(return_distance=False)
    points = _start(embedding, labels) + 0.01 * rng.normal(size=(n, 2)) @ [1, 1j]
    points = points.astype(np.complex64)
    strangers = rng.integers(n, size=(n, _STRANGERS))
    for rate in np.linspace(1, 0, _STEPS, endpoint=False).tolist():
        push = _push(points, points[rng.permutation(n)][strangers])
        points += rate * (_pull(points, neighbours) + push)
    xy = _principal_plane(np.column_stack([points.real, points.imag]))
    return np.column_stack([xy.real, xy.imag])


def _start(embedding: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The main plane of the embedding, with each cluster drawn in toward its centre."""
    drawn_in = embedding.astype(float)
    for cluster in np.unique(labels):
        members = labels == cluster
        drawn_in[members] = 0.9 * drawn_in[members].mean(axis=0) + 0.1 * drawn_in[members]
    plane = _principal_plane(drawn_in)
    return plane * _START_RADIUS / (plane.std() or 1)


def _principal_plane(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :2]
    return centred @ axes @ np.array([1, 1j])[: axes.shape[1]]


def _pull(points: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Descent on log(1 + d²) along each edge of the neighbour graph, at both of its ends."""
    gap = points[neighbours] - points[:, None]
    force = gap * (1 / neighbours.shape[1] / (1 + gap.real**2 + gap.imag**2))
    moves = force.sum(axis=1)
    np.subtract.at(moves, neighbours.ravel(), force.ravel())
    return moves


def _push(points: np.ndarray, strangers: np.ndarray) -> np.ndarray:
    """Descent on log(1 + 1/d²) for each point and its row of `strangers`, softened near zero."""
    gap = points[:, None] - strangers
    squared = gap.real**2 + gap.imag**2
    return (gap * (0.5 / ((0.1 + squared) * (1 + squared)))).sum(axis=1)
