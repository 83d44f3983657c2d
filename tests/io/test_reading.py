import gzip
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from viewmend import InputError, read
from viewmend.io.formats import READERS

JOINED = "class,v1_a,v1_b,v2_a,v2_b,v2_c\nwalk,1,2,3,4,5\nsit,6,7,8,9,10\nwalk,11,12,13,14,15\n"
DATA = "id,x\na,1\nb,2\nc,3\n"


@pytest.mark.parametrize(
    "cuts",
    [
        {"audio": "v1_*", "motion": "v2_*"},
        ["audio=1-2", "motion=3-5"],
        ["audio=:2", "motion=2:5"],
        ["audio=v1_a,v1_b", "motion=v2_a:v2_c"],
        {"audio": [0, "v1_b"], "motion": slice(2, None)},
    ],
)
def test_one_file_is_cut_into_views(write, cuts):
    views = read(write("a.csv", JOINED), labels="class", view_columns=cuts)
    assert views.names == ["audio", "motion"]
    assert views.columns == [["v1_a", "v1_b"], ["v2_a", "v2_b", "v2_c"]]
    assert_array_equal(views["motion"][1], [8, 9, 10])
    assert list(views.labels) == ["walk", "sit", "walk"]


def test_columns_that_no_view_takes_are_noted(write):
    views = read(write("a.csv", JOINED), drop="class", view_columns="audio=v1_*")
    assert "left out v2_a, v2_b, v2_c" in views.notes[-1]


@pytest.mark.parametrize(
    "options",
    [
        {"labels": "typo"},
        {"id_column": "typo"},
        {"drop": "typo"},
        {"variables": "typo"},
        {"transpose": "typo"},
        {"layer": "typo=counts"},
        {"view_columns": "a=typo*"},
    ],
)
def test_an_option_that_names_nothing_is_an_error(write, options):
    with pytest.raises(InputError, match=f"typo.*--{next(iter(options)).replace('_', '-')}|--.*typo"):
        read(write("a.csv", DATA), **options)


def test_a_range_past_the_last_column_is_an_error(write):
    with pytest.raises(InputError, match="picks nothing from the 5"):
        read(write("a.csv", JOINED), labels="class", view_columns="a=4-6")


def test_view_names(write):
    paths = write("rna/counts.csv", DATA), write("adt/counts.csv", DATA)
    assert read(*paths).names == ["rna_counts", "adt_counts"]
    assert read(*paths, names=["x", "y"]).names == read(*paths, names="x,y").names == ["x", "y"]
    with pytest.raises(InputError, match="1 name"):
        read(*paths, names="x")


def test_a_column_of_class_numbers_does_not_become_a_feature(write):
    path = write("a.csv", "x,label\n0.5,1\n1.5,2\n2.5,1\n")
    assert (read(path).labels.tolist(), read(path).widths) == ([1, 2, 1], [1])
    assert (read(path, labels="none").labels, read(path, labels="none").widths) == (None, [2])


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("id,type\nc,T cell\nz,B\na,B\nb,NK\n", {}, ["B", "NK", "T cell"]),
        ("c;2\na;1\nb;1\n", {}, [1, 1, 2]),
        ("type,id\nB,a\nT,c\n", {}, ["B", None, "T"]),
        ("id,age,stage\nc,50,II\nb,60,I\na,70,I\n", {"label_column": "stage"}, ["I", "I", "II"]),
        (",sample,cell_label\n0,c,x\n1,b,y\n2,a,y\n", {}, ["y", "y", "x"]),
        ("type\nT cell\nB cell\nT cell\n", {}, ["T cell", "B cell", "T cell"]),
        ("3\n1\n3\n", {}, [3, 1, 3]),
    ],
)
def test_labels_from_a_file(write, text, options, expected):
    assert read(write("a.csv", DATA), labels=str(write("y.csv", text)), **options).labels.tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,type\nx,1\ny,2\nz,1\n", "no sample ID in common"),
        ("id,type\na,1\na,2\n", "duplicate sample ID 'a'"),
        ("id,age,stage\na,1,2\n", "--label-column"),
        ("1\n2\n", "2 rows for 3 samples"),
        ("label\n1\n2\n", "2 labels for 3 samples"),
    ],
)
def test_a_file_of_labels_that_does_not_fit(write, text, message):
    with pytest.raises(InputError, match=rf"y\.csv.*{message}"):
        read(write("a.csv", DATA), labels=write("y.csv", text))


def test_labels_from_npy(tmp_path, write):
    np.save(tmp_path / "y.npy", [2.0, 1.0, 2.0])
    assert read(write("a.csv", DATA), labels=tmp_path / "y.npy").labels.tolist() == [2, 1, 2]


@pytest.mark.parametrize(
    "content", [b"", b"\x89PNG\r\n\x1a\n\0\0" + bytes(range(256)) * 3, b"<html>Not found</html>\n"]
)
@pytest.mark.parametrize("suffix", [*(suffixes[0] for suffixes in READERS), ".csv.gz", ".pkl"])
def test_an_empty_or_foreign_file_is_named(write, suffix, content):
    with pytest.raises(InputError, match="bad" + suffix) as caught:
        read(write("bad" + suffix, content))
    assert str(caught.value).count("\n") < 2


def test_other_unreadable_paths(tmp_path, write):
    cut = write("cut.csv.gz", gzip.compress((DATA * 50).encode())[:-12])
    for path in (tmp_path / "absent.csv", tmp_path, write("header.csv", "id,x,y\n"), cut):
        with pytest.raises(InputError, match=path.name):
            read(path)


def test_the_readers_load_neither_torch_nor_scikit_learn():
    modules = {f"viewmend.io.formats.{reader.split('.')[0]}" for reader in READERS.values()}
    code = f"import sys, viewmend.io.reading, {', '.join(modules)}; "
    code += "print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
