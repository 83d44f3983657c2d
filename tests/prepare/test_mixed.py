import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import skew

from viewmend.prepare.columns import column_types
from viewmend.prepare.kinds import recognise
from viewmend.prepare.mixed import ColumnScaler
from viewmend.prepare.scaler import Scaler

RNG, N = np.random.default_rng(0), 400
COLUMNS = {
    "measurement": RNG.normal(290, 3, N),
    "amount": RNG.lognormal(8, 1.5, N),
    "count": RNG.negative_binomial(1, 0.02, N),
    "binary": RNG.random(N) < 0.05,
    "ordinal": RNG.integers(1, 6, N),
    "category": RNG.choice([10, 20, 70], N),
}
TABLE, DECLARED = np.column_stack(list(COLUMNS.values())).astype(float), {5: "category"}


def scaled(table):
    return ColumnScaler.fit(table, DECLARED).apply(table)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_each_type_is_recognised_despite_gaps(form):
    holed = np.where(RNG.random(TABLE.shape) < 0.1, np.nan, TABLE)
    assert column_types(form(holed), DECLARED).tolist() == list(COLUMNS)


@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(st.floats(-6, 6), st.floats(0, 1e6))
def test_no_column_rules_by_its_unit_or_offset(exponent, offset):
    other = TABLE.copy()
    other[:, :2] *= 10**exponent
    other[:, 0] += offset * 10**exponent
    assert_allclose(scaled(other), scaled(TABLE), atol=1e-3)


def test_no_column_rules_by_its_tail_or_its_rarity():
    table = TABLE.copy()
    table[0, 0] = 1e9
    found = scaled(table)
    assert abs(skew(found[:, 1])) < 0.5
    assert found[1:, 0].std() == pytest.approx(1, abs=0.1)
    assert np.ptp(found[:, 3]) == pytest.approx(np.sqrt(2), abs=0.05)


def test_categories_are_equally_far_apart_and_an_unknown_one_is_a_gap():
    rows = np.repeat(TABLE[:1], 4, axis=0)
    rows[:, 5] = 10, 20, 70, -1
    found = ColumnScaler.fit(TABLE, DECLARED).apply(rows)
    assert [np.square(found[i] - found[i - 1]).sum() for i in (1, 2)] == [2, 2]
    assert np.isnan(found[3]).tolist() == [False] * 5 + [True] * 3


def test_a_wild_cell_moves_a_row_of_one_unit_only_so_far():
    rows = RNG.normal(size=(N, 50))
    rows[:2, 0] = 1e4
    assert np.abs(Scaler.fit(rows, "continuous", {}).apply(rows)).max() < 10


EVERYDAY = {
    "kelvin": RNG.normal(293, 1, (N, 6)),
    "coordinates": RNG.normal([48, 11], 0.05, (N, 2)),
    "a year": np.c_[RNG.normal(20, 2, (N, 5)), np.full(N, 2024)],
    "loans": np.rint(np.c_[RNG.lognormal(np.arange(2, 11), 1, (N, 9)), RNG.normal(40, 9, N)]),
    "one giant": np.c_[RNG.lognormal(20, 3, N), RNG.lognormal(14, 2, N)],
}


@pytest.mark.parametrize("name", EVERYDAY)
def test_a_special_kind_needs_positive_evidence(name):
    assert recognise(EVERYDAY[name], {}) in ("continuous", "mixed")


def test_mutation_calls_are_no_text():
    assert recognise((RNG.random((N, 90)) < 0.01).astype(float), {}) == "binary"
