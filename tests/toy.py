"""A method simple enough that every finding is known, for tests of what all estimators share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.cluster import KMeans

from viewmend.data.assessment import Assessment
from viewmend.data.matrix import missing_rows, to_dense
from viewmend.data.stored import stored
from viewmend.estimators.base import MultiViewClusterer
from viewmend.estimators.contract import Fit

NAMES = ["a", "b", "c"]
STUCK = 77
EXPECTED_FAILURES = dict.fromkeys(
    ["check_estimator_sparse_array", "check_estimator_sparse_matrix"],
    "It takes whatever has predict_proba for a classifier, with a column for each class of y.",
)


def blobs(n=90, widths=(6, 4, 3), seed=0):
    """Float64 views of three groups; sample i is in group i % 3, whatever the seed."""
    rng = np.random.default_rng(seed)
    centres = [10 + 20 * ((np.arange(3)[:, None] + np.arange(d)) % 3) for d in widths]
    return [centre[np.arange(n) % 3] + rng.normal(size=(n, centre.shape[1])) for centre in centres]


def frames(matrices):
    """The views as DataFrames by name, with sample IDs s0, s1, ... and columns a0, a1, ..."""
    return {
        name: pd.DataFrame(m, [f"s{i}" for i in range(len(m))], [f"{name}{j}" for j in range(m.shape[1])])
        for name, m in zip(NAMES, matrices, strict=False)
    }


def damaged(matrices):
    """Copies of three views with one fault in each of the first seven samples."""
    a, b, c = (m.copy() for m in matrices)
    a[0] = 200 - np.arange(a.shape[1])  # garbage
    b[1] = np.nan  # missing
    c[2] = STUCK
    a[3] = a[10]  # another group's row, outvoted by b and c
    a[4], c[4] = a[11], np.nan  # a against b, with no third view to decide
    a[5], b[5], c[5] = np.nan, np.nan, np.nan
    b[6, 1] = np.nan  # a missing cell
    return [a, b, c]


def _distances(matrix, centres):
    """(n, k) mean squared distance over the known cells."""
    values = matrix.astype(float)
    cells = values.data if sparse.issparse(values) else values
    gaps = values.copy()
    (gaps.data if sparse.issparse(gaps) else gaps)[...] = np.isnan(cells)
    np.nan_to_num(cells, copy=False)
    total = (values * values).sum(axis=1)[:, None] - 2 * values @ centres.T + (centres**2).sum(axis=1)
    return (total - gaps @ (centres**2).T) / matrix.shape[1]


@stored
@dataclass
class ToyModel:
    centres: list
    reach: list
    kinds: list

    @property
    def n_clusters(self):
        return len(self.centres[0])

    @property
    def view_weights(self):
        return [1 / len(self.centres)] * len(self.centres)

    def assess(self, matrices):
        missing = np.column_stack([missing_rows(m) for m in matrices])
        stuck = np.column_stack(
            [_distances(m, np.full((1, m.shape[1]), STUCK))[:, 0] < 1e-6 for m in matrices]
        )
        distances = np.stack([_distances(*pair) for pair in zip(matrices, self.centres, strict=True)], axis=1)
        looks_sound = (distances.min(axis=2) < self.reach) & ~missing
        own = np.where(missing, -1, distances.argmin(axis=2))
        votes = ((own[..., None] == np.arange(self.n_clusters)) & looks_sound[..., None]).sum(axis=1)
        most = votes.max(axis=1, keepdims=True)
        leading = looks_sound & (np.take_along_axis(votes, own.clip(0), axis=1) == most)
        unresolved = leading & ((votes == most).sum(axis=1, keepdims=True) > 1)
        clean = np.select([missing, unresolved, leading, looks_sound], [0, 0.5, 0.9, 0.2], 0.05)
        return Assessment(
            proba=softmax(3.0 * votes, axis=1).astype(np.float32),
            embedding=np.sqrt((distances * looks_sound[..., None]).sum(axis=1).clip(0)).astype(np.float32),
            clean_proba=clean.astype(np.float32),
            look_proba=np.select([missing, looks_sound], [0, 0.9], 0.05).astype(np.float32),
            missing=missing,
            stuck=stuck & ~missing,
            unresolved=unresolved,
            view_cluster=own.astype(np.int32),
        )


class Toy(MultiViewClusterer):
    """k-means on the complete samples. Each view votes for its nearest centre; a far row is garbage."""

    def __init__(
        self,
        n_clusters=3,
        *,
        view_kinds=None,
        view_columns=None,
        max_samples=10_000,
        device="cpu",
        callback=None,
        random_state=0,
    ):
        self.n_clusters = n_clusters
        self.view_kinds = view_kinds
        self.view_columns = view_columns
        self.max_samples = max_samples
        self.device = device
        self.callback = callback
        self.random_state = random_state

    def _fit_sample(self, matrices, setup):
        if self.callback:
            self.callback(matrices, setup)
        k = int(np.max(setup.n_clusters or 3))
        joined = np.hstack([to_dense(m) for m in matrices]).astype(float)
        complete = ~np.isnan(joined).any(axis=1)
        means = KMeans(k, n_init=1, random_state=setup.seed).fit(joined[complete])
        order = np.argsort(means.cluster_centers_[:, 0])
        centres = np.split(
            means.cluster_centers_[order], np.cumsum([m.shape[1] for m in matrices])[:-1], axis=1
        )
        reach = [
            float(1 + 30 * np.median(_distances(m[np.flatnonzero(complete)], centre).min(axis=1)))
            for m, centre in zip(matrices, centres, strict=True)
        ]
        model = ToyModel(centres, reach, [kind or "continuous" for kind in setup.kinds])
        return Fit(
            model, {"inertia": [means.inertia_]}, model.assess(matrices).proba.argmax(axis=1), {k: 1.0}
        )
