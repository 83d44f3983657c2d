from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from viewmend import InputError, Views
from viewmend.data.codings import Coding, StrayValueError, decode, encode
from viewmend.data.layout import arrange, arrange_first
from viewmend.data.recognition import recognise
from viewmend.data.spelling import read_numbers, write_numbers
from viewmend.estimators.parameters import check_column_types


def days(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["$1,200.50", "-$3", "($4.25)", "7", None], "number", [1200.5, -3, -4.25, 7, np.nan]),
        (["1.200,5 €", "3,25 €"], "number", [1200.5, 3.25]),
        (["5%", "12.5 %", "0", "NA"], "number", [5, 12.5, 0, np.nan]),
        (["₹1,20,000", "₹950"], "number", [120_000, 950]),
        (["\uff11\uff12\uff0e\uff15", "1.25-"], "number", [12.5, -1.25]),
        (["TRUE", "false", 2.5, "1e3"], "number", [1, 0, 2.5, 1000]),
        (["01/02/2020", "13/02/2020"], "date", [days(2020, 2, 1), days(2020, 2, 13)]),
        (["01/02/20", "02/13/20"], "date", [days(2020, 1, 2), days(2020, 2, 13)]),
        (["01.02.2020", "03.04.2020"], "date", [days(2020, 2, 1), days(2020, 4, 3)]),
        (["2020-01-02", "2020-01-03 12:00"], "date", [days(2020, 1, 2), days(2020, 1, 3) + 0.5]),
        (["2020-01-02", "9999-12-31"], "date", [days(2020, 1, 2), days(9999, 12, 31)]),
        ([date(9999, 12, 31), None], "date", [days(9999, 12, 31), np.nan]),
        (["June 22, 2018", "May 1, 2018"], "date", [days(2018, 6, 22), days(2018, 5, 1)]),
        (["None", " Brick", "Brick", "None", ""], "category", [1, 0, 0, 1, np.nan]),
        (["0", "1", "3+"] * 3, "category", [0, 1, 2] * 3),
        (["02134", "10001"] * 2, "category", [0, 1] * 2),
        (["It came late and it was broken", "Works just as well as the old one"], "text", [0, 1]),
        (["这个产品的质量非常好我很喜欢", "物流太慢了包装也破损了不推荐"], "text", [0, 1]),
    ],
)
def test_a_column_is_read_as_a_person_would(cells, kind, values):
    column = pd.Series(cells, dtype=object)
    coding = recognise(column)
    assert coding.kind == kind
    assert_array_equal(encode(column, coding), values)


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        (["Ann Lee", "Bo Chan", "Cy Young"], "owner"),
        (["Braund, Mr. Owen Harris Jr.", "Cumings, Mrs. John Bradley (Florence)"], "name"),
        ([31, 7, 12, 90], "customer_id"),
        (["3", "5", "15A", "8"], "ID"),
        ([*map(str, range(100, 140)), *(f"PC {i}" for i in range(20))], "ticket"),
    ],
)
def test_names_and_keys_are_told_from_features(cells, name):
    assert recognise(pd.Series(cells), name).kind == "key"


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        (["1.5", "2", "high", "4"], "high"),
        (["1", "2"] * 30 + ["refused"] * 2, "refused"),
        (["1", "2", "?"] * 10, "?"),
        (["n.d."] * 30 + [f"0.{i}1" for i in range(20)], "n.d."),
        (["$1", "$2", "€3"], "€3"),
        (["5%", "7%", "0.05"], "0.05"),
        (["2020-01-02", "2020-02-30", "2020-03-01"], "2020-02-30"),
    ],
)
def test_a_stray_word_is_an_error_and_never_a_category(cells, stray):
    column = pd.Series(cells)
    with pytest.raises(StrayValueError) as caught:
        encode(column, recognise(column))
    assert (caught.value.value, caught.value.row) == (stray, cells.index(stray))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(-1e9, 1e9), st.sampled_from([("$1,200.50", "."), ("1.200,50 €", ","), ("(1 000.25)", ".")]))
def test_a_written_number_reads_back(value, style):
    like, decimal = style
    assert_allclose(read_numbers(write_numbers([value], [like], decimal), decimal), [value], atol=0.00501)


def test_one_new_row_is_read_as_the_fit_read_its_column():
    fit = pd.DataFrame({"day": ["13/02/2020", "14/02/2020"], "price": ["1,5 €", "2,5 €"], "size": ["S", "S"]})
    new = pd.DataFrame({"day": ["01/02/2020"], "price": ["1.200 €"], "size": ["XL"]})
    views = arrange(new, arrange_first(fit)[1], "model").views
    assert_array_equal(views.matrices[0], [[days(2020, 2, 1), 1200, -1]])


def test_any_number_decodes_to_a_known_level():
    cells = decode(np.array([-0.4, 0.6, 9, np.nan, -1]), Coding("category", ["a", "b"]))
    assert cells.tolist() == ["a", "b", "b", None, None]


TABLE = pd.DataFrame({"town": list("abcd"), "zip": [10, 20, 10, 20], "size": list("SMSM"), "row": range(4)})


@pytest.mark.parametrize(
    "declared",
    [
        {"town": "category", "zip": "category", "row": "key"},
        {"shop": {"town": "category", "zip": "category", "row": "key"}},
        {"shop": {0: "category", 1: "category", 3: "key"}},
    ],
)
def test_declared_types_override_what_is_recognised(declared):
    with pytest.warns(UserWarning, match="left out 'row' as"):
        views = arrange_first({"shop": TABLE}, None, declared)[0].views
    assert views.columns == [["town", "zip", "size"]]
    assert check_column_types(declared, views) == [dict.fromkeys(range(3), "category")]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"zip": "postcode"}, "cannot be of type 'postcode'"),
        ({"zipp": "category"}, "names the column 'zipp'"),
        ({"size": "amount"}, "holds words"),
        ({"shopp": {"zip": "count"}}, "names the view 'shopp'"),
        (["category"], "must be a dict"),
    ],
)
def test_a_wrong_declaration_is_refused(declared, message):
    with pytest.raises(InputError, match=message):
        check_column_types(declared, Views({"shop": TABLE}))
