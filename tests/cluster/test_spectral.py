import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import laplacian
from sklearn.datasets import make_blobs

from viewmend.cluster.graph import neighbours
from viewmend.cluster.spectral import spectrum


@pytest.mark.parametrize(("n", "spread"), [(90, 0.1), (500, 0.1), (500, 6)])
def test_the_spectrum_is_that_of_the_normalised_laplacian(n, spread):
    points = make_blobs(n, 3, centers=3, cluster_std=spread, random_state=0)[0]
    near, graph = neighbours(torch.from_numpy(points), 8, torch.Generator()), np.zeros((n, n))
    np.put_along_axis(graph, near, 1, 1)
    matrix = laplacian(graph + graph.T, normed=True)
    values, vectors = spectrum(near, 5, 0)
    assert_allclose(values, np.linalg.eigvalsh(matrix)[:5], atol=2e-3)
    assert_allclose(matrix @ vectors, vectors * values, atol=2e-3)
    assert_allclose(vectors.T @ vectors, np.eye(5), atol=1e-3)
