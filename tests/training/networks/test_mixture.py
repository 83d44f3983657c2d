"""AIRMVC's Eq. 1-4 against plain loops."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA

from viewmend.training.networks.mixture import ClusterMixture, CodeAxes, directions


def test_density_and_posterior(tiny):
    points, members = tiny.features.double(), (tiny.proba * tiny.present[..., None]).double()
    mixture = ClusterMixture.fit(points, members)
    for v, (rows, weights) in enumerate(zip(points.numpy(), members.numpy(), strict=True)):
        centres = [np.average(rows, 0, weights[:, k]) for k in range(3)]
        gaps = [(weights[i, k], rows[i] - centres[k]) for i, k in product(range(7), range(3))]
        covariance = sum(weight * np.outer(gap, gap) for weight, gap in gaps) / 6
        covariance = 0.6 * covariance + 0.4 * np.diag(covariance.diagonal())  # 6 rows in 4 dimensions
        joint = np.column_stack(
            [
                weights[:, k].sum() / 6 * multivariate_normal(centres[k], covariance).pdf(rows)
                for k in range(3)
            ]
        )
        density = mixture.log_density(points)[v].exp() / (2 * np.pi) ** 2
        assert density.numpy() == pytest.approx(joint.sum(1), rel=1e-4)
        assert mixture.posterior(points)[v].numpy() == pytest.approx(joint / joint.sum(1)[:, None], abs=1e-4)


def test_identical_rows_and_an_empty_cluster_stay_finite():
    points, members = torch.ones(5, 3).double(), torch.tensor([[1.0, 0]] * 5).double()
    mixture = ClusterMixture.fit(points, members)
    assert mixture.log_density(points).isfinite().all()
    torch.testing.assert_close(mixture.posterior(points), members)


def test_coordinates_are_the_weighted_rows_components_and_residual(tiny):
    found = CodeAxes.fit(tiny.features, tiny.present)(tiny.features)[0].numpy()
    rows = tiny.features[0].numpy()
    kept = rows[tiny.present[0] > 0]
    pca, variance = PCA(2).fit(kept), kept.var(0).sum()
    residual = np.square(rows - pca.inverse_transform(pca.transform(rows))).sum(1)
    assert abs(found[:, :2]) == pytest.approx(abs(pca.transform(rows)) / variance**0.5, abs=1e-4)
    assert np.exp(found[:, 2]) == pytest.approx(residual / variance, abs=1e-4)


def test_directions_halve_the_components_spread_in_the_logarithm():
    codes = torch.tensor([[[16.0, 1], [16, -1], [-16, 1], [-16, -1]]])
    assert directions(codes, torch.ones(1, 4)).abs().numpy() == pytest.approx(
        np.tile([4, 1], (1, 4, 1)) / 17**0.5, abs=1e-4
    )
