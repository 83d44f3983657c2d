"""Delimited text, plain or compressed. The first rows settle how to parse; pandas parses."""

import warnings
from dataclasses import replace
from pathlib import Path

import pandas as pd

from viewmend.errors import InputError
from viewmend.io.contents import Contents
from viewmend.io.files import Stamp, stem
from viewmend.io.formats.dialect import TextFile, sniff
from viewmend.io.options import Options
from viewmend.io.origin import Source
from viewmend.io.tables.header import Header, Rows, find_header
from viewmend.io.tables.parsed import ParsedTable
from viewmend.io.tables.roles import reserved_columns
from viewmend.io.tables.values import TEXT_GAPS
from viewmend.io.vocabulary import NUMBER


def read_delimited(path: Path, options: Options, contents: Contents) -> list[ParsedTable]:
    """A text file's table."""
    stamp = Stamp.of(path)
    text, head = sniff(path, options, contents)
    rows = [[cell.strip() for cell in row] for row in text.split(head)]
    if describing := _gct_annotations(rows):
        options = replace(options, skip_rows=2, header=True)
    header = find_header(rows, str(path), options, contents, text.delimiter)
    body = rows[header.start :]
    for number, row in enumerate(body if header.names else [], header.start + 1):
        if any(row[len(header.names or []) :]):
            raise InputError(f"{path}, line {number} has more fields than the header. Is one of them split?")
    frame = _parse(text, header, body, options)
    needed = next(j + 1 for j in reversed(frame.columns) if any(any(row[j : j + 1]) for row in body))
    if frame[needed - 1].isna().any():
        frame = frame.drop(_non_rows(path, text, header.start, needed, contents))
    file = Source(
        stamp, "text", text.cells, None, text.encoding, text.delimiter, text.newline(), header.decimal
    )
    table = ParsedTable(stem(path), str(path), frame, header.names, file, header.row, decimal=header.decimal)
    table.describing = describing
    return [table]


def _gct_annotations(rows: Rows) -> tuple[int, int] | None:
    """The leading columns and rows without data, which the first two lines of a GCT file declare."""
    version = rows[0][:1] if rows else None
    if version == ["#1.3"]:
        return 1 + int(rows[1][2]), int(rows[1][3])
    return (2, 0) if version == ["#1.2"] else None


def _parse(text: TextFile, header: Header, body: Rows, options: Options) -> pd.DataFrame:
    """A row for each of the file's from the header on, blank ones too, labelled by its position."""
    width = max(map(len, [header.names or [], *body]))
    first = [row[0] for row in body if row and row[0]]
    measured = any(NUMBER.fullmatch(cell) and not cell.isalnum() for cell in first)
    as_written = reserved_columns(header.names, width, options, first=not measured)  # 007 and NA may be IDs.
    with (
        text.open(header.start) as stream,
        warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
    ):
        frame = pd.read_csv(
            stream,
            sep=r"\s+" if text.delimiter == " " else text.delimiter,
            header=None,
            names=range(width),
            index_col=False,
            # The added space, stripped below, keeps pandas from taking an ID such as NA for missing.
            converters=dict.fromkeys(as_written, "{} ".format),
            decimal=header.decimal,
            na_values=[*TEXT_GAPS, *options.missing_values],
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=width < 1000,
        )
    for j in as_written:
        frame[j] = pd.Series([cell.strip() or None for cell in frame[j].tolist()], dtype=object)
    frame.index += header.start
    return frame


def _non_rows(path: Path, text: TextFile, start: int, needed: int, contents: Contents) -> list[int]:
    """The blank lines and remarks. pandas pads any short line, which would hide a cut or shifted cells."""
    skipped = []
    for number, row in text.short_rows(start, needed):
        if any(row) and not _is_remark(row):
            raise InputError(
                f"{path}, line {number + 1:,} has {len(row):,} field(s) where the table has {needed:,}: "
                f"{text.delimiter.join(row)[:40]!r}. Complete or remove that line."
            )
        if any(row):
            contents.note(path, f"skipped line {number + 1:,}, a remark: {row[0][:40]!r}.")
        if any(row) or len(row) < 2:
            skipped.append(number)
    return skipped


def _is_remark(row: list[str]) -> bool:
    return row[0].startswith(("#", "!")) or (
        len(row) == 1 and (" " in row[0] or not any(map(str.isalnum, row[0])))
    )
