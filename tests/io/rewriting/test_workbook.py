import zipfile
from datetime import datetime
from pathlib import Path

import pytest

from viewmend import read

openpyxl = pytest.importorskip("openpyxl")
pytest.importorskip("lxml")

ROWS = [
    ["id", "x", "day", "colour"],
    ["s1", 1.5, datetime(2024, 1, 31), "red"],
    ["s2", None, None, None],
    ["s3", 3, datetime(2024, 2, 2), "blue"],
    ["s4", 4, datetime(2024, 2, 3), "red"],
    ["s5", 5, datetime(2024, 2, 4), "blue"],
]
OTHER = [["id", "u"], *([f"s{i}", i * i] for i in range(1, 7))]


def save(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book["a"]["B2"].font = openpyxl.styles.Font(bold=True)
    book.save("book.xlsx")
    return "book.xlsx"


def test_a_workbook_keeps_its_other_cells_sheets_and_styles(mend):
    cells = {("a", "s1", "x"): 2.5, ("a", "s2", "day"): "2024-03-15", ("a", "s2", "colour"): "blue"}
    assert mend(save(a=ROWS, b=OTHER, notes=[["read me"]]), cells=cells | {("a", "s6", "x"): 6}) == []
    sheet = openpyxl.load_workbook("out/book.xlsx")["a"]
    assert [list(row) for row in sheet.values] == [
        ROWS[0],
        ["s1", 2.5, *ROWS[1][2:]],
        ["s2", None, datetime(2024, 3, 15), "blue"],
        *ROWS[3:],
        ["s6", 6, None, None],
    ]
    assert sheet["B2"].font.bold
    assert read("out/book.xlsx")["a"][[0, 5], 0].tolist() == [2.5, 6]
    with zipfile.ZipFile("book.xlsx") as old, zipfile.ZipFile("out/book.xlsx") as new:
        for name in ("xl/worksheets/sheet2.xml", "xl/worksheets/sheet3.xml", "xl/styles.xml"):
            assert new.read(name) == old.read(name)


def test_formulas_keep_their_stored_results(mend):
    with zipfile.ZipFile(save(a=OTHER)) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile("book.xlsx", "w") as book:
        for name, part in parts.items():
            book.writestr(
                name, part.replace(b"<v>4<", b"<f>2*2</f><v>4<").replace(b"<v>9<", b"<f>3*3</f><v>9<")
            )
    mend("book.xlsx", cells={("book", "s3", "u"): 7})
    assert read("out/book.xlsx")["book"][:3, 0].tolist() == [1, 4, 7]
    sheet = openpyxl.load_workbook("out/book.xlsx")["a"]
    assert (sheet["B3"].value, sheet["B4"].value) == ("=2*2", 7)


def test_a_sheet_that_has_no_room_for_a_sample_comes_back_whole_as_csv(mend):
    (note,) = mend(save(a=[*OTHER[:4], ["Total", 14]], b=OTHER[:5]), cells={("a", "s4", "u"): 16})
    assert "before other cells" in note
    assert Path("out/a.csv").read_text() == "id,u\ns1,1\ns2,4\ns3,9\ns4,16\nTotal,14\n"
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.csv", "b.csv"]
