"""An xlsx workbook, changed in its XML, so that all other cells, formulas, styles and charts stay.

Libraries that load and save a workbook drop its charts, and the stored results of its formulas.
"""

import posixpath
import zipfile
from collections.abc import Mapping
from datetime import date
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from viewmend.errors import require
from viewmend.io.rewriting.edits import Edits, NotRewritableError

_BOOK, _LINKS, _TYPES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "[Content_Types].xml"
_FORMULA_LIST = "calcChain.xml"  # Excel calls it damaged once a formula is gone, and rebuilds it if absent.


def rewrite(path: Path, sheets: Mapping[str, Edits], target: Path) -> None:
    """Write a copy of the workbook with the edits to each of the named sheets."""
    etree = require("lxml.etree", "excel")
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        parts = {name: etree.fromstring(old.read(name), parser) for name in (_BOOK, _LINKS, _TYPES)}
        book, links = parts[_BOOK], {link.get("Id"): link.get("Target") for link in parts[_LINKS]}
        from_1904 = any(own.get("date1904") in ("1", "true") for own in book.iterfind("{*}workbookPr"))
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            if (edits := sheets.get(sheet.get("name"))) is not None and len(edits.cells):
                link = next(value for key, value in sheet.items() if key.endswith("}id"))
                name = posixpath.normpath(posixpath.join("/xl", links[link]))[1:]
                parts[name] = etree.fromstring(old.read(name), parser)
                _edit(parts[name], edits, pd.Timestamp("1904-01-01" if from_1904 else "1899-12-30"))
        for entry in [*parts[_LINKS], *parts[_TYPES]]:
            if entry.get("Target", entry.get("PartName", "")).endswith(_FORMULA_LIST):
                entry.getparent().remove(entry)
        for settings in book.iterfind("{*}calcPr"):
            settings.set("fullCalcOnLoad", "1")
        for name in old.namelist():
            if name in parts:
                new.writestr(name, etree.tostring(parts[name], encoding="UTF-8", standalone=True))
            elif not name.endswith(_FORMULA_LIST):
                new.writestr(name, old.read(name))


def _edit(sheet: Any, edits: Edits, epoch: pd.Timestamp) -> None:
    data = sheet.find("{*}sheetData")
    rows = _numbered(data)
    if edits.added:
        lines = (_numbered(row) for row in rows.values()) if edits.axis else [rows]
        if any(
            place >= edits.start and line[place].find(".//{*}v") is not None
            for line in lines
            for place in line
        ):
            raise NotRewritableError("the samples that it lacks would have to go before other cells")
        for extent in sheet.findall("{*}dimension"):
            sheet.remove(extent)
    for number, cells in edits.by_row():
        row = _child(data, rows, number, "row", str(number + 1))
        row.attrib.pop("spans", None)
        own, above = _numbered(row), _numbered(rows[number - 1]) if number - 1 in rows else {}
        for column, value in cells.items():
            cell = _child(row, own, column, "c", f"{_letters(column)}{number + 1}")
            if "s" not in cell.attrib and not len(cell) and column in above and "s" in above[column].attrib:
                cell.set("s", above[column].get("s"))  # The style makes a number a date.
            _set(cell, value, epoch)


def _numbered(parent: Any) -> dict[int, Any]:
    """The rows of a sheet or the cells of a row, by position. One without a reference follows the last."""
    children, place = {}, -1
    for child in parent.iterchildren("{*}row", "{*}c"):
        reference = child.get("r", str(place + 2))
        letters = reference.rstrip("0123456789")
        place = reduce(lambda total, letter: 26 * total + ord(letter) - 64, letters, 0) or int(reference)
        children[place := place - 1] = child
    return children


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)


def _child(parent: Any, children: dict[int, Any], place: int, tag: str, reference: str) -> Any:
    """The child at a position, made if there is none."""
    if place not in children:
        child = children[place] = _element(parent, tag, r=reference)
        before = next((children[other] for other in range(place - 1, -1, -1) if other in children), None)
        parent.insert(0, child) if before is None else before.addnext(child)
    return children[place]


def _element(like: Any, tag: str, **attributes: str) -> Any:
    return like.makeelement(like.tag[: like.tag.find("}") + 1] + tag, attributes)


def _set(cell: Any, value: Any, epoch: pd.Timestamp) -> None:
    if (shared := cell.find("{*}f[@si][@ref]")) is not None:  # Cells that copy its formula keep their values.
        for formula in cell.getparent().getparent().findall(f".//{{*}}f[@si='{shared.get('si')}']"):
            formula.getparent().remove(formula)
    cell.attrib.pop("t", None)
    del cell[:]
    if value is None:
        return
    if isinstance(value, date):
        value = (pd.Timestamp(value) - epoch) / pd.Timedelta(days=1)
    if isinstance(value, int | float):
        cell.set("t", "b" if isinstance(value, bool) else "n")
        cell.append(text := _element(cell, "v"))
        text.text = repr(float(value)).removesuffix(".0")
    else:
        cell.set("t", "inlineStr")
        cell.append(_element(cell, "is"))
        cell[0].append(text := _element(cell, "t"))
        text.text = str(value)
