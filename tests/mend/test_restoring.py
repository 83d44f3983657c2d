"""Patches in the fit's numbers come back in the user's own types and spelling."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from viewmend import Views
from viewmend.data.layout import arrange, arrange_first
from viewmend.mend.patching import Patch
from viewmend.mend.restoring import restore

DAYS = pd.to_datetime(["2021-03-14", "2020-01-02", "2019-07-30", "2022-11-05"])
COLUMNS = {
    "words": ["no", " yes", "no", "yes"],
    "strings": pd.array(["no", "yes", "no", "yes"], "string"),
    "categorical": pd.Categorical([3, 1, 3, 1], [3, 2, 1], ordered=True),
    "booleans": [True, False, True, True],
    "nullable": pd.array([1, 2, None, 2**60 + 1], "Int64"),
    "dates": DAYS,
    "zoned": DAYS.tz_localize("Asia/Tokyo"),
    "timed": DAYS + pd.to_timedelta([5, 3601, 7, 8], unit="s"),
    "objects": [date(2020, 1, day) for day in (1, 2, 3, 4)],
    "months": DAYS.to_period("M"),
    "durations": pd.to_timedelta([1, 36, 3, 4], unit="h"),
    "typed dates": ["14/03/2021", "02/01/2020", "30/07/2019", "5/11/2022"],
    "money": ["$5.00", "$1,200.50", "-$3.25", "7"],
    "euros": ["5,00 €", "1.200,50 €", "3,25 €", "7 €"],
    "percent": ["5%", "12%", "NA", "7%"],
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_row_that_takes_anothers_numbers_gets_its_cells_and_the_rest_stay(name):
    frame = pd.DataFrame({"x": np.float32([0.1, 0.2, 0.3, 0.4]), name: COLUMNS[name]})
    arranged, _ = arrange_first(frame)
    numbers = arranged.views.matrices[0]
    mended = restore(frame, arranged, [Patch(np.array([0, 2, 3]), numbers[[1, 2, 3]])])
    assert_frame_equal(mended, frame.iloc[[1, 1, 2, 3]].reset_index(drop=True), check_exact=True)


@pytest.mark.parametrize("name", ["words", "booleans", "dates", "zoned", "objects", "money", "categorical"])
def test_an_arrow_table_comes_back_with_its_schema(name):
    table = pyarrow.table(pd.DataFrame({"x": np.float32([0.1, 0.2, 0.3, 0.4]), name: COLUMNS[name]}))
    arranged, layout = arrange_first(table)
    numbers = arranged.views.matrices[0]
    assert_array_equal(arrange(table.select([1, 0]), layout, "model").views.matrices[0], numbers)
    mended = restore(table, arranged, [Patch(np.array([0]), numbers[[1]])])
    assert mended.schema == table.schema
    assert mended.to_pylist() == table.take([1, 1, 2, 3]).to_pylist()


def test_names_and_keys_are_left_out_and_come_back_untouched():
    frame = pd.DataFrame({"name": list("abcd"), "order_id": [7, 9, 8, 3], "x": [1.0, 2, 3, 4]})
    with pytest.warns(UserWarning, match="left out 'name', 'order_id'"):
        arranged, layout = arrange_first(frame)
    assert layout.columns == [["x"]]
    mended = restore(frame, arranged, [Patch(np.array([1]), np.array([[9.0]]))])
    assert_frame_equal(mended, frame.assign(x=[1.0, 9, 3, 4]))
    for new in (frame[["x"]], frame.iloc[:, ::-1]):
        assert_array_equal(arrange(new, layout, "model").views.matrices[0], frame[["x"]])


def test_a_gained_sample_gets_no_key_and_an_emptied_count_no_number():
    frame = pd.DataFrame({"order_id": [2**60 + 1, 5, 6], "k": [1, 2, 3], "n": [4, 5, 6]}, list("pqr"))
    X = {"a": frame, "b": pd.DataFrame({"x": range(4)}, list("pqrs"))}
    with pytest.warns(UserWarning, match="order_id"):
        arranged, _ = arrange_first(X)
    patches = [Patch(np.array([3]), np.array([[7, np.nan]])), Patch(np.empty(0, int), np.empty((0, 1)))]
    mended = restore(X, arranged, patches)["a"]
    assert mended.to_dict("list") == {
        "order_id": [2**60 + 1, 5, 6, None],
        "k": [1, 2, 3, 7],
        "n": [4, 5, 6, None],
    }
    assert (mended["k"].dtype, frame["n"].dtype) == (np.int64, np.int64)


@pytest.mark.parametrize("wrap", [lambda frame: frame, lambda frame: Views([frame])])
def test_new_data_takes_the_fits_codes_and_an_unknown_level_survives(wrap):
    _, layout = arrange_first(wrap(pd.DataFrame({"size": ["S", "M", "L"] * 2})))
    new = wrap(pd.DataFrame({"size": pd.Categorical(["XL", "S", None, "XL", "S"])}))
    arranged = arrange(new, layout, "model")
    assert_array_equal(arranged.views.matrices[0][:, 0], [-1, 2, np.nan, -1, 2])
    mended = restore(new, arranged, [Patch(np.array([0, 2]), np.array([[-1.0], [0.9]]))])
    if isinstance(mended, Views):
        words = [mended.codings[0][0].levels[int(code)] for code in mended.matrices[0][:, 0]]
    else:
        words = mended["size"].tolist()
    assert words == ["XL", "S", "M", "XL", "S"]
