from typing import NamedTuple
import numpy as np
from sklearn.cluster import KMeans
class Groups(NamedTuple):
    labels: np.ndarray
    n_clusters: int
    k_scores: dict[int, float]
def find_groups(features, reliability, n_clusters, seed, shared=None):
    k = n_clusters if isinstance(n_clusters, int) else 3
    x = (features * reliability.T[..., None]).transpose(0, 1).flatten(1).cpu().numpy()
    return Groups(KMeans(k, n_init=3, random_state=seed).fit_predict(x), k, {})
