import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import sparse

from viewmend.prepare.basis import EXACT_COLUMNS, Basis


def low_rank(width, noise=0.05):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 4)) * [8, 5, 3, 2] @ rng.normal(size=(4, width))
    return (x + noise * rng.normal(size=x.shape) + 3).astype(np.float32)


def fit(matrix, rank):
    return Basis.fit(matrix, rank, torch.Generator().manual_seed(0))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [20, EXACT_COLUMNS + 50])
def test_the_basis_is_that_of_the_svd(form, width):
    x = low_rank(width)
    centred = x - x.mean(0)
    axes = np.linalg.svd(centred, full_matrices=False).Vh[:4]
    basis = fit(form(x), 4)
    cosines = axes @ basis.directions.numpy()
    assert_allclose(np.abs(cosines), np.eye(4), atol=1e-3)
    coordinates, energy = basis.project(form(x))
    assert_allclose(coordinates, centred @ axes.T * np.sign(cosines.diagonal()), atol=0.05)
    assert_allclose(energy, (centred**2).sum(1), rtol=1e-3)


def test_directions_without_variance_are_dropped():
    assert fit(low_rank(20, noise=0), 10).directions.shape == (20, 4)
    assert fit(np.ones((30, 5), np.float32), 3).directions.shape == (5, 0)


def test_a_missing_cell_lies_where_its_row_points():
    x = low_rank(64)
    basis, holed = fit(x, 4), x.copy()
    holed[:, ::3] = np.nan
    whole, guessed = basis.project(x)[0], basis.project(holed)[0]
    assert (guessed - whole).norm() < 0.05 * whole.norm()
    assert np.isnan(holed[:, ::3]).all()
