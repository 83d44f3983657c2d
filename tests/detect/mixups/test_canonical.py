import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal, norm

from viewmend.detect.mixups import settings
from viewmend.detect.mixups.canonical import Canonical, KernelFeatures


def normal(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def test_the_ratio_is_that_of_the_joint_density_to_the_separate_ones():
    rho, a, b = [0.9, 0.4, 0.0], normal(4, 3), normal(5, 3, seed=1)
    canonical = Canonical([], torch.tensor(rho))
    ratios, cosines = canonical.statistics(a, b, crossed=True)
    for i, j in np.ndindex(4, 5):
        expected = sum(
            multivariate_normal([0, 0], [[1, r], [r, 1]]).logpdf([x, y]) - norm.logpdf([x, y]).sum()
            for r, x, y in zip(rho, a[i].tolist(), b[j].tolist(), strict=True)
        )
        assert ratios[i, j] == pytest.approx(expected, abs=1e-4)
    for by_row, crossed in zip(canonical.statistics(a, b[:4]), (ratios, cosines), strict=True):
        assert torch.allclose(by_row, crossed.diagonal(), atol=1e-5)
    assert torch.allclose(canonical.statistics(a, 7 * a)[1], torch.ones(4), atol=1e-4)


def test_correlations_are_those_that_hold_out_of_fold():
    a, b = normal(300, 40), normal(300, 40, seed=1)
    b[:, 0] = 0.9 * a[:, 0] + 0.19**0.5 * b[:, 0]
    found = Canonical.fit(a, b, torch.ones(300))[0].correlations
    assert found[0] == pytest.approx(0.85, abs=0.06)
    assert found[1:].max() < 0.2  # in sample, chance alone gives 0.65


def test_a_row_has_no_part_in_its_own_folds_axes():
    a = normal(100, 6)
    b = a + normal(100, 6, seed=1)
    changed = b.clone()
    changed[0] += 5
    before, after = (Canonical.fit(a, side, torch.ones(100))[1][:: settings.FOLDS] for side in (b, changed))
    assert torch.allclose(before / before[0], after / after[0], rtol=1e-3)


def test_kernel_features_find_a_tie_that_is_not_linear():
    x = normal(400, 1)
    y = x.square() + 0.1 * normal(400, 1, seed=1)
    expanded = [KernelFeatures.fit(side)(side) for side in (x, y)]
    assert Canonical.fit(x, y, torch.ones(400))[0].correlations[0] < 0.3
    assert Canonical.fit(*expanded, torch.ones(400))[0].correlations[0] > 0.9
