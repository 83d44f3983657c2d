import numpy as np
import pytest
from tables import patients

from viewmend.detect.cells.fills import find_fills

TABLE = patients(1000).select_dtypes("number")
ROWS = np.arange(1000)


def fills_of(table):
    found = find_fills(table.to_numpy(float), np.ones(table.shape[1], bool)).fills
    return {name: fills for name, fills in zip(table, found, strict=True) if fills}


def holding(column, value, rows):
    return TABLE.assign(**{column: TABLE[column].mask(rows, value)})


@pytest.mark.parametrize(
    ("column", "value", "share"),
    [
        ("pressure", 0, 0.2),
        ("pressure", 777, 0.01),
        ("weight", -200, 0.8),
        ("glucose", 99.99, 0.05),
        ("cost", -1, 0.1),
        ("rating", 99, 0.05),
        ("rating", -7, 0.05),
    ],
)
def test_any_repeated_value_that_stands_apart_is_a_fill(column, value, share):
    assert fills_of(holding(column, value, 1000 * share > ROWS)) == {column: {value: share}}


def test_two_fill_values_do_not_hide_each_other():
    table = TABLE.assign(height=np.select([ROWS < 60, ROWS < 110], [7999, -9999], TABLE["height"]))
    assert fills_of(table) == {"height": {7999: 0.06, -9999: 0.05}}


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        holding("cost", 0, ROWS < 200),
        holding("height", 0, ROWS < 900),
        TABLE.assign(cost=TABLE["cost"].clip(upper=TABLE["cost"].quantile(0.97))),
        TABLE.assign(
            dose=10.0 ** (ROWS % 5), answer=ROWS % 3 - 1, year=np.array([1970, 2001, 2002, 2003])[ROWS % 4]
        ),
        holding("pressure", 0, ROWS < 100).assign(running=ROWS >= 100),
        TABLE.assign(hour=np.where(ROWS < 24, ROWS, ROWS % 4 * 6), steps=(ROWS % 5 - 1) * 0.33 + 0.05),
        TABLE.assign(smokes=np.where(ROWS < 100, 0.1 + ROWS / 5000, ROWS % 2)),
    ],
    ids=[
        "sound",
        "zeros that amounts lead up to",
        "mostly none",
        "a cap",
        "few values",
        "borne out",
        "heaps",
        "imputed yes or no",
    ],
)
def test_real_spikes_are_no_fills(table):
    assert fills_of(table) == {}


def test_zero_is_a_fill_among_amounts_where_it_goes_with_another_columns_fill():
    table = holding("pressure", 0, ROWS < 50).assign(cost=TABLE["cost"].mask(ROWS < 300, 0))
    assert fills_of(table) == {"pressure": {0: 0.05}, "cost": {0: 0.3}}
