import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from viewmend import InputError, read
from viewmend.data.matrix import missing_rows

NAN = np.nan


def test_rows_are_matched_by_id_and_absent_ones_are_missing(write):
    views = read(write("a.csv", "id,x\nb,2\na,1\nc,3\n"), write("b.csv", "y,sample\n40,d\n10,a\n20,b\n"))
    assert list(views.sample_ids) == ["b", "a", "c", "d"]
    assert_array_equal(np.hstack(views.matrices), [[2, 20], [1, 10], [3, NAN], [NAN, 40]])
    assert any("b.csv: lacks 1 of the 4 samples, such as c" in note for note in views.notes)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("id,x\na,1\nb,2\n", "id,y\nb,1\na,1\nb,2\n", r"b\.csv has the duplicate sample ID 'b'"),
        ("id,x\na,1\nb,2\n", "id,y\nc,1\nd,2\n", r"a\.csv .*'a'.*b\.csv .*'c'.* no sample ID in common"),
        ("id,f0,f1\na,1,2\nb,2,3\n", "id,f0,f1\nc,1,2\nd,2,3\n", "no sample ID in common"),
        ("x\n1.5\n2\n", "y\n1.5\n2\n3\n", r"a\.csv has 2 rows .*b\.csv has 3"),
        ("id,x\na,1\n,2\n", "id,y\na,1\n", r"a\.csv, data row 2 has no sample ID"),
    ],
)
def test_samples_that_cannot_be_matched(write, first, second, message):
    with pytest.raises(InputError, match=message):
        read(write("a.csv", first), write("b.csv", second))


def test_a_file_without_ids_follows_the_order_of_the_others_if_they_agree(write):
    first, bare = write("a.csv", "id,x\nb,1\na,2\n"), write("c.csv", "z\n0.5\n1.5\n")
    views = read(bare, first)
    assert list(views.sample_ids) == ["b", "a"]
    assert any("matched by order" in note for note in views.notes)
    with pytest.raises(InputError, match="order is unknown"):
        read(first, write("b.csv", "id,y\na,1\nb,2\n"), bare)


def test_row_indexes_from_zero_and_from_one_are_not_shifted(write):
    views = read(write("a.csv", ",x\n0,1\n1,2\n2,3\n"), write("b.csv", '"",y\n"1",10\n"2",20\n"3",30\n'))
    assert_array_equal(np.hstack(views.matrices), [[1, 10], [2, 20], [3, 30]])


def test_a_shuffled_row_index_is_matched(write):
    views = read(write("a.csv", ",x\n0,1\n1,2\n2,3\n"), write("b.csv", ",y\n2,30\n0,10\n"))
    assert_array_equal(np.hstack(views.matrices), [[1, 10], [2, NAN], [3, 30]])


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("x,y\n1.5,2\n,\n3.5,4\n", [False, True, False]),
        ("x,y\n1.5,2\n3.5,4\n,\n,\n", [False, False, True]),
        (",\n1.5,2\n3.5,4\n", [True, False, False]),
        ("x,y\n1.5,2\n,\n3.5,4\n5.5,6\n", [False, False, False]),
    ],
)
def test_without_ids_an_empty_row_is_a_missing_view_if_the_counts_need_it(write, text, missing):
    views = read(write("a.csv", text), write("b.csv", "z\n0.5\n1.5\n2.5\n"))
    assert missing_rows(views["a"]).tolist() == missing


def test_names_that_files_share_are_ids_wherever_they_stand(write):
    views = read(write("a.csv", "x,who\n1.5,Ann\n2.5,Bo\n"), write("b.csv", "y,owner\n4.5,Bo\n3.5,Ann\n"))
    assert list(views.sample_ids) == ["Ann", "Bo"]
    assert_array_equal(np.hstack(views.matrices), [[1.5, 3.5], [2.5, 4.5]])


@pytest.fixture
def omics():
    rng = np.random.default_rng(0)
    samples = [f"TCGA-{i}" for i in range(10)]
    rna = pd.DataFrame(rng.random((10, 12)), samples, [f"GENE{j}" for j in range(12)])
    return rna, pd.DataFrame(rng.random((10, 4)), samples, ["Akt", "p53", "ER", "PR"]).iloc[::-1]


@pytest.mark.parametrize("turned", [(True, True), (True, False), (False, True), (False, False)])
def test_samples_in_columns_are_recognised_from_shared_ids(tmp_path, omics, turned):
    paths = tmp_path / "rna.csv", tmp_path / "protein.csv"
    for frame, path, turn in zip(omics, paths, turned, strict=True):
        (frame.T if turn else frame).to_csv(path)
    views = read(*paths)
    assert list(views.sample_ids) == list(omics[0].index)
    assert views.columns == [list(frame.columns) for frame in omics]
    assert_array_equal(views["protein"], omics[1].iloc[::-1])
    assert sum("--transpose" in note for note in views.notes) == sum(turned)


def test_one_table_is_turned_by_its_labels_its_corner_or_the_option(tmp_path, write, omics):
    path = tmp_path / "rna.csv"
    omics[0].T.set_axis(list("abcdefghijkl")).set_axis(list("MNOPQRSTUV"), axis=1).to_csv(path)
    labels = write("y.csv", "id,class\n" + "".join(f"{name},a\n" for name in "MNOPQRSTUV"))
    assert [len(read(path, **o)) for o in ({}, {"labels": labels}, {"transpose": "rna"})] == [12, 10, 10]
    omics[0].T.rename_axis("gene_id").to_csv(path)
    assert [len(read(path)), len(read(path, transpose=False))] == [10, 12]
    assert read(path, drop="GENE1*").widths == [9]


def test_tables_that_share_genes_and_samples_are_turned_by_their_corner(tmp_path, omics):
    for name in ("rna", "cnv"):
        omics[0].T.rename_axis("Hugo_Symbol").to_csv(tmp_path / f"{name}.csv")
    assert read(tmp_path / "rna.csv", tmp_path / "cnv.csv").shape == (10, 24)


@pytest.mark.parametrize("codes", [range(1, 13), range(100, 184, 7)])
def test_whole_numbers_under_any_name_are_ids_if_the_files_share_the_column(write, codes):
    rows = [f"{code},{code}.5\n" for code in codes]
    views = read(write("a.csv", "code,x\n" + "".join(rows)), write("b.csv", "code,y\n" + "".join(rows[::-1])))
    assert (list(views.sample_ids), views.columns) == (list(map(str, codes)), [["x"], ["y"]])
    assert_array_equal(views["a"], views["b"])
