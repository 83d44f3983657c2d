import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import ExtraTreeRegressor

from viewmend.mend import forest
from viewmend.mend.domains import Domain
from viewmend.mend.filling import Filler


def test_a_forest_answers_as_the_trees_that_it_was_made_from():
    inputs, new = np.random.default_rng(0).normal(size=(2, 200, 3)).astype(np.float32)
    targets, rng = np.array([inputs[:, 0] ** 2, inputs[:, 1]], float), np.random.RandomState(5)
    for target, answers in zip(targets, forest.Forest.fit(inputs, targets, False, 150, 5)(new), strict=True):
        rows = rng.permutation(200)[:150]
        tree = ExtraTreeRegressor(min_samples_leaf=forest.LEAF, random_state=rng).fit(
            inputs[rows], target[rows]
        )
        assert_allclose(answers, tree.predict(new), atol=1e-6)


def test_trees_learn_what_is_not_monotone():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 800)
    true = np.c_[x, x**2, np.array([40, 7, 12])[np.digitize(np.abs(x), [0.3, 0.6])], rng.normal(size=800)]
    table = true.copy()
    table[:100, 1:3] = np.nan
    filled = Filler.fit(table, np.arange(4) == 2, np.isnan(table).any(0), 0).fill(table, range(4))
    assert np.abs(filled - true)[:100, 1].mean() < 0.05
    assert np.mean(filled[:100, 2] == true[:100, 2]) > 0.85
    assert_array_equal(filled[100:], true[100:])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_nearest_valid_values(dtype):
    rows = np.array([[1, 0.5, -1, 1e-7, np.nan], [4, 2.3, 1, np.pi, np.nan], [9, 9.9, 1, 5, np.nan]], dtype)
    nearest = Domain.fit(rows).nearest(np.array([[2.6, 3.14159, 0.2, 1.2345678, 1], [-3, 50, -0.2, -1, 1]]))
    assert_allclose(nearest, [[3, 3.1, 1, 1.2345678, np.nan], [1, 9.9, -1, 1e-7, np.nan]], rtol=1e-6)
