"""What a fitted model says about some samples."""

from typing import NamedTuple

import numpy as np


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
