"""What a fitted model says about some samples."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from viewmend.data.matrix import Matrix

NOVEL = 0.5  # the novelty from which a sample is new to the model, and its measured values are left alone
ROW_ISSUES = ("stuck", "garbage", "conflict", "missing")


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
        levels: (n, L) int32 clusterings from coarse to fine, one of which is the labels; -1 for no view.
        novelty: (n,) float32 from 0 to 1; from `NOVEL` on, the sample is far from every cluster.

    A model may leave out the last two, which then are the labels alone, and 0.
    """

    proba: np.ndarray
    embedding: np.ndarray
    clean_proba: np.ndarray
    look_proba: np.ndarray
    missing: np.ndarray
    stuck: np.ndarray
    unresolved: np.ndarray
    view_cluster: np.ndarray
    levels: Any = None
    novelty: Any = None


def completed(found: Assessment) -> Assessment:
    """A model's assessment with the fields that it may leave out."""
    levels = found.proba.argmax(axis=1)[:, None] if found.levels is None else found.levels
    novelty, seen = 0 if found.novelty is None else found.novelty, ~found.missing.all(axis=1)
    return found._replace(
        levels=np.where(np.expand_dims(seen, 1), levels, -1).astype(np.int32),
        novelty=np.where(seen, novelty, 0).astype(np.float32),
    )


def row_issues(found: Assessment) -> np.ndarray:
    """(n, V) what is wrong with each row if it is bad, as a position in `ROW_ISSUES`."""
    alone = np.sum(~found.missing, axis=1, keepdims=True) < 2
    cases = {"missing": found.missing, "stuck": found.stuck, "garbage": (found.look_proba < 0.5) | alone}
    return np.select(list(cases.values()), list(map(ROW_ISSUES.index, cases)), ROW_ISSUES.index("conflict"))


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
