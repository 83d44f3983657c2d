import numpy as np
import pytest
import torch

from viewmend.cluster.k_means import k_means
from viewmend.cluster.shape import is_one_cloud, parted


@pytest.mark.parametrize("n", [100, 2000])
@pytest.mark.parametrize("seed", range(3))
def test_only_a_symmetric_bell_is_one_cloud(n, seed):
    rng = np.random.default_rng(seed)
    bell, side = rng.normal(size=(n, 4)), np.arange(n)[:, None] % 10

    def one_cloud(points):
        points = torch.from_numpy(points).float()
        return is_one_cloud(points, [k_means(points, 2, seed, 3)])

    assert one_cloud(bell)
    assert one_cloud(rng.standard_t(4, size=(n, 4)))
    assert not one_cloud(bell + [5, 0, 0, 0] * (side < 5))
    assert not one_cloud(bell + [8, 0, 0, 0] * (side < 2))


def test_a_gap_parts_clusters_and_a_cut_does_not():
    points = np.random.default_rng(0).normal(size=(600, 2))
    points[:200, 1] += 8
    labels = np.where(np.arange(600) < 200, 2, points[:, 0] > 0)
    assert parted(points, labels).tolist() == [False, False, True]
