"""CSV, TSV and other delimited text, plain or gzipped. The first rows settle how to parse; pandas parses."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from viewmend.errors import InputError
from viewmend.io.contents import Contents, open_file, stem, uncompressed
from viewmend.io.options import Options, hint
from viewmend.io.tables.header import PROBED_COLUMNS, Cells, find_header
from viewmend.io.tables.parsed import ParsedTable, add_table
from viewmend.io.tables.roles import reserved_columns
from viewmend.io.vocabulary import MISSING, NUMBER

_ENCODINGS = ["utf_16", "utf_8", "cp1252"]
_DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_QUOTED = re.compile('"[^"]{0,200}"')
_ONE_NUMBER = re.compile(r"(-?\d+(,\d+)?)?\s*")
_SAMPLE_BYTES = 2**20
_HEAD_LINES, _HEAD_CHARACTERS = 200, 2**16
_EXACT_BYTES = 2**23
"""Up to this size a number is parsed to its last bit; beyond it, twice as fast, to about 13 digits."""


@dataclass(frozen=True)
class TextFile:
    """A text file whose encoding and delimiter are known. A space stands for any run of white space."""

    path: Path
    encoding: str
    delimiter: str

    def open(self, start: int = 0) -> IO[str]:
        """The text from row `start` on. A row may span lines, inside quotes."""
        stream = open_file(self.path, "rt", self.encoding)
        list(islice(self.split(iter(stream.readline, "")), start))
        return stream

    def split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """The cells of each row, without outer spaces."""
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        return (list(map(str.strip, row)) for row in rows)


def sniff(path: Path, options: Options, contents: Contents) -> tuple[TextFile, list[str]]:
    """Settle the encoding and the delimiter; also return the first lines."""
    encoding = options.encoding or _find_encoding(path, contents)
    head: list[str] = []
    with open_file(path, "rt", encoding) as stream:
        head += islice(stream, options.skip_rows or 0)
        size = 0
        for line in islice(stream, _HEAD_LINES):
            head.append(line)
            size += len(line)
            if size > max(_HEAD_CHARACTERS, 5 * len(line)):
                break
    if any("\0" in line for line in head):
        raise InputError(f"{path} is not a text file. If it is, name its {hint('encoding')}.")
    if options.delimiter:
        named = {name: mark for mark, name in _DELIMITERS.items()} | {r"\t": "\t"}
        return TextFile(path, encoding, named.get(options.delimiter, options.delimiter)), head
    text = _find_delimiter(path, encoding, head[options.skip_rows or 0 :])
    if text.delimiter != {".tsv": "\t"}.get(uncompressed(path).suffix.lower(), ","):
        contents.note(
            path, f"split at each {_DELIMITERS[text.delimiter]}; override with {hint('delimiter')}."
        )
    return text, head


def _find_encoding(path: Path, contents: Contents) -> str:
    with open_file(path, "rb") as stream:
        while (sample := stream.read(_SAMPLE_BYTES)) and sample.isascii():
            pass  # only bytes outside ASCII tell the encodings apart
        sample += b"" if b"\0" in sample else stream.readline(_SAMPLE_BYTES)  # end on a whole character
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False)
    possible = {name for match in matches for name in match.could_be_from_charset}
    encoding = next((name for name in _ENCODINGS if name in possible), "utf_8")
    if encoding == "utf_8":
        return "utf-8-sig"
    contents.note(path, f"decoded as {encoding}; override with {hint('encoding')}.")
    return encoding


def _find_delimiter(path: Path, encoding: str, head: list[str]) -> TextFile:
    """The mark that cuts the most lines into equally many cells. A tie goes against commas and spaces."""
    lines = [line.strip(" ") for line in _QUOTED.sub("0", "".join(head)).split("\n") if line.strip()]
    if (
        len(lines) > 1
        and "," not in lines[0]
        and "," in "".join(head)
        and all(map(_ONE_NUMBER.fullmatch, head[1:]))
    ):
        return TextFile(path, encoding, ";")  # one column, with decimal commas
    spaces_likely = uncompressed(path).suffix.lower() not in (".csv", ".tsv")

    def score(mark: str) -> tuple[float, ...]:
        rows = [list(filter(None, line.split(mark))) if mark == " " else line.split(mark) for line in lines]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        cells = [cell.strip() for row in rows[-10:] for cell in row[1:PROBED_COLUMNS]]
        share = sum(cell in MISSING or bool(NUMBER.fullmatch(cell)) for cell in cells) / max(len(cells), 1)
        numeric = share > (0.6 if mark == " " else 0)
        if 2 * widths.total() <= len(lines) or (mark == " " and not (numeric or spaces_likely)):
            return 0, mark == ","
        return max(widths.values()), numeric, mark not in ", ", share

    return TextFile(path, encoding, max(_DELIMITERS, key=score))


def read_cells(path: Path, options: Options, contents: Contents) -> Cells:
    """Every cell as text, for files of names or labels."""
    text, _ = sniff(path, options, contents)
    with text.open() as stream:
        return list(text.split(stream))


def read_delimited(path: Path, options: Options, contents: Contents) -> None:
    """Add a text file's table."""
    text, head = sniff(path, options, contents)
    rows = list(text.split(head))
    layout = find_header(rows, str(path), options, contents, text.delimiter)
    body = rows[layout.start :]
    width = max(map(len, [layout.names or [], *body]))
    for number, row in enumerate(body if layout.names else [], layout.start + 1):
        if any(row[len(layout.names or []) :]):
            raise InputError(f"{path}, line {number} has more fields than the header. Is one of them split?")
    # pandas' exact parser would take 1.234 for a fraction even where the decimal mark is a comma.
    exact = layout.decimal == "." and path.stat().st_size < _EXACT_BYTES
    with (
        text.open(layout.start) as stream,
        warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
    ):
        frame = pd.read_csv(
            stream,
            sep=r"\s+" if text.delimiter == " " else text.delimiter,
            header=None,
            names=range(width),
            index_col=False,
            # The added space, stripped later, keeps pandas from taking an ID such as NA for missing.
            converters=dict.fromkeys(_text_columns(layout.names, body, options), "{} ".format),
            decimal=layout.decimal,
            na_values=[*MISSING, *options.missing_values],
            keep_default_na=False,
            skipinitialspace=True,
            float_precision="round_trip" if exact else None,
            low_memory=width < 1000,
        )
    needed = next(j + 1 for j in reversed(range(width)) if any(any(row[j : j + 1]) for row in body))
    if (frame[needed - 1].isna() | (frame[needed - 1] == " ")).any():
        _refuse_short_lines(text, layout.start, needed)
    add_table(ParsedTable(stem(path), str(path), frame, layout.names, layout.decimal), options, contents)


def _text_columns(names: list[str] | None, body: Cells, options: Options) -> list[int]:
    """The columns to keep as written, since 007 and NA may be IDs."""
    first = [row[0] for row in body if row and row[0]]
    measured = any(NUMBER.fullmatch(cell) and not cell.isalnum() for cell in first)
    return reserved_columns(names, max(map(len, body)), options, first=not measured)


def _refuse_short_lines(text: TextFile, start: int, needed: int) -> None:
    """pandas pads a short line with missing values, which would hide a cut-off file or shifted cells."""
    with text.open(start) as stream:
        for number, line in enumerate(stream, start + 1):
            count = len(line.split()) if text.delimiter == " " else line.count(text.delimiter) + 1
            if count < needed and line.strip(text.delimiter + " \t\n") and '"' not in line:
                raise InputError(
                    f"{text.path}, line {number:,} has {count:,} field(s) where the table has {needed:,}: "
                    f"{line.strip()[:40]!r}. Complete or remove that line."
                )
