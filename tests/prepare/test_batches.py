"""The correction of batch effects, on matrices whose effects are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from viewmend.data.matrix import missing_rows, to_dense
from viewmend.prepare.batches.alignment import information
from viewmend.prepare.batches.correction import Correction


def measurements(types, seed=0, widths=(20, 12)):
    rng = np.random.default_rng(seed)
    return [10 + 1.5 * rng.normal(size=(6, d))[types] + rng.normal(size=(len(types), d)) for d in widths]


def shifted(views, batch, size=0.7, seed=1):
    rng = np.random.default_rng(seed)
    return [x + rng.normal(0, size, (batch.max() + 1, x.shape[1]))[batch] for x in views]


def counts(types, efficiency=1, width=1500, seed=0):
    rng = np.random.default_rng(seed)
    rates = np.exp(rng.normal(-2, 1.5, width) + rng.normal(size=(6, width)) * (rng.random((6, width)) < 0.3))
    return sparse.csr_array(rng.poisson(rates[types] * efficiency * rng.lognormal(0, 0.3, (len(types), 1))))


def corrected(views, batch):
    correction = Correction.fit(views, batch, [None] * len(views), [{}] * len(views), 0)
    return [effects.apply(x, batch) for effects, x in zip(correction.effects, views, strict=True)], correction


def left_over(views, clean):
    """How far the views are from the clean ones, but for one shift of all samples."""
    return np.nanstd(np.hstack(views) - np.hstack(clean), axis=0).mean()


def test_information_is_what_least_squares_leaves_of_the_batches():
    rng = np.random.default_rng(0)
    groups, batch = rng.integers(4, size=50), rng.integers(3, size=50)
    by_group, by_batch = np.eye(4)[groups], np.eye(3)[batch]
    rest = by_batch - by_group @ np.linalg.lstsq(by_group, by_batch)[0]
    assert_allclose(information(groups, batch), rest.T @ rest, atol=1e-9)


@pytest.mark.parametrize("size", [0, 0.7, 5])
def test_shifts_go_and_a_type_of_one_batch_stays(size):
    types = np.arange(600) % 4
    batch = np.where(types == 3, 0, np.arange(600) // 4 % 3)
    clean = measurements(types)
    assert left_over(corrected(shifted(clean, batch, size), batch)[0], clean) < 0.15


@pytest.mark.parametrize("seed", range(4))
def test_pure_batches_each_join_their_own_type(seed):
    types = np.arange(600) % 2
    batch = np.where(np.arange(600) < 200, 2, types)
    clean = measurements(types, seed)
    assert left_over(corrected(shifted(clean, batch), batch)[0], clean) < 0.2


@pytest.mark.parametrize("seed", range(4))
def test_batches_without_a_type_in_common_stay_apart(seed):
    types = np.arange(600) % 4
    clean = measurements(types, seed)
    assert left_over(corrected(clean, types // 2)[0], clean) < 0.05


def test_hundreds_of_small_batches():
    rng = np.random.default_rng(0)
    types, batch = rng.integers(4, size=1600), np.arange(1600) // 8
    clean = measurements(types)
    assert left_over(corrected(shifted(clean, batch, 1.5), batch)[0], clean) < 0.45  # chance alone: 0.35


def test_a_view_or_one_column_in_another_unit():
    types, batch = np.arange(600) % 4, np.arange(600) // 200
    clean = measurements(types)
    views = [x.copy() for x in clean]
    views[0][batch == 2] *= 1000
    views[1][batch == 1, 3] = 32 + 1.8 * views[1][batch == 1, 3]
    found, correction = corrected(views, batch)
    assert left_over(found, clean) < 0.1
    assert np.std(found[1][:, 3] - clean[1][:, 3]) < 0.2
    assert_allclose(correction.effects[0].undo(found[0], batch[:, None], np.arange(20)), views[0])


def test_counts_get_factors_and_stay_sparse():
    types, batch = np.arange(900) % 3, np.arange(900) // 450
    efficiency = np.vstack([np.ones(1500), 0.3 * np.random.default_rng(1).lognormal(0, 0.7, 1500)])
    matrix = counts(types, efficiency[batch])
    (found,), correction = corrected([matrix], batch)
    assert_array_equal(found.indices, matrix.indices)
    gain, common = correction.effects[0].gain, matrix.mean(0) > 2
    assert np.median(np.abs(np.log(gain[1] / gain[0] * efficiency[1]))[common]) < 0.15


def test_what_a_batch_lacks():
    types, batch = np.arange(600) % 3, np.arange(600) // 200
    panel, genes = measurements(types)[0], counts(types).toarray()
    panel[batch == 0, :5], genes[batch == 1], genes[batch == 2, :500] = 0, 0, 0
    (panel, found), _ = corrected([panel, sparse.csr_array(genes)], batch)
    assert_array_equal(np.isnan(panel), (batch == 0)[:, None] & (np.arange(20) < 5))
    assert sparse.issparse(found)
    assert_array_equal(missing_rows(found), batch == 1)
    assert to_dense(found)[batch == 0, :500].sum() < 0.1 * genes[batch == 0, :500].sum()


def test_a_new_batch_with_some_of_the_types_and_a_new_one():
    types = np.r_[np.arange(600) % 4, np.arange(300) % 3 + 2]
    batch = np.r_[np.arange(600) // 300, np.full(300, 2)]
    clean = measurements(types)
    views = shifted(clean, batch)
    views[0][600:] *= 10
    correction = corrected([x[:600] for x in views], batch[:600])[1]
    correction = correction.extended([correction.measure([x[600:] for x in views])])
    assert (
        left_over([e.apply(x, batch) for e, x in zip(correction.effects, views, strict=True)], clean) < 0.15
    )


@pytest.mark.parametrize("seed", range(3))
def test_batches_that_share_one_type_with_the_next(seed):
    batch = np.arange(600) // 200
    clean = measurements(batch + np.arange(600) % 2, seed)
    assert left_over(corrected(shifted(clean, batch), batch)[0], clean) < 0.15
