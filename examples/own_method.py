"""Compare a method of your own with ViewMend and k-means, on clean and on corrupted data.

From this folder, the same on labelled files: viewmend bench FILE... --methods own_method.Ward,viewmend
"""

from tempfile import TemporaryDirectory

import numpy as np
from sklearn.cluster import AgglomerativeClustering

from viewmend.bench import compare
from viewmend.bench.baselines import reduced
from viewmend.datasets import make_views


class Ward:
    """A method takes `n_clusters` and `random_state`; `fit` sets `labels_` from a list of matrices."""

    def __init__(self, n_clusters: int, random_state: int) -> None:
        self.n_clusters, self.random_state = n_clusters, random_state

    def fit(self, views: list[np.ndarray]) -> Ward:
        joined = np.hstack([reduced(view, self.random_state) for view in views])
        self.labels_ = AgglomerativeClustering(self.n_clusters).fit_predict(joined)
        return self


if __name__ == "__main__":
    sets = {"generated": make_views(300, 5, (40, 30, 20), random_state=0)}
    with TemporaryDirectory() as folder:  # name a folder instead to keep the tables and plots
        results = compare(
            sets, folder, methods=[Ward, "viewmend", "kmeans"], noise=["stuck"], rates=[0, 0.5], seeds=1
        )
    print(results.pivot_table("acc", "method", "rate"))
