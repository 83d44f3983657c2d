"""A quick two-dimensional map of an embedding: neighbours attract and random pairs repel.

Points are complex numbers here, so that one array operation moves both coordinates.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.neighbors import NearestNeighbors

_NEIGHBOURS = 10
_STRANGERS = 16  # random points that push on each point in a step
_STEPS = 120
_GRAVITY = 0.003  # keeps islands from drifting apart
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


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
    for rate in np.linspace(1.5, 0, _STEPS, endpoint=False).tolist():
        push = _push(points, points[rng.permutation(n)][strangers])
        points += rate * (_pull(points, neighbours) + push - _GRAVITY * points)
    xy = _principal_plane(np.column_stack([points.real, points.imag]))
    return np.column_stack([xy.real, xy.imag])


def _start(embedding: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give each cluster one of evenly spread places, as near as can be to where the main plane has it."""
    plane = _principal_plane(embedding.astype(float))
    plane /= plane.std() or 1
    _, codes = np.unique(labels, return_inverse=True)
    seats = np.arange(codes.max() + 1)
    centres = np.array([plane[codes == cluster].mean() for cluster in seats])
    spiral = np.sqrt((seats + 0.5) / len(seats)) * np.exp(1j * _GOLDEN_ANGLE * seats)
    places = (1.5 * spiral.real + 1j * spiral.imag) * (5 + 0.5 * np.sqrt(len(seats)))
    _, seats = linear_sum_assignment(np.abs(centres[:, None] * places.std() - places) ** 2)
    return places[seats][codes] + 0.5 * (plane - centres[codes])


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
    """A strong push from near `strangers`, as in UMAP, and a weak one that reaches far."""
    gap = points[:, None] - strangers
    squared = gap.real**2 + gap.imag**2
    return (gap * ((0.5 / (0.1 + squared) + 0.03) / (1 + squared))).sum(axis=1)
