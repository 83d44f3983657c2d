"""Scores of a clustering against known classes."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix

from viewmend.errors import InputError


def evaluate(truth: ArrayLike, labels: ArrayLike) -> dict[str, float]:
    """Score cluster labels against classes, as fractions.

    Samples whose class is unknown (None or NaN) are left out. A sample that got no cluster (-1)
    counts as a mistake in ACC and purity.

    Returns:
        `acc` (accuracy under the best one-to-one matching of clusters to classes), `nmi`, `ari`, and
        `purity` (accuracy when every cluster stands for its most common class).
    """
    truth, labels = np.asarray(truth), np.asarray(labels)
    if truth.ndim != 1 or truth.shape != labels.shape:
        raise InputError(f"Expected one class for each label, got shapes {truth.shape} and {labels.shape}.")
    classes = pd.factorize(truth)[0]
    classes, labels = classes[classes >= 0], labels[classes >= 0]
    if not len(classes):
        raise InputError("No sample has a known class.")
    clusters, names = pd.factorize(labels, use_na_sentinel=False)
    counts = contingency_matrix(classes, clusters) * np.array([name != -1 for name in names])
    return {
        "acc": float(counts[linear_sum_assignment(counts, maximize=True)].sum() / len(classes)),
        "nmi": float(normalized_mutual_info_score(classes, clusters)),
        "ari": float(adjusted_rand_score(classes, clusters)),
        "purity": float(counts.max(axis=0).sum() / len(classes)),
    }


def evaluate_detection(
    corrupted: np.ndarray, clean_proba: np.ndarray, missing: np.ndarray | None = None
) -> dict[str, float]:
    """Score clean probabilities against the true mask; all three arrays are (n, V).

    Missing rows are left out, since finding them takes no skill.

    Returns:
        `auroc` (the mean over the views that hold both kinds of row) and `false_alarms` (the share of
        sound rows whose clean probability is under one half). Either is NaN where it is undefined.
    """
    corrupted, clean_proba = np.asarray(corrupted, bool), np.asarray(clean_proba)
    if corrupted.shape != clean_proba.shape:
        raise InputError(f"The mask has shape {corrupted.shape}, but clean_proba has {clean_proba.shape}.")
    present = np.ones_like(corrupted) if missing is None else ~np.asarray(missing, bool)
    areas = [
        roc_auc_score(hit[keep], -proba[keep])
        for hit, proba, keep in zip(corrupted.T, clean_proba.T, present.T, strict=True)
        if 0 < hit[keep].sum() < keep.sum()
    ]
    alarms = clean_proba[present & ~corrupted] < 0.5
    return {
        "auroc": float(np.mean(areas)) if areas else np.nan,
        "false_alarms": float(alarms.mean()) if alarms.size else np.nan,
    }
