import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import laplacian
from sklearn.datasets import make_blobs
from sklearn.metrics import mutual_info_score

from viewmend.cluster.graph import ViewGraph, information, modularity, neighbours, retention, view_graphs
from viewmend.cluster.spectral import spectrum


def test_graph_scores_match_plain_counts_of_edges():
    labels = np.array([0, 0, 0, 1, 1, 2, 2, 2])
    rows, near = np.array([0, 1, 3, 4, 5, 7]), np.array([[1, 3], [0, 5], [4, 0], [3, 7], [7, 1], [5, 4]])
    edges = [(labels[i], labels[j]) for i, others in zip(rows, near, strict=True) for j in others]
    left, right = np.array(edges + [edge[::-1] for edge in edges]).T
    sizes = [np.mean(left == c) for c in range(3)]
    flows = ViewGraph(rows, near).flows(labels, 3)
    assert_allclose(flows, [[np.mean((left == a) & (right == b)) for b in range(3)] for a in range(3)])
    assert information(flows) == pytest.approx(mutual_info_score(left, right))
    assert modularity(flows) == pytest.approx(np.mean(left == right) - sum(size**2 for size in sizes))
    kept = [(np.mean(right[left == c] == c) - sizes[c]) / (1 - sizes[c]) for c in range(3)]
    assert retention(flows) == pytest.approx(np.mean(kept))


def test_a_views_graph_links_only_sound_rows_and_none_to_itself():
    reliability = torch.ones(40, 2)
    reliability[:15, 1] = 0.1
    graphs = view_graphs(torch.randn(2, 40, 3, generator=torch.Generator().manual_seed(0)), reliability, 5)
    assert [graph.rows.tolist() for graph in graphs] == [list(range(40)), list(range(15, 40))]
    assert graphs[1].near.min() >= 15
    assert all((graph.near != graph.rows[:, None]).all() for graph in graphs)


@pytest.mark.parametrize(("n", "spread"), [(90, 0.1), (500, 0.1), (500, 6)])
def test_the_spectrum_is_that_of_the_normalised_laplacian(n, spread):
    points = make_blobs(n, 3, centers=3, cluster_std=spread, random_state=0)[0]
    near, graph = neighbours(torch.from_numpy(points), 8), np.zeros((n, n))
    np.put_along_axis(graph, near, 1, 1)
    matrix = laplacian(graph + graph.T, normed=True)
    values, vectors = spectrum(near, 5, 0)
    assert_allclose(values, np.linalg.eigvalsh(matrix)[:5], atol=2e-3)
    assert_allclose(matrix @ vectors, vectors * values, atol=2e-3)
    assert_allclose(vectors.T @ vectors, np.eye(5), atol=1e-3)
