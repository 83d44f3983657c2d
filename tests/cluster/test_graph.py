import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.metrics import mutual_info_score

from viewmend.cluster.graph import NO_CUT, flows, gaps, information, links, merit, modularity, neighbours


def test_graph_scores_match_plain_counts_of_edges():
    labels = np.array([0, 0, 0, 1, 1, 2, 2, 2])
    rows, near = np.array([0, 1, 3, 4, 5, 7]), np.array([[1, 3], [0, 5], [4, 0], [3, 7], [7, 1], [5, 7]])
    edges = [(labels[i], labels[j]) for i, others in zip(rows, near, strict=True) for j in others]
    left, right = np.array(edges + [edge[::-1] for edge in edges]).T
    chance, cut = 1 - sum(np.mean(left == c) ** 2 for c in range(3)), np.mean(left != right)
    table = flows(links(rows, near, 8), labels, 3)
    assert_allclose(table, [[np.mean((left == a) & (right == b)) for b in range(3)] for a in range(3)], 1e-6)
    assert information(table) == pytest.approx(mutual_info_score(left, right))
    assert modularity(table) == pytest.approx(chance - cut)
    odds = np.log((chance + NO_CUT) / (cut + NO_CUT))
    assert gaps(table) == pytest.approx(odds, rel=1e-5)
    assert merit(table, table) == pytest.approx(mutual_info_score(left, right) * odds**1.25, rel=1e-5)


def test_equal_rows_share_out_their_links_and_none_links_itself():
    points = torch.eye(2).repeat_interleave(100, 0)
    near = neighbours(points, 5, torch.Generator().manual_seed(0))
    assert (near // 100 == np.arange(200)[:, None] // 100).all()
    assert (near != np.arange(200)[:, None]).all()
    assert len(np.unique(near)) > 180
