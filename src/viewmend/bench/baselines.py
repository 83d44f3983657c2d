"""Plain scikit-learn pipelines to compare with. Like every method here, they fit a list of matrices."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from viewmend.data.matrix import Matrix, to_dense

_COMPONENTS = 32


def reduced(view: Matrix, seed: int | None) -> np.ndarray:
    """Fill gaps with medians, standardise, keep 32 principal components and give rows unit length.

    Counts that are over 90% zeros get log1p and TF-IDF instead of standardising, and stay sparse.
    """
    stored = view if isinstance(view, np.ndarray) else view.data
    if np.count_nonzero(stored) < 0.1 * view.shape[0] * view.shape[1] and not (stored < 0).any():
        view = sparse.csr_array(view, dtype=np.float32, copy=True)
        view.data = np.log1p(np.nan_to_num(view.data))
        steps = [TfidfTransformer()]
    else:
        view = to_dense(view)
        steps = [SimpleImputer(strategy="median"), StandardScaler()]
    if min(view.shape) > _COMPONENTS:
        steps.append(PCA(_COMPONENTS, random_state=seed))
    features = make_pipeline(*steps, Normalizer()).fit_transform(view)
    return features.toarray() if sparse.issparse(features) else features


class JoinedKMeans:
    """k-means, the best of ten starts, on the reduced views side by side, or on the one at index `view`."""

    def __init__(self, n_clusters: int, random_state: int | None = None, view: int | None = None) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state
        self.view = view

    def fit(self, views: Sequence[Matrix]) -> Self:
        used = views if self.view is None else [views[self.view]]
        self.labels_ = self._cluster(np.hstack([reduced(view, self.random_state) for view in used]))
        return self

    def _cluster(self, features: np.ndarray) -> np.ndarray:
        return KMeans(self.n_clusters, n_init=10, random_state=self.random_state).fit_predict(features)


class JoinedSpectral(JoinedKMeans):
    """Spectral clustering of the graph of 30 nearest neighbours, on the same features."""

    def _cluster(self, features: np.ndarray) -> np.ndarray:
        neighbours = min(30, max(2, len(features) // self.n_clusters))
        return SpectralClustering(
            self.n_clusters,
            affinity="nearest_neighbors",
            n_neighbors=neighbours,
            random_state=self.random_state,
        ).fit_predict(features)
