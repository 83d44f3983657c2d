import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from viewmend.detect.cells.copula import Copula

COVARIANCE = 0.8 ** np.abs(np.arange(5)[:, None] - np.arange(5))
NUMERIC = np.zeros(5, bool)


def normal_rows(n, rng):
    return rng.multivariate_normal(np.zeros(5), COVARIANCE, n)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(0, 0.9))
def test_each_score_is_predicted_as_by_conditioning_on_the_rest_of_its_row(seed, share):
    rng = np.random.default_rng(seed)
    copula = Copula([], [], NUMERIC, np.linalg.inv(COVARIANCE))
    scores = np.where(rng.random((12, 5)) < share, np.nan, normal_rows(12, rng))
    mean, deviation = copula.leave_one_out(scores)
    for i, j in np.ndindex(scores.shape):
        rest = np.flatnonzero(~np.isnan(scores[i]) & (np.arange(5) != j))
        slope = np.linalg.solve(COVARIANCE[np.ix_(rest, rest)], COVARIANCE[rest, j])
        assert_allclose(mean[i, j], slope @ scores[i, rest], atol=1e-9)
        assert_allclose(deviation[i, j] ** 2, 1 - slope @ COVARIANCE[rest, j])
    assert_allclose(copula.complete(scores), np.where(np.isnan(scores), mean, scores), atol=1e-9)


def test_ties_are_learned_through_gaps_and_any_increasing_scale():
    rng = np.random.default_rng(0)
    table = np.where(rng.random((3000, 5)) < 0.3, np.nan, np.exp(3 * normal_rows(3000, rng)))
    assert_allclose(np.linalg.inv(Copula.fit(table, NUMERIC).precision), COVARIANCE, atol=0.06)
