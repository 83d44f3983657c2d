"""Delimited text, a record at a time. All that is not a changed cell keeps its very characters."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from viewmend.io.files import open_file
from viewmend.io.origin import Source
from viewmend.io.rewriting.edits import Edits, NotRewritableError

_PACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_QUOTED = r'"(?:[^"]|"")*"'
_BARE = re.compile(r'[^\s"]*')
_GAP_BETWEEN_SPACES = "NA"


class Record:
    """One record, as the text of its fields and the text between them."""

    def __init__(self, text: str, delimiter: str) -> None:
        body = text.rstrip("\r\n")
        self.delimiter, self.ending = delimiter, text[len(body) :]
        if delimiter == " ":
            self.fields = re.findall(rf"[ \t]*(?:{_QUOTED}[^ \t]*|[^ \t]+)", body)
            self.ending = text[sum(map(len, self.fields)) :]
        elif '"' in body:
            mark = re.escape(delimiter)
            self.fields = re.findall(rf"{mark}((?: *{_QUOTED})?[^{mark}]*)", delimiter + body)
        else:
            self.fields = body.split(delimiter)

    def __getitem__(self, column: int) -> str:
        field = self.fields[column].strip() if column < len(self.fields) else ""
        return next(csv.reader([field], delimiter=self.delimiter))[0] if field[:1] == '"' else field

    def update(self, cells: dict[int, str | None]) -> None:
        """Set fields, which keep their indentation and their quotes."""
        new = "".join(filter(None, cells.values()))
        bare = self.delimiter not in f" {new}" and _BARE.fullmatch(new + "".join(self.fields))
        if bare and max(cells) < len(self.fields):  # The usual case, and several times as fast.
            for column, cell in cells.items():
                self.fields[column] = cell or ""
        else:
            for column, cell in cells.items():
                self._set(column, cell)

    def _set(self, column: int, cell: str | None) -> None:
        if column >= len(self.fields):
            self.insert(len(self.fields), column + 1 - len(self.fields))
        old, spaced = self.fields[column], self.delimiter == " "
        text = cell or (_GAP_BETWEEN_SPACES if spaced else "")
        indent = old[: len(old) - len(old.lstrip())]
        special = self.delimiter in text or '"' in text or not text.isprintable()
        if special or (cell and old.startswith('"', len(indent))):
            text = '"' + text.replace('"', '""') + '"'
        self.fields[column] = indent + text

    def insert(self, column: int, count: int) -> None:
        self.fields[column:column] = [f" {_GAP_BETWEEN_SPACES}" if self.delimiter == " " else ""] * count
        if count and not column:
            self.fields[0] = self.fields[0].lstrip()

    def __str__(self) -> str:
        return ("" if self.delimiter == " " else self.delimiter).join(self.fields) + self.ending


def fetch(source: Source, rows: np.ndarray, columns: np.ndarray) -> list[str]:
    """The text of some cells."""
    wanted = set(rows.tolist())
    numbered = zip(range(rows.max(initial=-1) + 1), _records(source), strict=False)
    records = {row: Record(text, source.delimiter) for row, text in numbered if row in wanted}
    return [records[row][column] for row, column in zip(rows.tolist(), columns.tolist(), strict=True)]


def rewrite(source: Source, edits: Edits, target: Path) -> None:
    """Write the file with the edits, in its own encoding and compression."""
    records = _add_rows(source, edits)
    if edits.axis and edits.added:
        header = edits.rows.min()
        names, below = (
            Record(text, source.delimiter) for text in islice(_records(source), header, header + 2)
        )
        short = header if len(names.fields) < len(below.fields) else -1  # R writes no name over row names.
        edits = edits._replace(columns=edits.columns - (edits.rows == short))
        records = _add_columns(source, edits, short)
    pending = edits.by_row()
    row, cells = next(pending, (-1, {}))
    try:
        with created(target, source) as stream:
            for number, text in enumerate(records):
                if number == row:
                    record = Record(text, source.delimiter)
                    record.update(cells)
                    text, (row, cells) = str(record), next(pending, (-1, {}))
                stream.write(text)
    except UnicodeEncodeError as error:
        raise NotRewritableError(f"{source.encoding} lacks {error.object[error.start]!r}") from error


def _records(source: Source) -> Iterator[str]:
    """Each record's text with its line ending. It may span lines, inside quotes."""
    with open_file(source.path, source.encoding, newline="") as stream:
        for line in stream:
            taken = [line]
            if '"' in line:
                lines = chain([line], (taken.append(more) or more for more in stream))  # type: ignore[func-returns-value]
                next(csv.reader(lines, delimiter=source.delimiter, skipinitialspace=True))
            yield "".join(taken)


def _add_rows(source: Source, edits: Edits) -> Iterator[str]:
    for number, text in enumerate(_records(source), 1):
        if number != edits.start:
            yield text
            continue
        last, empty = Record(text, source.delimiter), Record("", source.delimiter)
        empty.insert(0, len(last.fields) - len(empty.fields))
        endless = not text.endswith(("\r", "\n"))
        yield text + source.newline * endless
        yield from [f"{empty}{source.newline}"] * edits.added


def _add_columns(source: Source, edits: Edits, short: int) -> Iterator[str]:
    """Titles, comments and blank lines stay as they are."""
    for number, text in enumerate(_records(source)):
        record, start = Record(text, source.delimiter), edits.start - (number == short)
        if len(record.fields) >= start:
            record.insert(start, edits.added)
        yield str(record)


@contextmanager
def created(target: Path, source: Source) -> Iterator[IO[str]]:
    """A new text file in the encoding and compression of the source."""
    with ExitStack() as stack:
        if (suffix := source.path.suffix.lower()) == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED))
            with open_file(source.path) as member:
                raw = archive.open(member.name, "w", force_zip64=True)
        else:
            raw = _PACKERS.get(suffix, open)(target, "wb")
        yield stack.enter_context(io.TextIOWrapper(raw, source.encoding, newline=""))
