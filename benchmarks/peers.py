"""What one would use instead. Each function takes matrices and the number of clusters, and gives labels."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from viewmend.bench.baselines import JoinedKMeans, JoinedSpectral, reduced
from viewmend.data.matrix import Matrix

Peer = Callable[[list[Matrix], int], np.ndarray]
REFERENCE = "scikit-learn k-means"


def kmeans(matrices: list[Matrix], k: int) -> np.ndarray:
    """Median imputation, standardising, 32 principal components, unit rows, and k-means with ten starts."""
    return JoinedKMeans(k, random_state=0).fit(matrices).labels_


def spectral(matrices: list[Matrix], k: int) -> np.ndarray:
    """The same features, and spectral clustering of their neighbour graph."""
    return JoinedSpectral(k, random_state=0).fit(matrices).labels_


def muon_wnn(matrices: list[Matrix], k: int) -> np.ndarray:
    """muon's weighted nearest neighbours on the same features, then spectral clustering of that graph.

    Leiden cannot be told k.
    """
    import anndata
    import muon
    import scanpy
    from sklearn.cluster import spectral_clustering

    modalities = {f"view{v}": anndata.AnnData(reduced(matrix, 0)) for v, matrix in enumerate(matrices)}
    for name, modality in modalities.items():
        modality.var_names = [f"{name}_{column}" for column in modality.var_names]
        scanpy.pp.neighbors(modality, use_rep="X")
    data = muon.MuData(modalities)
    muon.pp.neighbors(data)
    return spectral_clustering(data.obsp["connectivities"], n_clusters=k, random_state=0)


def mvlearn_coreg(matrices: list[Matrix], k: int) -> np.ndarray:
    """mvlearn's co-regularised spectral clustering on the same features."""
    from mvlearn.cluster import MultiviewCoRegSpectralClustering

    features = [reduced(matrix, 0).astype(float) for matrix in matrices]
    return MultiviewCoRegSpectralClustering(n_clusters=k, random_state=0).fit_predict(features)


def installed_peers(small: bool) -> dict[str, Peer]:
    """The reference; then, for data that is `small` enough for a graph, the others that are installed."""
    others = {
        "scikit-learn spectral": ("sklearn", spectral),
        "muon WNN": ("muon", muon_wnn),
        "mvlearn co-regularised": ("mvlearn", mvlearn_coreg),
    }
    return {REFERENCE: kmeans} | {
        name: peer for name, (module, peer) in others.items() if small and find_spec(module)
    }
