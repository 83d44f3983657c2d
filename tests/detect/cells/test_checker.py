import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from tables import patients

from viewmend.detect.cells.checker import ISSUES, CellChecker
from viewmend.detect.cells.slips import student

TABLE = patients().select_dtypes("number").to_numpy()
HEIGHT, WEIGHT, PRESSURE, GLUCOSE, COST = range(5)


def bad_cells(matrix, fitted_on=None, types=None):
    checker = CellChecker.fit([matrix if fitted_on is None else fitted_on], [types or {}], [], 0)
    cells = checker.find([matrix])[0]
    cells = cells.where(cells.clean_proba < 0.5)
    return {
        (i, j): ISSUES[issue] for i, j, issue in zip(*(field.tolist() for field in cells[:3]), strict=True)
    }


def test_students_density():
    assert_allclose(student(np.arange(-3.0, 9), 2, 5), stats.t.pdf(np.arange(-3.0, 9), 5, scale=2))


@pytest.mark.parametrize("fitted_on", [None, patients(seed=1).select_dtypes("number").to_numpy()])
def test_each_kind_of_slip_is_found_and_named(fitted_on):
    table = TABLE.copy()
    table[0, WEIGHT] *= 1000
    table[1, GLUCOSE] /= 10
    table[2, PRESSURE] *= -1
    table[3, HEIGHT] = 0
    table[4, WEIGHT] = 4321.7
    table[4, GLUCOSE] = 9.96921e36
    assert bad_cells(table, fitted_on) == {
        (0, WEIGHT): "scale",
        (1, GLUCOSE): "scale",
        (2, PRESSURE): "sign",
        (3, HEIGHT): "fill",
        (4, WEIGHT): "outlier",
        (4, GLUCOSE): "fill",
    }


def test_sound_tables_and_heavy_tails_are_left_alone():
    rng = np.random.default_rng(0)
    tails = np.c_[
        rng.standard_t(4, 600), rng.lognormal(0, 2, 600), rng.pareto(1.5, 600) * (rng.random(600) < 0.3)
    ]
    assert bad_cells(np.c_[TABLE, tails]) == {}


def test_an_episode_in_one_column_is_its_own_tail():
    table = patients(2000).select_dtypes("number").to_numpy(copy=True)
    table[:30, PRESSURE] = np.random.default_rng(0).uniform(220, 420, 30).round()
    assert len(bad_cells(table)) < 3


def test_a_column_of_gains_and_losses_has_no_sign_slips():
    signs = np.where(np.arange(600) % 25, 1, -1)
    assert bad_cells(np.c_[TABLE, signs * (TABLE[:, COST] + TABLE[:, WEIGHT])]) == {}


def test_a_slip_within_its_columns_range_is_found_and_the_columns_tied_to_it_are_spared():
    table = np.c_[TABLE, np.log(TABLE[:, COST]), TABLE[:, COST] ** 2]
    rows = np.argsort(TABLE[:, COST])[100:300:50]
    table[rows, COST] *= 10
    assert table[rows, COST].max() < TABLE[:, COST].max()
    assert bad_cells(table) == {(row, COST): "scale" for row in rows}


def test_an_extreme_that_its_row_bears_out_is_sound():
    table = TABLE.copy()
    table[0, [PRESSURE, GLUCOSE, COST, 5]] = 190, 15.5, 150_000, 45
    assert bad_cells(table) == {}


def test_a_row_that_is_odd_throughout_is_not_a_matter_of_cells():
    assert bad_cells(TABLE[:, :6] * np.r_[1000, np.ones(599)][:, None]) == {}


def test_a_declared_category_may_hold_any_number():
    table = TABLE.copy()
    table[:30, 6] = 99
    assert (len(bad_cells(table)), bad_cells(table, types={6: "category"})) == (30, {})


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_wide_view_is_checked_for_fill_values_alone(form):
    counts = np.random.default_rng(0).poisson(0.4, (100, 300)).astype(np.float32)
    counts[:, 0] = 2024
    counts[[1, 2, 3], [7, 7, 9]], counts[4, 5], counts[6, 5] = -99, 1e30, 500
    assert bad_cells(form(counts)) == dict.fromkeys([(1, 7), (2, 7), (3, 9), (4, 5)], "fill")


@pytest.mark.parametrize("value", [0, 3.5, np.nan])
@pytest.mark.parametrize("shape", [(2, 1), (50, 3), (5, 200)])
def test_tables_without_any_spread(value, shape):
    assert bad_cells(np.full(shape, value)) == {}


def test_a_glance_clears_most_rows_and_none_with_a_bad_cell_or_a_gap():
    table, rng = patients(2000).select_dtypes("number").to_numpy(copy=True), np.random.default_rng(0)
    table[np.arange(40), rng.integers(4, size=40)] *= rng.choice([-1, 0.01, 10, 1000], 40)
    table[40:50, COST] = np.nan
    slips, views = CellChecker.fit([table], [{}], [], 0).slips, np.zeros(table.shape[1], int)
    doubted, weighed = slips.doubted(table, views), slips.judge(table, views)
    bad = weighed.rows[weighed.clean_proba < 0.5]
    assert len(bad) > 30
    assert doubted[bad].all()
    assert doubted[40:50].all()
    assert doubted[50:].mean() < 0.25
