import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import sparse

from viewmend.detect.looks import Looks
from viewmend.detect.mixture import Mixture
from viewmend.detect.readings import fingerprints


def fit(x):
    return Looks.fit(x, fingerprints(x), torch.device("cpu"))


def looks_of(model, x):
    return model(x, fingerprints(x))


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    return rng.normal(size=(400, 3)) @ rng.normal(size=(3, 20)) + 0.4 * rng.normal(size=(400, 20))


def test_looks_equal_a_plain_loop(rows):
    model = fit(rows)[0]
    for row, found in zip(rows[:5], looks_of(model, rows[:5]), strict=True):
        z = (row.clip(model.low, model.high) - model.centre) * model.factors
        loadings = model.loadings[np.bitwise_count(fingerprints(row[None]))[0] % 2].numpy()
        scores = z @ loadings
        misfit = (z @ z - scores @ scores) / sum(
            z[j] ** 2 * (1 - loadings[j] @ loadings[j]) for j in range(20)
        )
        fine = misfit / ((1 - scores[0] ** 2 / (z @ z)) * 20 / 19)
        assert_allclose(
            found, [np.log(np.mean(z**2)), *np.arcsinh(np.log([misfit, fine]) / model.unit)], atol=0.02
        )


def test_shuffled_rows_lie_at_the_null_and_real_ones_do_not(rows):
    model, null = fit(rows)
    assert abs(null[:, 1].mean()) < 0.2
    assert abs(looks_of(model, np.random.default_rng(1).permuted(rows, axis=0))[:, 1].mean()) < 0.2
    assert np.median(looks_of(model, rows)[:, 1]) < -2


def test_rows_of_the_fit_are_judged_as_new_ones_are():
    x = np.random.default_rng(0).normal(size=(60, 500))
    assert abs(looks_of(fit(x)[0], x)[:, 1].mean()) < 0.3


def test_gaps_and_one_wild_cell_do_not_make_a_row_look_like_noise(rows):
    model, holed, wild = fit(rows)[0], rows.copy(), rows.copy()
    holed[:, ::2], wild[:, 0] = np.nan, 1e30
    assert np.median(looks_of(model, holed)[:, 1]) < -2
    assert np.median(looks_of(model, wild)[:, 0]) < 0.5


def test_sparse_and_dense_rows_look_the_same(rows):
    x = np.where(rows > 1, rows, 0)
    model = fit(sparse.csr_array(x))[0]
    assert_allclose(looks_of(model, sparse.csr_array(x)), looks_of(model, x), atol=1e-2)


def test_the_mixture_tells_modes_and_what_lies_at_and_beyond_the_null():
    rng = np.random.default_rng(0)
    null, sound, shuffled, wide = (
        rng.normal(centre, [0.1, 0.4, 0.4], (n, 3))
        for centre, n in [(0, 500), (-3, 600), (0, 100), ([2, 0, 0], 100)]
    )
    mixture = Mixture.fit(np.vstack([sound, shuffled, wide]), null, np.zeros(800, bool))
    parts = [mixture.log_densities(looks).argmax(0) for looks in (sound, shuffled, wide)]
    assert len({np.bincount(mixture.modes()[part]).argmax() for part in parts}) == 3
    assert [round(mixture.at_null()[part].mean()) for part in parts] == [0, 1, 0]
    assert [round(mixture.beyond_null()[part].mean()) for part in parts] == [0, 0, 1]
