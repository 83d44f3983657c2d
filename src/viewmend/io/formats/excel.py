"""Spreadsheets. Each sheet that holds a table is a view."""

import re
import warnings
import zipfile
from functools import partial, reduce
from pathlib import Path
from typing import Any

import pandas as pd

from viewmend.data.cutting import matching
from viewmend.data.limits import check_declared
from viewmend.errors import InputError, require
from viewmend.io.contents import Contents, as_ids
from viewmend.io.files import Stamp, stem
from viewmend.io.options import Options, hint, listing
from viewmend.io.origin import Source
from viewmend.io.tables.header import Rows, find_header, numeric_columns
from viewmend.io.tables.parsed import PROBED, ParsedTable
from viewmend.io.vocabulary import ID_NAME

_CELL_BYTES = 64
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</c>)')


def read_excel(path: Path, options: Options, contents: Contents) -> list[ParsedTable]:
    """The sheets that `variables` names, or else the visible ones with numbers, IDs or the labels."""
    stamp = Stamp.of(path)
    sheets, hidden = _sheets(path)
    names = list(sheets)
    contents.offered += names
    heads = {name: _as_text(rows[: PROBED + (options.skip_rows or 0)]) for name, (rows, _) in sheets.items()}
    shown = [name for name in names if name not in hidden] or names
    if options.variables:
        views = [names[j] for j in contents.pick("variables", options.variables, names)]
    else:
        views = [name for name in shown if len(shown) == 1 or _is_table(heads[name], options)]
    labelled = [
        name
        for name in names
        if options.labels and any(matching(options.labels, row) for row in heads[name][:10])
    ]
    if not views:
        raise InputError(f"{path} has no sheet to read among: {listing(names)}. See {hint('variables')}.")
    if not options.variables and (left := [name for name in names if name not in views + labelled]):
        contents.note(
            path, f"left out the sheet(s) {listing(left)}, hidden or no table; see {hint('variables')}."
        )
    tables = []
    for name in dict.fromkeys(views + labelled):
        source = f"{path}, sheet {name!r}" if len(names) > 1 else str(path)
        header, (rows, offset) = find_header(heads[name], source, options, contents), sheets[name]
        frame = pd.DataFrame(rows[header.start :], range(header.start, len(rows)), dtype=object)
        frame = frame.mask(frame == "").infer_objects()
        file = Source(stamp, "sheet", partial(_cells, stamp.path, name), name, decimal=header.decimal)
        title = stem(path) if len(views) == 1 and not options.variables else name
        tables.append(
            ParsedTable(title, source, frame, header.names, file, header.row, offset, header.decimal)
        )
    return tables


def _is_table(head: Rows, options: Options) -> bool:
    """A sheet of words alone is a table, and no page of remarks, if it has a column of sample IDs."""
    headers = [row for row in head[:10] if ID_NAME.fullmatch(row[0])]
    return bool(numeric_columns(head[1:])) or any(set(row[1:]) - {"", options.labels} for row in headers)


def _sheets(path: Path) -> tuple[dict[str, tuple[list[list[Any]], int]], set[str]]:
    """Each sheet's rows from its first filled column, with that column's position; and the hidden sheets."""
    _check_size(path)
    calamine = require("python_calamine", "excel")
    with calamine.CalamineWorkbook.from_path(str(path)) as book:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about merged cells
            sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
        filled = {
            sheet.name: ([[""] * sheet.width] * sheet.start[0] + sheet.to_python(), sheet.start[1])
            for sheet in sheets
            if sheet.height
        }
        hidden = {s.name for s in book.sheets_metadata if s.visible != calamine.SheetVisibleEnum.Visible}
    if not filled:
        raise InputError(f"{path} is empty.")
    return filled, hidden


def _cells(path: Path, name: str) -> list[list[Any]]:
    rows, offset = _sheets(path)[0][name]
    return [[""] * offset + row for row in rows]


def _check_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, however few of its cells are filled."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_declared(path, sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            size = _rectangle_bytes(_DIMENSION.findall(archive.open(member).read(4096)))
            if (
                size > _CELL_BYTES * member.file_size
            ):  # The declared range also spans cells that only have a style.
                size = _rectangle_bytes(_FILLED_CELL.findall(archive.read(member)))
            check_declared(path, size)


def _rectangle_bytes(cells: list[tuple[bytes, bytes]]) -> int:
    """The memory for a range from A1 that holds these cells, given by their letters and digits."""
    columns = (reduce(lambda total, letter: 26 * total + letter - ord("A") + 1, name, 0) for name, _ in cells)
    return _CELL_BYTES * max(columns, default=0) * max((int(row) for _, row in cells), default=0)


def _as_text(rows: list[list[Any]]) -> Rows:
    return [list(as_ids(row)) for row in rows]
