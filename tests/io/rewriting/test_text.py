"""Each test states a mended file in full: the input, with the changes and nothing else."""

import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viewmend import InputError, read
from viewmend.io.files import open_file
from viewmend.io.rewriting.text import Record

OTHER = "id,u,v\ns1,1,2\ns2,3,4\ns3,5,6\ns4,7,9\n"


def save(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def written(name, encoding="utf-8"):
    return Path("out", name).read_bytes().decode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_all_but_the_changed_cells_keep_their_text(mend, encoding, newline):
    text = (
        'patient_id,"größe",count,serial,note,label\n'
        '"s1",1.50,007,1700000000123456789,"two\nlines, ""quoted""",a\n'
        "s2, 2e3,NA,1700000000123456790,=1+1,b\n"
        "\n"
        "s3, -9999,12,1700000000123456791,,a"
    ).replace("\n", newline)
    cells = {("a", "s2", "count"): 9, ("a", "s3", "größe"): 2.25}
    assert mend(save("a.csv", text, encoding), cells=cells, drop="note") == []
    expected = text.replace("NA", "9").replace("-9999", "2.25")
    assert Path("out/a.csv").read_bytes() == expected.encode(encoding)


def test_new_values_are_spelt_as_their_columns_are(mend):
    text = (
        "id;size;price;day;ok;colour\n"
        's1;1,5;1.200,50 €;31.01.2024;TRUE;"dark; red"\n'
        "s2;2,25;13,00 €;01.02.2024;FALSE;blue\n"
        's3;3,5;14,00 €;02.02.2024;FALSE;"dark; red"\n'
        "s4;4,5;15,00 €;03.02.2024;TRUE;blue\n"
        "s5;;;;;\n"
    )
    new = {"size": 0.75, "price": 2500, "day": "15.03.2024", "ok": 1, "colour": "dark; red"}
    mend(save("a.csv", text), cells={("a", "s5", column): value for column, value in new.items()})
    assert written("a.csv") == text.replace("s5;;;;;", 's5;0,75;2.500,00 €;15.03.2024;TRUE;"dark; red"')


def test_a_row_given_back_keeps_its_digits(mend):
    text = "id,x,serial,site\ns1,1.50,1700000000123456789,7\ns2,,1700000000123456790,8\ns3,3,5,9\n"
    mend(save("a.csv", text), moves=[("a", "s1", "s2"), ("a", "s2", "s1")], drop="site")
    assert written("a.csv") == (
        "id,x,serial,site\ns1,,1700000000123456790,7\ns2,1.50,1700000000123456789,8\ns3,3,5,9\n"
    )


def test_a_text_goes_back_to_its_owner(mend):
    lines = ["id,title", 's1,"red, ripe apple"', "s2,green pear", "s3,=dark plum"]
    moves = [("a", "s2", "s1"), ("a", "s1", "s3"), ("a", "s3", "s2")]
    mend(save("a.csv", "\n".join(lines)), moves=moves, column_types={"title": "text"})
    assert written("a.csv") == 'id,title\ns1,"=dark plum"\ns2,"red, ripe apple"\ns3,green pear'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "id,x,y,label\ns3,1,2,a\ns1,3,4,b\ns2,5,7,a",
            "id,x,y,label\ns3,1,2,a\ns1,3,0,b\ns2,5,7,a\ns4,8,9,\n",
        ),
        (
            "Plate 7\n\nid,x,y\ns1,3,4\ns2,5,7\ns3,1,2\nTotal,9,13\n",
            "Plate 7\n\nid,x,y\ns1,3,0\ns2,5,7\ns3,1,2\ns4,8,9\nTotal,9,13\n",
        ),
        ("gene,s1,s2,s3\nx,3,5,1\ny,4,7,2\n", "gene,s1,s2,s3,s4\nx,3,5,1,8\ny,0,7,2,9\n"),
        (
            '"s1"\t"s2"\t"s3"\n"x"\t3\t5\t1\n"y"\t4\t7\t2\n',
            '"s1"\t"s2"\t"s3"\ts4\n"x"\t3\t5\t1\t8\n"y"\t0\t7\t2\t9\n',
        ),
        ("id  x  y\ns1  3  4\ns2  5  7\ns3  1  2\n", "id  x  y\ns1  3  0\ns2  5  7\ns3  1  2\ns4 8 9\n"),
        (
            "sample,feature,value\ns1,x,3\ns1,y,4\ns2,x,5\ns2,y,7\ns3,x,1\ns3,y,2\n",
            "sample,feature,value\ns1,x,3\ns1,y,0\ns2,x,5\ns2,y,7\ns3,x,1\ns3,y,2\ns4,x,8\ns4,y,9\n",
        ),
    ],
    ids=["rows", "title and total", "columns", "columns from R", "spaces", "long"],
)
def test_a_sample_that_the_file_lacks_comes_after_its_last(mend, text, expected):
    cells = {("a", "s1", "y"): 0, ("a", "s4", "x"): 8, ("a", "s4", "y"): 9}
    assert mend(save("b.csv", OTHER), save("a.txt", text), cells=cells) == []
    assert (written("a.txt"), written("b.csv")) == (expected, OTHER)
    assert read("out/b.csv", "out/a.txt")["a"][3].tolist() == [8, 9]


def test_an_added_id_is_no_formula(mend):
    mend(save("b.csv", OTHER + "=1+1,0,0\n"), save("a.csv", OTHER), cells={("a", "=1+1", "u"): -1})
    assert written("a.csv") == OTHER + "'=1+1,-1,\n"


def test_views_cut_from_one_table_come_back_as_one(mend):
    cells = {("p", "s1", "v"): 0, ("q", "s2", "u"): np.nan}
    mend(save("a.csv", OTHER), view_columns={"p": "v", "q": "u"}, cells=cells)
    assert [path.name for path in Path("out").iterdir()] == ["a.csv"]
    assert written("a.csv") == OTHER.replace("1,2", "1,0").replace("3,4", ",4")


def test_inputs_of_one_name_are_told_apart_by_their_views(mend):
    for folder in "pq":
        Path(folder).mkdir()
    mend(save("p/x.csv", OTHER), save("q/x.csv", OTHER), cells={("q_x", "s1", "u"): 0})
    assert (written("p_x.csv"), written("q_x.csv")) == (OTHER, OTHER.replace("1,2", "0,2"))


@pytest.mark.parametrize("packing", [gzip, bz2, lzma, zipfile])
def test_compression_stays(mend, packing):
    name = "a.csv" + {gzip: ".gz", bz2: ".bz2", lzma: ".xz", zipfile: ".zip"}[packing]
    if packing is zipfile:
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr("a.csv", OTHER)
    else:
        Path(name).write_bytes(packing.compress(OTHER.encode()))
    mend(name, cells={("a", "s1", "u"): 0})
    with open_file(Path("out", name), "utf-8") as stream:
        assert stream.read() == OTHER.replace("1,2", "0,2")


def test_an_id_that_the_encoding_lacks_gives_a_new_file_and_a_note(mend):
    files = save("b.csv", OTHER + "Łódź,0,0\n"), save("a.csv", OTHER.replace("u", "é"), "cp1252")
    (note,) = mend(*files, cells={("a", "Łódź", "v"): 1})
    assert "lacks 'Ł'" in note
    assert written("a.csv").endswith("Łódź,,1.0\n")


def test_an_input_that_changed_meanwhile_is_refused(mend):
    with pytest.raises(InputError, match="has changed"):
        mend(save("a.csv", OTHER), cells={("a", "s4", "u"): 0}, between=lambda: save("a.csv", "id,u,v\n"))


@settings(derandomize=True, deadline=None)
@given(st.text('a", \t\r\n', max_size=12), st.sampled_from([",", "\t", " "]))
def test_a_record_that_is_not_changed_is_its_text(text, delimiter):
    assert str(Record(text, delimiter)) == text
