"""What a fitted model says about some samples."""

from typing import NamedTuple, Protocol

import numpy as np

from viewmend.data.matrix import Matrix


class Assessment(NamedTuple):
    """One row a sample in every field; n samples, V views, k clusters.

    Attributes:
        proba: (n, k) float32 cluster probabilities; uniform where a sample has no view.
        embedding: (n, d) float32.
        clean_proba: (n, V) float32 probability that the row is sound, on all evidence; 0 where missing.
        look_proba: (n, V) float32, the same on the row's own look, before the other views are heard.
        missing: (n, V) bool, the row is absent.
        stuck: (n, V) bool, the row repeats a reading that is known to mean nothing.
        unresolved: (n, V) bool, the row is in a conflict in which nobody can say which side is wrong.
        view_cluster: (n, V) int32, the cluster that the row points to alone; -1 where missing.
    """

    proba: np.ndarray
    embedding: np.ndarray
    clean_proba: np.ndarray
    look_proba: np.ndarray
    missing: np.ndarray
    stuck: np.ndarray
    unresolved: np.ndarray
    view_cluster: np.ndarray


class Model(Protocol):
    """A fitted method: a `@stored` dataclass that keeps no sample IDs and no copy of its training table."""

    @property
    def n_clusters(self) -> int: ...

    @property
    def kinds(self) -> list[str]:
        """The kind that each view was treated as."""

    @property
    def view_weights(self) -> list[float]:
        """One weight a view; they sum to 1."""

    def assess(self, matrices: list[Matrix]) -> Assessment:
        """Judge each sample from its own rows alone, without changing the matrices.

        The matrices are in memory, in fit order and free of infinities. A sample may have no view, and
        a view that was dense at fit may come sparse, or the reverse.
        """
