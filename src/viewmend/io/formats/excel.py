"""Spreadsheets. Each sheet that holds a table is a view."""

import re
import warnings
import zipfile
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from viewmend.data.limits import check_declared_bytes
from viewmend.errors import InputError, require
from viewmend.io.contents import Contents, as_ids, matching, stem
from viewmend.io.options import Options, hint, listing
from viewmend.io.tables.header import Cells, find_header, numeric_columns
from viewmend.io.tables.parsed import ParsedTable, add_table

_HEAD_ROWS = 200
_CELL_BYTES = 64


def read_excel(path: Path, options: Options, contents: Contents) -> None:
    """Add the sheets that `variables` names, or else those with numbers or with the labels."""
    sheets = _sheets(path)
    names = list(sheets)
    contents.offered += names
    heads = {name: _as_text(rows[: _HEAD_ROWS + (options.skip_rows or 0)]) for name, rows in sheets.items()}
    if options.variables:
        views = [names[j] for j in contents.pick("variables", options.variables, names)]
    else:
        views = [name for name in names if len(names) == 1 or numeric_columns(heads[name][1:])]
    labelled = [
        name
        for name in names
        if name not in views
        and options.labels
        and any(matching(options.labels, row) for row in heads[name][:10])
    ]
    if not views:
        raise InputError(f"{path} has no sheet to read among: {listing(names)}. See {hint('variables')}.")
    if not options.variables and (left := [name for name in names if name not in views + labelled]):
        contents.note(
            path, f"left out the sheet(s) {listing(left)}, without numbers; see {hint('variables')}."
        )
    for name in views + labelled:
        source = f"{path}, sheet {name!r}" if len(names) > 1 else str(path)
        layout = find_header(heads[name], source, options, contents)
        frame = pd.DataFrame(sheets[name][layout.start :], dtype=object)
        frame = frame.mask(frame == "").infer_objects()
        alone = len(views) == 1 and not options.variables
        add_table(
            ParsedTable(stem(path) if alone else name, source, frame, layout.names, layout.decimal),
            options,
            contents,
        )


def read_cells(path: Path, options: Options, contents: Contents) -> Cells:
    """The first sheet as text, for a file of labels."""
    return _as_text(next(iter(_sheets(path).values())))


def _sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The cells of each sheet that has any, from its first row and its first filled column."""
    _check_size(path)
    with require("python_calamine", "excel").CalamineWorkbook.from_path(str(path)) as book:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about merged cells
            sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
        filled = {
            sheet.name: [[""] * sheet.width] * sheet.start[0] + sheet.to_python()
            for sheet in sheets
            if sheet.height
        }
    if not filled:
        raise InputError(f"{path} is empty.")
    return filled


def _check_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, however few of its cells are filled."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        for name in archive.namelist():
            if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(name).read(4096)):
                width = reduce(lambda total, letter: 26 * total + letter - ord("A") + 1, corner[1], 0)
                size += _CELL_BYTES * width * int(corner[2])
    check_declared_bytes(size, str(path))


def _as_text(rows: list[list[Any]]) -> Cells:
    return [list(as_ids(row)) for row in rows]
