"""Every tabular format gives the same view of one table, with its words, dates and money."""

import json
import zipfile
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
import rdata
import xarray
from numpy.testing import assert_array_equal
from scipy import sparse

from viewmend import InputError, Views, read

pytestmark = pytest.mark.filterwarnings("error")

IDS = [f"{i:03}" for i in range(6)]
FEATURES = pd.DataFrame(
    {
        "weight": [1.5, 2.25, np.nan, 4, 5, 6],
        "pool": ["None", "Heated", "None", None, "Heated", "None"],
        "sold": [f"2024-03-0{day}" for day in range(1, 7)],
        "price": ["$1,200.50", "$3.00", "$40.00", "$5,000.00", None, "$6.10"],
        "share": ["5%", "12.5%", "0%", "7%", "1%", "2%"],
        "active": [True, False, True, True, False, False],
    }
)
OWNERS = ["Ann Lee", "Bo Ek", "Cy Day", "Di Fox", "Ed Gay", "Flo Ho"]
TABLE = FEATURES.assign(owner=OWNERS, id=IDS)


def for_r(table):
    """rdata cannot write strings that Arrow holds."""
    return table.astype(dict.fromkeys(table.select_dtypes("string"), "string[python]"))


WRITERS = {
    "a.csv": lambda path: TABLE.to_csv(path, index=False),
    "a.csv.zip": lambda path: TABLE.to_csv(path, index=False),
    "a.tsv.bz2": lambda path: TABLE.to_csv(path, index=False, sep="\t"),
    "a.txt.xz": lambda path: TABLE.to_csv(path, index=False, sep="|"),
    "a.results": lambda path: TABLE.to_csv(path, index=False, sep="\t"),
    "a.xlsx": lambda path: TABLE.assign(sold=pd.to_datetime(TABLE["sold"])).to_excel(path, index=False),
    "a.parquet": lambda path: TABLE.astype({"sold": "datetime64[ns]", "pool": "category"}).to_parquet(path),
    "a.feather": lambda path: TABLE.to_feather(path),
    "a.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "a.dta": lambda path: TABLE.to_stata(path, write_index=False),
    "a.rds": lambda path: rdata.write_rds(path, for_r(TABLE.convert_dtypes())),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_gives_what_its_data_frame_gives(tmp_path, name):
    WRITERS[name](tmp_path / name)
    views, expected = read(tmp_path / name), Views([FEATURES])
    assert (views.names, list(views.sample_ids), views.columns) == (["a"], IDS, [list(FEATURES)])
    assert_array_equal(views["a"], expected.matrices[0])
    assert_array_equal(views["a"][0], [1.5, 1, 19783, 1200.5, 5, 1])
    assert {j: (c.kind, c.levels) for j, c in views.codings[0].items()} == {
        1: ("category", ["Heated", "None"]),
        2: ("date", []),
    }
    assert any("left out 'owner'" in note for note in views.notes)


def test_words_beside_numbers_that_stay_on_disk(tmp_path, always_lazy):
    WRITERS["a.parquet"](tmp_path / "a.parquet")
    matrix = read(tmp_path / "a.parquet")["a"]
    assert not isinstance(matrix, np.ndarray)
    assert_array_equal(matrix[np.array([0, 3])], Views([FEATURES]).matrices[0][[0, 3]])


def test_one_message_names_every_column_with_a_stray_word(write):
    with pytest.raises(InputError, match=r"(?s)row 2 \(b\), column 'x' holds 'oops'.*column 'z' holds '\?'"):
        read(write("a.csv", "id,x,y,z\na,1.5,2,3.5\nb,oops,2,3.5\nc,1.5,2,?\n"))


def test_a_declared_type_keeps_a_column_that_would_pass_for_names(write):
    path = write("a.csv", "kind,x\nred,1.5\nblue,2.5\n")
    assert read(path).columns == [["x"]]
    assert read(path, column_types={"kind": "category"}).codings[0][0].levels == ["blue", "red"]


def test_free_text_is_a_view_and_no_id(write):
    text = "review,stars\n" + "".join(
        f'"it was, all in all, number {i} of those",{i % 2}\n' for i in range(4)
    )
    views = read(write("a.csv", text))
    assert (views.names, views.sample_ids, views.codings[1][0].kind) == (["a", "review"], None, "text")


def test_a_table_of_words_alone_under_a_title(write):
    views = read(write("a.csv", "Survey,,\n\nid,q1,q2\na,yes,no\nb,no,no\nc,yes,no\nd,no,yes\n"))
    assert (list(views.sample_ids), views.columns) == (list("abcd"), [["q1", "q2"]])


def test_arff(write):
    text = "@relation r\n@attribute x numeric\n@attribute sky {sun,rain}\n@attribute class {a,b}\n@data\n"
    views = read(write("a.arff", text + "1.5,sun,a\n?,sun,b\n2.5,?,a\n3.5,rain,b\n"))
    assert_array_equal(views["a"], [[1.5, 1], [np.nan, 1], [2.5, np.nan], [3.5, 0]])
    assert list(views.labels) == list("abab")


def test_r_lists_of_tables_and_their_labels(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "y": [4.5, 5.5, 6.5]}, pd.Index(["a", "b", "c"], object))
    study = {"rna": frame, "lipid": frame.iloc[:, :1], "stage": np.array(["I", "II", "I"])}
    rdata.write_rda(tmp_path / "a.RData", {"study": study})
    views = read(tmp_path / "a.RData", labels="stage")
    assert (views.names, list(views.sample_ids), list(views.labels)) == (
        ["rna", "lipid"],
        [*"abc"],
        ["I", "II", "I"],
    )
    assert_array_equal(views["rna"], frame)
    assert read(tmp_path / "a.RData", variables="lipid").widths == [1]


def test_r_matrices_with_names(write, monkeypatch):
    """rdata cannot write these, so they come as it reads them."""
    counts, cells, genes = np.array([[0, 3], [2.0, 0], [0, 4]]), ["a", "b"], ["x", "y", "z"]
    stored = sparse.csc_array(counts)
    study = {
        "sparse": SimpleNamespace(
            i=stored.indices, p=stored.indptr, x=stored.data, Dim=(3, 2), Dimnames=[genes, cells]
        ),
        "dense": xarray.DataArray(counts, {"dim_0": ["u", "v", "w"], "dim_1": cells}),
    }
    monkeypatch.setattr(rdata, "read_rds", lambda path: study)
    views = read(write("a.rds", "X"))
    assert (list(views.sample_ids), views.columns) == (cells, [genes, ["u", "v", "w"]])
    assert_array_equal(views["sparse"].toarray(), counts.T)
    assert_array_equal(views["dense"], counts.T)


def test_biom(tmp_path, write):
    counts = sparse.csr_array([[0, 2.0, 0], [3, 0, 4]])
    with h5py.File(tmp_path / "a.biom", "w") as file:
        file.update(
            {f"sample/matrix/{part}": getattr(counts, part) for part in ("data", "indices", "indptr")}
        )
        file.update({"sample/ids": [b"a", b"b"], "observation/ids": [b"x", b"y", b"z"]})
    older = {"rows": [{"id": name} for name in "xyz"], "columns": [{"id": name} for name in "ab"]}
    older |= {"matrix_type": "sparse", "data": [[1, 0, 2], [0, 1, 3], [2, 1, 4]]}
    for path in (tmp_path / "a.biom", write("b.biom", json.dumps(older))):
        views = read(path)
        assert (list(views.sample_ids), views.columns) == (["a", "b"], [["x", "y", "z"]])
        assert_array_equal(views.matrices[0].toarray(), counts.toarray())


def test_an_archive_of_several_files_names_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "x\n1\n")
        archive.writestr("__MACOSX/._a.csv", "\0")
    assert read(tmp_path / "a.zip").shape == (1, 1)
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", "y\n1\n")
    with pytest.raises(InputError, match=r"a\.zip holds a\.csv, b\.csv"):
        read(tmp_path / "a.zip")


def test_a_file_name_in_latin_1_gives_a_name_that_can_be_written(write):
    assert read(write("caf\udce9.csv", "x\n1.5\n")).names == ["café"]
