import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from viewmend import InputError, read

CLEAN = "sample,a,Größe,c\nAnn,1.5,-2.25,3\nBjörn,4.5,5.75,6\nCy,7.125,8.5,9\n"
VALUES = [[1.5, -2.25, 3], [4.5, 5.75, 6], [7.125, 8.5, 9]]
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "clean.csv": CLEAN,
    "semicolons.csv": CLEAN.replace(",", ";"),
    "decimal-commas.csv": GERMAN,
    "tabs-and-decimal-commas.txt": GERMAN.replace(";", "\t"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "aligned.txt": "".join("".join(f"{c:>9}" for c in row.split(",")) + "\n" for row in CLEAN.split()),
    "spaces-after-commas.csv": CLEAN.replace(",", ", "),
    "quoted.csv": "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.split()),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252.csv": GERMAN.encode("cp1252"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "CAPITALS.CSV": CLEAN,
    "title.csv": "Results of the trial\n\n" + CLEAN,
    "title-with-commas.csv": "By A, B, C, D, E and F\nTrial one, wave two, final, checked\n" + CLEAN,
    "title-on-two-lines.csv": '"Results of\nthe trial",,,\n' + CLEAN,
    "padded-title.csv": "Results,,,\nYear,2024,,\n,,,\n" + CLEAN,
    "group-names.csv": "Details,Values,,\n" + CLEAN,
    "sep-line.csv": "sep=;\n" + GERMAN,
    "units.csv": HEADER + ",kg,cm,-\n" + BODY,
    "empty-rows.csv": HEADER + ROWS[0] + "\n  \n,,,\n" + ROWS[1] + ROWS[2] + ",,,\n\n",
    "trailing-delimiter.csv": CLEAN.replace("\n", ",\n"),
    "trailing-delimiter-in-data.csv": HEADER + BODY.replace("\n", ",\n"),
    "short-header-of-r.txt": CLEAN.removeprefix("sample,").replace(",", " "),
    "unnamed-ids.csv": CLEAN.removeprefix("sample"),
    "saved-index.csv": "," + HEADER + "".join(f"{i},{row}" for i, row in zip((4, 0, 9), ROWS, strict=True)),
    "typographic-minus.csv": CLEAN.replace("-", "−"),
    "remarks.csv": "# made by a tool\n" + CLEAN + "# end\n\nSource: the trial\n",
    "described.csv": "#Name,A,B,C\n#1,1,1,1\n" + CLEAN,
    "types.csv": HEADER + "#types,numeric,numeric,numeric\n" + BODY,
    "totals.csv": CLEAN + "Total,13.125,12,18\n",
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_table(write, name):
    views = read(write(name, FORMS[name]))
    assert_array_equal(views.matrices[0], VALUES)
    assert list(views.sample_ids) == ["Ann", "Björn", "Cy"]
    assert views.columns == [["a", "Größe", "c"]]
    assert views.names == [name.split(".")[0]]


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("clean.csv", "--id-column"),
        ("semicolons.csv", "--delimiter"),
        ("decimal-commas.csv", "--decimal"),
        ("cp1252.csv", "--encoding"),
        ("title.csv", "--skip-rows"),
    ],
)
def test_a_guess_is_noted_with_its_override(write, name, option):
    assert any(option in note and name in note for note in read(write(name, FORMS[name])).notes)


def test_no_header(write):
    views = read(write("a.csv", BODY))
    assert_array_equal(views.matrices[0], VALUES)
    assert (views.columns, views.sample_ids[0]) == ([None], "Ann")
    assert "--header" in views.notes[0]


@pytest.mark.parametrize("header", ["", "# a b c"])
def test_what_numpy_saves(tmp_path, header):
    np.savetxt(tmp_path / "a.txt", VALUES, header=header[2:])
    views = read(tmp_path / "a.txt")
    assert_array_equal(views.matrices[0], VALUES)
    assert views.sample_ids is None


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("0,1\n1.5,2.5\n3.5,4.5\n", ["0", "1"]),
        (",0,1\n0,1.5,2.5\n1,3.5,4.5\n", ["0", "1"]),
        ("line,1999,2000\n" + "".join(f"0{i},{i}.5,{i + 1}.5\n" for i in (1, 3)), ["1999", "2000"]),
        ("id,400,380\n7,1.5,2.5\n8,3.5,4.5\n", ["400", "380"]),
    ],
)
def test_a_header_of_numbers_is_not_a_sample(write, text, columns):
    views = read(write("a.csv", text))
    assert_array_equal(views.matrices[0], [[1.5, 2.5], [3.5, 4.5]])
    assert views.columns == [columns]


def test_overrides(write):
    assert read(write("a.csv", "5,9\n1,2\n3,4\n"), header=True).columns == [["5", "9"]]
    assert len(read(write("a.csv", "0,1\n1.5,2\n3,4\n"), header=False)) == 3
    assert read(write("a.csv", "1,2\n3,4\nx,y\n5,6\n"), skip_rows=2).columns == [["x", "y"]]
    assert read(write("a.csv", "x:y\n5:6\n"), delimiter=":").columns == [["x", "y"]]
    assert read(write("a.csv", "вес,y\n5,6\n", "cp1251"), encoding="cp1251").columns == [["вес", "y"]]
    assert np.isnan(read(write("a.csv", "x,y\n?,6\n1,2\n"), missing_values="?").matrices[0][0, 0])
    assert read(write("a.csv", "id,y\n5,6\n"), id_column="none").columns == [["id", "y"]]
    assert list(read(write("a.csv", "x,y\n5,06\n"), id_column="y").sample_ids) == ["06"]


@pytest.mark.parametrize("header", ["id", "specimen", ""])
@pytest.mark.parametrize("ids", [["007", "1e5", "NA12878", "NA"], ["007", "012", "100", "3"]])
def test_ids_stay_as_written(write, header, ids):
    views = read(write("a.csv", f"{header},x\n" + "".join(f"{name},0.5\n" for name in ids)))
    assert (list(views.sample_ids), views.columns) == (ids, [["x"]])


@pytest.mark.parametrize("name", ["id", "ID", "patient_id", "SampleID", "timestamp", "Unnamed: 0"])
def test_a_numeric_id_column_is_never_a_feature(write, name):
    views = read(write("a.csv", f"x,{name},lipid,ID1\n0.5,1700000001,1,2\n1.5,1700000002,3,4\n"))
    assert list(views.sample_ids) == ["1700000001", "1700000002"]
    assert views.columns == [["x", "lipid", "ID1"]]


def test_a_timestamp_beside_the_ids_or_with_repeats_is_left_out(write):
    assert read(write("a.csv", "timestamp,id,x\n5,1,0.5\n6,2,0.5\n")).sample_ids.tolist() == ["1", "2"]
    views = read(write("a.csv", "timestamp,x\n5,0.5\n5,1.5\n"))
    assert (views.sample_ids, views.columns) == (None, [["x"]])


def test_a_first_column_of_whole_numbers_is_a_feature_unless_it_counts_the_rows(write):
    assert read(write("a.csv", "age,x\n" + "".join(f"{70 - 3 * i},1\n" for i in range(12)))).widths == [2]
    assert read(write("a.csv", "line,x\n" + "".join(f"{i + 1},1\n" for i in range(12)))).widths == [1]


def test_missing_cells_and_rows(write):
    views = read(write("a.csv", "id,x,y\na,,1\nb,NA,NaN\nc,,\nd,2,n/a\n"))
    assert_array_equal(views.matrices[0], [[np.nan, 1], [np.nan] * 2, [np.nan] * 2, [2, np.nan]])


def test_a_column_of_words_is_a_category_unless_an_option_takes_it(write):
    path = write("a.csv", "id,x,tissue\na,1,liver\nb,2,lung\nc,3,liver\n")
    assert_array_equal(read(path)["a"], [[1, 0], [2, 1], [3, 0]])
    assert read(path, drop="tissue").columns == [["x"]]
    assert list(read(path, labels="tissue").labels) == ["liver", "lung", "liver"]


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999", "failed", "#DIV/0!", "4.5%"])
def test_infinity_or_a_stray_word_is_placed(write, cell):
    with pytest.raises(InputError, match=r"a\.csv, data row 2 \(Björn\), column 'a' holds"):
        read(write("a.csv", CLEAN.replace("4.5,5", cell + ",5")))


def test_a_stray_word_far_down_the_first_column_does_not_make_it_ids(write):
    with pytest.raises(InputError, match="data row 501, column 'x' holds 'oops'"):
        read(write("a.csv", "x,y\n" + "".join(f"{7 * i},1\n" for i in range(500)) + "oops,1\n"))


def test_a_comma_that_may_mark_thousands_is_not_guessed(write):
    path = write("a.csv", 'id,x\na,"1,234"\nb,"12,500"\n')
    with pytest.raises(InputError, match=r"--decimal.*--thousands"):
        read(path)
    assert_array_equal(read(path, thousands=",").matrices[0], [[1234], [12500]])
    assert_array_equal(read(path, decimal=",").matrices[0], [[1.234], [12.5]])


def test_thousands_points(write):
    path = write("a.csv", "id;x;y\na;1.234;0,5\nb;2.500;1.000,25\n")
    assert_array_equal(read(path).matrices[0], [[1234, 0.5], [2500, 1000.25]])
    assert_array_equal(read(path, thousands=".").matrices[0], [[1234, 0.5], [2500, 1000.25]])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('a,"1,234"\nb,"1,234,567"\n', [1234, 1234567]),
        ('a,"$1,234"\nb,$56\n', [1234, 56]),
        ('a,"1.234,50 €"\nb,"56 €"\n', [1234.5, 56]),
        ('a,"2,5%"\nb,7%\n', [2.5, 7]),
    ],
)
def test_a_unit_or_a_second_mark_settles_the_comma(write, text, values):
    assert read(write("a.csv", "id,x\n" + text))["a"][:, 0].tolist() == values


def test_a_cut_off_line_is_not_padded(write):
    with pytest.raises(InputError, match="line 5 has 2 field"):
        read(write("a.csv", CLEAN + "Di,1."))


@pytest.mark.parametrize("rows", [3, 300])
def test_a_line_with_a_field_too_many_is_refused(write, rows):
    with pytest.raises(InputError, match=r"a\.csv"):
        read(write("a.csv", "id,x,y\n" + "".join(f"s{i},1,2\n" for i in range(rows)) + "z,1,5,2\n"))


def test_a_wide_table(write):
    names = [f"g{j}" for j in range(3000)]
    views = read(
        write("a.csv", ",".join(["id", *names]) + "\n" + "".join(f"{i}" + ",2.5" * 3000 + "\n" for i in "ab"))
    )
    assert views.columns == [names]
    assert_array_equal(views.matrices[0], np.full((2, 3000), 2.5))


def test_one_column_and_one_row(write):
    assert_array_equal(read(write("a.csv", "x\n1.5\n2.5\n")).matrices[0], [[1.5], [2.5]])
    assert_array_equal(read(write("a.csv", HEADER + ROWS[0])).matrices[0], VALUES[:1])


@pytest.mark.parametrize("mark", [";", "\t"])
@pytest.mark.parametrize("header", [True, False])
def test_decimal_commas_are_not_taken_for_delimiters(write, mark, header):
    text = "id;kind;x\n" * header + "a;walk;1,5\nb;sit;2,5\nc;sit;3,25\n"
    views = read(write("a.txt", text.replace(";", mark)), drop="kind" if header else "2")
    assert_array_equal(views.matrices[0], [[1.5], [2.5], [3.25]])


def test_other_marks_inside_ids_do_not_split_them(write):
    views = read(write("a.txt", "id,x\nwell 1;2|3,0.5\nwell 2;2|3,1.5\n"))
    assert list(views.sample_ids) == ["well 1;2|3", "well 2;2|3"]


def test_one_column_with_decimal_commas(write):
    assert_array_equal(read(write("a.csv", "x\n5,5\n3,25\n")).matrices[0], [[5.5], [3.25]])


def test_a_column_name_on_two_lines(write):
    views = read(write("a.csv", 'id,"x\n(mm)",y\na,1,2\nb,3,4\n'))
    assert (views.columns, list(views.sample_ids)) == ([["x\n(mm)", "y"]], ["a", "b"])


def test_the_encoding_is_found_however_late_it_shows(write, monkeypatch):
    monkeypatch.setattr("viewmend.io.formats.dialect._SAMPLE_BYTES", 16)
    assert read(write("a.csv", "id,x\n" + "a" * 90 + ",1\nZoë,2\n", "cp1252")).sample_ids[1] == "Zoë"
