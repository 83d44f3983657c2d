"""A stand-in for a fitted model whose every finding is known, so that the report's tests need no fit."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from viewmend import Views
from viewmend.data.assessment import Assessment
from viewmend.data.layout import arrange_first
from viewmend.estimators.markers import find_markers
from viewmend.report import summarize


class KnownFit(BaseEstimator):
    """Three views of blobs. The second has 20% bad and 20% missing rows; 25% of the third point elsewhere.

    Column 0 of each view holds the row's position, which is how `assess` knows a sample.
    """

    column_types = support_ = None

    def __init__(self, n=300, k=3, names=("rna", "protein", "image")):
        self.n, self.k, self.names = n, k, names

    def fit(self, X=None):
        rng, n, k, rows = np.random.default_rng(0), self.n, self.k, np.arange(self.n)
        self.n_clusters_, self.view_names_ = k, list(self.names)
        self.labels_ = rng.permutation(n) % k
        self.confidence_ = rng.uniform(0.7, 1, n).astype(np.float32)
        self.embedding_ = (1.5 * rng.normal(size=(k, 16))[self.labels_] + rng.normal(size=(n, 16))).astype(
            "f"
        )
        self.missing_ = np.zeros((n, 3), bool)
        self.missing_[:, 1] = rows % 5 == 0
        self.clean_proba_ = np.ones((n, 3), np.float32)
        self.clean_proba_[:, 1] = np.select([rows % 5 == 0, rows % 5 == 1], [0, 0.1], 1)
        self.view_kinds_ = dict.fromkeys(self.names, "continuous")
        self.view_weights_ = np.array([0.5, 0.3, 0.2])
        self.k_scores_ = {other: 1 / (1 + abs(other - k - 0.1)) for other in range(max(2, k - 8), k + 9)}
        self.history_ = {"train/contrast": (1 + 4 * 0.99 ** np.arange(500)).tolist()}
        self.levels_, self.cell_issues = self.labels_[:, None], []
        self.layout_ = arrange_first(self.views())[1]
        return self

    def _arrange(self, views):
        return arrange_first(views)[0]

    _corrected = _arrange

    def views(self):
        rows = np.arange(self.n)
        matrices = [np.column_stack([rows, self.embedding_[:, 5 * v : 5 * v + 5]]) for v in range(3)]
        matrices[1][self.missing_[:, 1], 1:] = np.nan
        columns = [[f"{name}_{j}" for j in range(6)] for name in self.names]
        classes = np.array([f"class {chr(90 - c % 26)}{c}" for c in range(self.k)])[self.labels_]
        return Views(matrices, self.names, np.char.add("s", rows.astype(str)), classes, columns)

    def assess(self, views):
        rows = views.matrices[0][:, 0].astype(int)
        labels, clean, missing = self.labels_[rows], self.clean_proba_[rows], self.missing_[rows]
        votes = np.column_stack([labels, labels + (clean[:, 1] < 0.5), labels + (rows % 4 == 0)]) % self.k
        never = np.zeros_like(missing)
        proba, votes = np.eye(self.k)[labels], np.where(missing, -1, votes)
        return Assessment(proba, self.embedding_[rows], clean, clean, missing, never, never, votes)

    def find_markers(self, views, top):
        return find_markers(views, self.labels_, self.clean_proba_ >= 0.5, top)

    def find_issues(self, views):
        rows, columns = np.nonzero(self.clean_proba_ < 0.5)
        issues = {
            "sample": views.sample_ids[rows],
            "view": np.array(self.names)[columns],
            "issue": np.where(self.missing_[rows, columns], "missing", "garbage"),
            "clean_proba": self.clean_proba_[rows, columns],
            "cluster": self.labels_[rows],
            "view_cluster": (self.labels_[rows] + 1) % self.k,
            "detail": "The row does not look like the other rows of this view.",
            "belongs_to": None,
        }
        return pd.DataFrame(issues).sort_values("clean_proba", kind="stable")

    def find_cell_issues(self, views, threshold):
        columns = ["sample", "view", "column", "issue", "clean_proba", "detail"]
        return pd.DataFrame(self.cell_issues, columns=columns).assign(value=-999.0, expected=0.5)

    def summary(self, views=None):
        views = self.views() if views is None else views
        return summarize(self, views, self.find_issues(views))
