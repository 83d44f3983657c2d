import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from torch.nn.functional import normalize

from viewmend.prepare.neighbours import NEIGHBOURS, closest, fill_from_neighbours, nearest, neighbour_mean


def test_closest_sorts_by_distance_and_can_skip_a_key():
    points = torch.randn(600, 3, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    order = torch.cdist(points, points).argsort(1)
    assert_array_equal(closest(points, points, 4), order[:, :4])
    assert_array_equal(closest(points, points, 4, torch.arange(600)), order[:, 1:5])


def test_nearer_neighbours_count_more_in_their_mean():
    shares = neighbour_mean(torch.eye(5), torch.tensor([[3, 0, 1]]))[0]
    assert shares[3] > shares[0] > shares[1] > shares[2] == shares[4] == 0
    assert_allclose(shares.sum(), 1, rtol=1e-6)


def test_rectify_matches_a_plain_loop():
    features = normalize(torch.randn(3, 30, 4, generator=torch.Generator().manual_seed(0)), dim=-1)
    reliability, weights = torch.ones(30, 3), torch.tensor([1, 0.3, 0.6])
    reliability[:3, 0], reliability[2:6, 1] = 0, 0.25
    sound, expected = features * reliability.T[..., None], features.clone()
    for i, v in (reliability < 1).nonzero().tolist():
        closeness = [
            sum(weights[u] * sound[u, i] @ sound[u, j] for u in range(3) if u != v) / sound[:, j].norm()
            if reliability[j, v] == 1
            else -np.inf
            for j in range(30)
        ]
        donors = torch.tensor(closeness).argsort(descending=True)[None, :NEIGHBOURS]
        expected[v, i] = sound[v, i] + (1 - reliability[i, v]) * neighbour_mean(features[v], donors)[0]
    assert_allclose(fill_from_neighbours(features, reliability, weights), expected, atol=1e-5)


def test_many_views_are_filled_from_the_samples_own_group():
    generator, group = torch.Generator().manual_seed(0), torch.arange(120) % 4
    means = torch.randn(30, 4, 16, generator=generator)[:, group]
    features = normalize(means + 0.3 * torch.randn(means.shape, generator=generator), dim=-1)
    reliability = (torch.rand(120, 30, generator=generator) > 0.2).float()
    filled = fill_from_neighbours(features, reliability, torch.ones(30))
    assert torch.cosine_similarity(filled, means, dim=2)[reliability.T == 0].min() > 0.9


@given(st.integers(1, 300), st.integers(1, 40), st.integers(0, 99))
@settings(derandomize=True, max_examples=40, deadline=None)
def test_the_nearest_keys_are_those_of_a_full_sort(m, count, seed):
    rng = np.random.default_rng(seed)
    queries, keys = rng.normal(size=(7, 3)), rng.normal(size=(m, 3))
    found = nearest(torch.from_numpy(queries), torch.from_numpy(keys), count)
    assert_array_equal(found, np.argsort(-queries @ keys.T)[:, :count])
