"""Find the header and the block of numbers in the first rows of a text file or a sheet."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from viewmend.data.codings import MISSING
from viewmend.errors import InputError
from viewmend.io.contents import Contents
from viewmend.io.options import Options, hint, switch
from viewmend.io.tables.parsed import PROBED
from viewmend.io.vocabulary import ABOUT_FEATURES, FEATURE_NAME, ID_NAME, NUMBER

_UNIT = re.compile(r"^[^\d.,]+|\D+$")
_COMMA_DECIMAL = re.compile(r"\d*([.'\s]\d{3})*,\d+([eE][-+]?\d+)?|\d{1,3}(\.\d{3}){2}")
_POINT_DECIMAL = re.compile(r"\d*([,'\s]\d{3})*\.\d+([eE][-+]?\d+)?|\d{1,3}(,\d{3}){2,}")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

Rows = list[list[str]]


@dataclass(frozen=True)
class Header:
    """Where a table's header and data start, what its columns are called and how its numbers are written."""

    row: int | None
    start: int
    names: list[str] | None
    decimal: str


def find_header(rows: Rows, source: str, options: Options, contents: Contents, delimiter: str = "") -> Header:
    """Read the layout from the first rows, whose cells are text without outer spaces."""
    missing = MISSING.union(options.missing_values)
    probed = {i: row[:PROBED] for i, row in enumerate(rows) if i >= (options.skip_rows or 0)}
    filled = {i: row for i, row in probed.items() if any(row)}
    if not filled:
        raise InputError(f"{source} is empty.")
    header, start = _header_row(filled, missing, options)
    top = start if header is None else header
    if options.skip_rows is None and top > min(filled):
        contents.note(source, f"skipped {top} row(s) above the table; override with {hint('skip_rows')}.")
    if header is None:
        if options.header is None:
            contents.note(source, f"found no header; override with {switch('header', True)}.")
        while start > (options.skip_rows or 0) and len(rows[start - 1]) > 1 and not any(rows[start - 1]):
            start -= 1
    elif _is_units(filled.get(start, []), [row for i, row in filled.items() if i > start], missing):
        contents.note(source, f"skipped row {start + 1}, which holds units and no sample.")
        start += 1
    body = [rows[i] for i in filled if i >= start]
    if not body:
        raise InputError(f"{source} has a header but no rows of data.")
    names = None if header is None else _names(rows[header], body)
    measured = [j for j, name in enumerate((names or [])[:PROBED]) if name and not ID_NAME.fullmatch(name)]
    cells = [row[j] for row in body for j in measured or range(PROBED) if j < len(row)]
    return Header(header, start, names, _decimal_mark(cells, source, options, contents, delimiter))


def numeric_columns(rows: Rows) -> list[int]:
    """The columns in which at least half of the filled cells are numbers."""
    votes: Counter[int] = Counter()
    for row in rows:
        for j, cell in enumerate(row[:PROBED]):
            if cell not in MISSING:
                votes[j] += 1 if NUMBER.fullmatch(cell) else -1
    return sorted(j for j, vote in votes.items() if vote >= 0)


def _header_row(
    rows: dict[int, list[str]], missing: frozenset[str], options: Options
) -> tuple[int | None, int]:
    """The header's row, if there is one, and the row that the data starts from."""
    first = min(rows)
    if options.skip_rows is not None and options.header is not None:
        return (first, first + 1) if options.header else (None, first)
    lower = list(rows.values())[len(rows) // 2 :]
    width = max(map(len, lower))
    columns = numeric_columns(lower) or range(width)
    usual = median_low(sum(map(bool, row)) for row in lower)

    remarks = not any(row[0].startswith("#") for row in lower)

    def is_data(row: list[str]) -> bool:
        if remarks and row[0].startswith("#"):
            return False
        cells = [row[j] for j in columns if j < len(row) and row[j]]
        return 2 * sum(cell in missing or bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells)

    full = next((i for i, row in rows.items() if is_data(row) and sum(map(bool, row)) >= usual), None)
    if full is None:
        if options.skip_rows is None:  # A table of words starts at its first full row.
            first = next(i for i, row in rows.items() if sum(map(bool, row)) >= min(usual, width // 2 + 1))
        return (None, first) if options.header is False else (first, first + 1)
    above = [i for i in rows if i < full and (options.skip_rows is None or i == first)]
    above = [i for i in above if not any(rows[i][width + 1 :])] if len(above) > 1 else above
    worded = [i for i in above if not is_data(rows[i]) and 2 * sum(map(bool, rows[i])) >= usual]
    worded = [i for i in worded if any(any(rows[i][j : j + 1]) for j in columns)]
    if worded and options.header is not False:
        # A title or a row of group names has fewer different words than the header.
        header = max(
            worded,
            key=lambda i: (
                min(len({*rows[i]} - {""}) + (not rows[i][0] and i == worded[0]), width),
                not rows[i][0].startswith("#"),
                _heads_ids(rows[i]),
                i + 1 in rows,
                -i,
            ),
        )
        if len({*rows[header]} - {""}) > 1 or usual <= 2 or options.skip_rows is not None:
            return header, header + 1
    start = first if options.skip_rows is not None else next(i for i, row in rows.items() if is_data(row))
    below = [row for i, row in rows.items() if i > start]
    if options.header or (options.header is None and _is_numeric_header(rows[start], below)):
        return start, start + 1
    return None, start


def _heads_ids(row: list[str]) -> bool:
    name = row[0]
    about = ABOUT_FEATURES.fullmatch(name) and not any(map(str.isdigit, name))
    return bool(ID_NAME.fullmatch(name) or FEATURE_NAME.fullmatch(name) or about)


def _is_numeric_header(row: list[str], below: Rows) -> bool:
    """Whether a first row of numbers names the columns, as 0, 1, 2 or wavelengths do."""
    if not below:
        return False
    corner = row[0]
    if _heads_ids(row):
        return not _heads_ids(below[0])
    if corner not in MISSING and not NUMBER.fullmatch(corner) and 0 in numeric_columns(below):
        return True
    if not corner and all(other[0] for other in below) and _count_rising(row) == len(row) - 1:
        return True
    if not corner and not any(NUMBER.fullmatch(other[0]) or not other[0] for other in below):
        return True
    counts = row == [str(j) for j in range(len(row))] or row == [str(j + 1) for j in range(len(row))]
    if counts and (len(row) > 3 or any("." in cell for other in below for cell in other)):
        return True
    if _count_rising(row) >= 3 and _steps_evenly(row) and not NUMBER.fullmatch(corner):  # years, say
        return not any(_count_rising(other) and _steps_evenly(other) for other in below) and len(below) > 3
    return _count_rising(row) >= 8 and not any(_count_rising(other) for other in below)


def _steps_evenly(row: list[str]) -> bool:
    whole = all(cell.isdecimal() for cell in row[1:])
    return whole and len({int(b) - int(a) for a, b in pairwise(row[1:])}) == 1


def _count_rising(row: list[str]) -> int:
    """How many numbers follow the first cell, if each is greater than the last; else 0."""
    try:
        values = [float(cell) for cell in row[1:] if cell]
    except ValueError:
        return 0
    return len(values) if all(a < b for a, b in pairwise(values)) else 0


def _is_units(row: list[str], below: Rows, missing: frozenset[str]) -> bool:
    words = [row[j] for j in numeric_columns(below) if 0 < j < len(row) and row[j] not in missing]
    unnamed = bool(words) and (row[0].lower() in ("", "-", "unit", "units") or row[0][0] in "[(#")
    return unnamed and len(words) > (row[0][:1] != "#") and not any(map(NUMBER.fullmatch, words))


def _names(header: list[str], body: Rows) -> list[str]:
    width = Counter(map(len, body)).most_common(1)[0][0]
    if header[0] == "#" and len(header) > width:
        return header[1:]
    names = [header[0].removeprefix("# "), *header[1:]]
    one_short = len(names) == width - 1 and any(row[-1] for row in body if len(row) == width)
    return ["", *names] if one_short else names  # R writes no name above its row names


def _decimal_mark(cells: list[str], source: str, options: Options, contents: Contents, delimiter: str) -> str:
    if options.decimal or options.thousands in (".", ","):
        return options.decimal or ("," if options.thousands == "." else ".")
    marked = [
        _UNIT.sub("", cell) for cell in cells if ("," in cell or "." in cell) and NUMBER.fullmatch(cell)
    ]
    commas, points = (list(filter(form.fullmatch, marked)) for form in (_COMMA_DECIMAL, _POINT_DECIMAL))
    unsure = [all(map(_GROUPED.fullmatch, group)) for group in (commas, points)]
    if not commas or (points and not unsure[1]):
        if points and unsure[1] and delimiter == ";":
            contents.note(source, f"read {points[0]} as a fraction; override with {hint('thousands', '.')}.")
        return "."
    if unsure[0] and delimiter != ";":
        if not any(cell in commas for cell in cells):  # Prices have no thousandths.
            return "."
        raise InputError(
            f"{source}: the comma in {commas[0]!r} may mark decimals or thousands. "
            f"Say which with {hint('decimal', ',')} or {hint('thousands', ',')}."
        )
    contents.note(
        source, f"read the comma in {commas[0]} as a decimal mark; override with {hint('decimal')}."
    )
    return ","
