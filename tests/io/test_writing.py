import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from viewmend import Views, read
from viewmend.io.writing import write_table, write_views


def written(tmp_path, frame):
    write_table(frame, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "\r=1", "-"])
def test_formulas_stay_text_in_cells_and_headers(tmp_path, text):
    frame = pd.DataFrame({text: [text], "kind": pd.Categorical([text])})
    assert written(tmp_path, frame) == [["'" + text, "kind"], ["'" + text] * 2]
    assert frame.iloc[0, 0] == text


def test_ordinary_text_and_negative_numbers_are_unchanged(tmp_path):
    ids = ["007", "-1", "-2.5e3", "AAAC-1", "<script>", "'t Hooft", "a,b", "x\r=1"]
    rows = written(tmp_path, pd.DataFrame({"id": ids, "value": -1.5}))
    assert rows[1:] == [[name, "-1.5"] for name in ids]


def test_views_are_read_back_with_their_ids_and_columns(tmp_path):
    dense, counts = np.array([[1.5, np.nan], [np.nan, np.nan]]), sparse.csr_array([[0, 2, 0], [1, 0, 0]])
    views = Views([dense, counts], ["a", "b"], ["=1+1", "007"], columns=[["@x", "y"], ["p", "q", "r"]])
    back = read(*write_views(views, tmp_path))
    assert (back.names, back.columns, list(back.sample_ids)) == (views.names, views.columns, ["=1+1", "007"])
    assert_array_equal(back["a"], dense)
    assert_array_equal(back["b"].toarray(), sparse.load_npz(tmp_path / "b.npz").toarray())
    assert_array_equal(back["b"].toarray(), counts.toarray())


@pytest.mark.parametrize("dtype", ["?", "i1", ">i8", "u8", "f2", "f4", ">f8", "g"])
def test_a_view_of_any_type_is_written_exactly(tmp_path, dtype):
    values = np.asfortranarray(np.random.default_rng(0).lognormal(size=(5, 3)).astype(dtype))
    (path,) = write_views(Views([values]), tmp_path)
    back = pd.read_csv(path, index_col="sample")
    assert_array_equal(back.to_numpy().astype(dtype), values)


def test_awkward_ids_stay_whole_beside_their_numbers(tmp_path):
    ids = ["a,b", 'say "x"', "two\nlines", "x\ry", "null", "],[", "=1+1"]
    (path,) = write_views(Views([np.tile([-1.5, np.nan], (7, 1))], sample_ids=ids), tmp_path)
    with path.open(newline="", encoding="utf-8") as stream:
        assert list(csv.reader(stream))[1:] == [[name, "-1.5", ""] for name in [*ids[:-1], "'=1+1"]]


def test_a_view_name_cannot_leave_the_folder_or_replace_another_file(tmp_path):
    paths = write_views(Views([np.ones((2, 1))] * 3, ["../up", "RNA", "rna"]), tmp_path / "out")
    assert {path.parent for path in paths} == {tmp_path / "out"}
    assert len({path.name.lower() for path in paths}) == 3


def test_both_writers_quote_a_carriage_return_and_end_lines_alike(tmp_path):
    ids = ["x\ry", "y\r\n", "z"]
    (path,) = write_views(Views([np.ones((3, 1))], sample_ids=ids), tmp_path)
    write_table(pd.DataFrame({"sample": ids, "x1": 1.0}), tmp_path / "table.csv")
    expected = b'sample,x1\n"x\ry",1.0\n"y\r\n",1.0\nz,1.0\n'
    assert path.read_bytes() == (tmp_path / "table.csv").read_bytes() == expected
