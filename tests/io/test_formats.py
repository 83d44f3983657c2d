"""Spreadsheets, Parquet and files of plain arrays."""

import json
import os
import pickle
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import zarr
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import mmwrite

from viewmend import InputError, read
from viewmend.data.matrix import in_memory

VALUES = np.random.default_rng(0).random((40, 6))
IDS = [f"s{i}" for i in range(40)]
FRAME = pd.DataFrame(VALUES, pd.Index(IDS, name="specimen"), list("abcdef"))


def save_book(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_sheet_is_a_view(tmp_path):
    path = save_book(
        tmp_path / "book.xlsx",
        notes=[["Measured in May"]],
        rna=[[], [None, "Counts"], [], [None, "id", "x", "y"], [None, 7, 1.5, "2"], [None, "008", 3, None]],
        protein=[["id", "z"], ["008", 20], [7, 10]],
        classes=[["id", "type"], ["008", "T"], [7, "B"]],
        unused=[],
    )
    views = read(path, labels="type")
    assert (views.names, list(views.sample_ids)) == (["rna", "protein"], ["7", "008"])
    assert_array_equal(np.hstack(views.matrices), [[1.5, 2, 10], [3, np.nan, 20]])
    assert list(views.labels) == ["B", "T"]
    assert read(path, variables="protein").names == ["protein"]


def test_a_stray_word_in_a_sheet_is_placed(tmp_path):
    path = save_book(tmp_path / "book.xlsx", a=[["x"], [1.5], [2]], b=[["y"], [1.5], ["oops"], [2]])
    with pytest.raises(InputError, match="sheet 'b', data row 2, column 'y' holds 'oops'"):
        read(path)


def test_labels_from_a_sheet_or_parquet(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    classes = pd.DataFrame({"type": np.arange(40) % 2}, FRAME.index).iloc[::-1]
    classes.to_excel(tmp_path / "y.xlsx")
    classes.to_parquet(tmp_path / "y.parquet")
    for name in ("y.xlsx", "y.parquet"):
        assert_array_equal(read(tmp_path / "a.parquet", labels=tmp_path / name).labels, np.arange(40) % 2)


def test_parquet_types(tmp_path):
    columns = {"n": pd.array([1, None], "Int64"), "flag": [True, False], "kind": pd.Categorical(["u", "v"])}
    pd.DataFrame(columns, pd.Index([30, 10], name="plate")).to_parquet(tmp_path / "a.parquet")
    views = read(tmp_path / "a.parquet", labels="kind")
    assert_array_equal(views["a"], [[1, 1], [np.nan, 0]])
    assert (list(views.sample_ids), list(views.labels)) == (["30", "10"], ["u", "v"])


def save_parts(path):
    path.mkdir()
    for part in range(14):
        FRAME.iloc[3 * part : 3 * part + 3].to_parquet(path / f"part.{part}.parquet")


def save_h5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


LARGE = {
    "a.npy": lambda path: np.save(path, VALUES),
    "images.npy": lambda path: np.save(path, VALUES.reshape(40, 2, 3).astype(">f8")),
    "a.parquet": lambda path: FRAME.to_parquet(path, row_group_size=15),
    "parts": save_parts,
    "a.zarr": lambda path: zarr.save_array(path, VALUES),
    "turned.h5": lambda path: save_h5(path, X=VALUES.T, y=np.arange(40) % 2),
}


@pytest.mark.parametrize("name", LARGE)
def test_a_large_file_is_read_in_pieces_and_pickled_without_its_data(tmp_path, always_lazy, name):
    LARGE[name](tmp_path / name)
    (matrix,) = read(tmp_path / name).matrices
    assert not in_memory(matrix)
    for rows in (slice(3, 22), slice(22, 99), slice(0, 2), slice(5, 5), np.array([0, 1, 17, 39])):
        assert_array_equal(matrix[rows], VALUES[rows])
    pickled = pickle.dumps(matrix)
    assert VALUES[39, 5].tobytes() not in pickled
    assert_array_equal(pickle.loads(pickled)[:], VALUES)
    assert in_memory(read(tmp_path / name, lazy=False).matrices[0])


def test_lazy_views_stay_lazy_when_matched_and_cut(tmp_path, always_lazy):
    FRAME.to_parquet(tmp_path / "a.parquet")
    FRAME.iloc[:0:-1].assign(kind="x").to_parquet(tmp_path / "b.parquet")
    views = read(tmp_path / "a.parquet", tmp_path / "b.parquet", labels="kind", drop="f")
    assert not any(map(in_memory, views.matrices))
    assert_array_equal(views["b"][:], np.r_[np.full((1, 5), np.nan), VALUES[1:, :5]])
    cut = read(tmp_path / "a.parquet", view_columns=["left=a:b", "right=c:f"])
    assert not in_memory(cut["right"])
    assert_array_equal(cut["right"][:], VALUES[:, 2:])


@pytest.mark.parametrize("suffix", ["npz", "h5"])
def test_named_arrays(tmp_path, suffix):
    arrays = {"X1": VALUES, "X2": VALUES[:, :1], "Y": np.arange(40.0) % 2, "ids": np.array(IDS, "S")}
    path = tmp_path / f"a.{suffix}"
    np.savez(path, **arrays) if suffix == "npz" else save_h5(path, **arrays)
    views = read(path)
    assert (views.names, views.widths, list(views.sample_ids)) == (["X1", "X2"], [6, 1], IDS)
    assert views.labels.tolist() == [0, 1] * 20


def test_arrays_without_ids_are_turned_on_request(tmp_path):
    np.save(tmp_path / "a.npy", VALUES)
    mmwrite(tmp_path / "b.mtx", sparse.coo_array(VALUES.T))
    with pytest.raises(InputError, match="--transpose"):
        read(tmp_path / "a.npy", tmp_path / "b.mtx")
    views = read(tmp_path / "a.npy", tmp_path / "b.mtx", transpose="b")
    assert_array_equal(views["b"].toarray(), views["a"])
    assert read(tmp_path / "a.npy", transpose=True).shape == (6, 40)


def test_pickles_are_refused(tmp_path):
    objects = np.array([{"a": 1}, None])
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", X=VALUES, more=objects)
    zarr.save_array(tmp_path / "a.zarr", VALUES, zarr_format=2)
    hidden = {"dtype": "|O", "fill_value": "", "filters": [{"id": "vlen-utf8"}, {"id": "pickle"}]}
    settings = tmp_path / "a.zarr" / ".zarray"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | hidden))
    for name in ("a.npy", "a.npz", "a.zarr"):
        with pytest.raises(InputError, match=f"{name} holds pickled"):
            read(tmp_path / name)


def test_small_files_that_declare_terabytes_are_refused(tmp_path):
    shape = (10**7, 10**6)
    with (tmp_path / "a.npy").open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("X", shape, "f8", chunks=(10, 10))
    zarr.create_array(tmp_path / "a.zarr", shape=shape, dtype="f8")
    (tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{10**12} 5 1\n1 1 1\n")
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    for name in ("a.npy", "a.h5", "a.zarr", "a.mtx", "a.xlsx"):
        with pytest.raises(InputError, match=f"{name} declares"):
            read(tmp_path / name)


@pytest.mark.parametrize("shape", ["200000000 5", "20000000 5", "5 20000000"])
def test_a_few_lines_that_declare_millions_of_rows_are_refused_before_any_is_made(write, monkeypatch, shape):
    monkeypatch.setattr(
        "viewmend.io.formats.market.mmread", lambda path: pytest.fail("The matrix was loaded.")
    )
    with pytest.raises(InputError, match=r"a\.mtx declares"):
        read(write("a.mtx", f"%%MatrixMarket matrix coordinate real general\n{shape} 1\n1 1 1\n"))


@pytest.mark.parametrize("name", LARGE)
def test_a_file_that_changes_after_a_lazy_read_is_refused(tmp_path, always_lazy, name):
    path = tmp_path / name
    LARGE[name](path)
    (matrix,) = read(path).matrices
    file = max(filter(Path.is_file, [path, *path.rglob("*")]), key=lambda file: file.stat().st_size)
    os.utime(file, (0, 0))
    with pytest.raises(InputError, match="has changed since it was read"):
        matrix[:5]


def test_a_far_cell_that_only_has_a_style_takes_no_memory(tmp_path):
    book = openpyxl.load_workbook(save_book(tmp_path / "a.xlsx", a=[["x"], [1.5], [2]]))
    book["a"]["ZZ1048576"].number_format = "0.00"
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx").shape == (2, 1)


def test_a_hidden_sheet_is_read_only_on_request(tmp_path):
    path = save_book(tmp_path / "book.xlsx", shown=[["x"], [1.5], [2]], old=[["y"], [3.5], [4]])
    book = openpyxl.load_workbook(path)
    book["old"].sheet_state = "hidden"
    book.save(path)
    views = read(path)
    assert (views.columns, "left out the sheet(s) old" in views.notes[0]) == ([["x"]], True)
    assert read(path, variables="old").columns == [["y"]]


@pytest.fixture(params=["loaded", "lazy"])
def either_way(request):
    if request.param == "lazy":
        request.getfixturevalue("always_lazy")


@pytest.mark.parametrize("name", [None, "patient"])
def test_parquet_files_are_matched_by_a_range_index(tmp_path, either_way, name):
    frame = FRAME.set_axis(pd.RangeIndex(1000, 1040, name=name))
    frame.iloc[:35].to_parquet(tmp_path / "a.parquet")
    frame.iloc[5:].to_parquet(tmp_path / "b.parquet")
    views = read(tmp_path / "a.parquet", tmp_path / "b.parquet")
    assert list(views.sample_ids) == [str(i) for i in range(1000, 1040)]
    assert_array_equal(views["b"][5:], VALUES[5:])


def test_the_levels_of_an_index_make_one_id(tmp_path, either_way):
    index = pd.MultiIndex.from_product([[3, 7], range(20)], names=["plate", "well"])
    FRAME.set_axis(index).to_parquet(tmp_path / "a.parquet")
    views = read(tmp_path / "a.parquet")
    assert (views.sample_ids[21], views.widths) == ("7_1", [6])


def test_a_partition_is_a_column(tmp_path, either_way):
    FRAME.assign(site=["north"] * 20 + ["south"] * 20).to_parquet(tmp_path / "a", partition_cols=["site"])
    views = read(tmp_path / "a")
    assert (list(views.sample_ids), views.codings[0][6].levels) == (IDS, ["north", "south"])
    assert_array_equal(views["a"][:], np.c_[VALUES, np.arange(40) // 20])


def test_a_column_of_vectors_is_a_column_an_element(tmp_path, either_way):
    vectors = [*VALUES[:39, 1:], None]
    pd.DataFrame({"id": IDS, "a": VALUES[:, 0], "v": vectors}).to_parquet(tmp_path / "a.parquet")
    views = read(tmp_path / "a.parquet", drop="v_0")
    assert views.columns == [["a", "v_1", "v_2", "v_3", "v_4"]]
    assert_array_equal(views["a"][:39], np.delete(VALUES, 1, axis=1)[:39])
    assert np.isnan(views["a"][39:][0, 1:]).all()


def test_single_precision_stays_so_on_disk(tmp_path, always_lazy):
    FRAME.astype("f4").reset_index(drop=True).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"v": list(VALUES.astype("f4"))}).to_parquet(tmp_path / "b.parquet")
    for matrix in read(tmp_path / "a.parquet", tmp_path / "b.parquet").matrices:
        assert_array_equal(matrix[:], VALUES.astype("f4"), strict=True)


def test_a_large_parquet_table_can_be_turned(tmp_path, either_way):
    FRAME.T.rename_axis("gene").to_parquet(tmp_path / "a.parquet")
    assert_array_equal(read(tmp_path / "a.parquet", transpose=True)["a"], VALUES)


def test_sparse_indices_outside_the_matrix_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", format=b"csr", shape=(2, 3), data=[1, 2], indices=[0, 99], indptr=[0, 1, 2])
    with pytest.raises(InputError, match=r"a\.npz cannot be read"):
        read(tmp_path / "a.npz")
