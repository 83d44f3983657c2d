"""How a text file is written: its encoding and its delimiter."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
from charset_normalizer import from_bytes

from viewmend.data.codings import MISSING
from viewmend.errors import InputError
from viewmend.io.contents import Contents
from viewmend.io.files import open_file, uncompressed
from viewmend.io.options import Options, hint
from viewmend.io.tables.parsed import PROBED
from viewmend.io.vocabulary import NUMBER

_ENCODINGS = ["utf_16", "utf_8", "cp1252"]
_DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_QUOTED = re.compile(r'(?<![^\s,;|])"[^"]*(?:""[^"]*)*"(?![^\s,;|])')
_ONE_NUMBER = re.compile(r"(-?\d+(,\d+)?)?\s*")
_PREAMBLE = re.compile(r"[!^]|##|\s*$")
"""The lines of metadata that archives put above a table, however many and however wide."""
_SAMPLE_BYTES = 2**20
_HEAD_CHARACTERS = 2**18

csv.field_size_limit(max(csv.field_size_limit(), 2**30))  # The default refuses a long document.


@dataclass(frozen=True)
class TextFile:
    """A text file whose encoding and delimiter are known. A space stands for any run of white space."""

    path: Path
    encoding: str
    delimiter: str

    def open(self, start: int = 0) -> IO[str]:
        """The text from row `start` on. A row may span lines, inside quotes."""
        stream = open_file(self.path, self.encoding)
        list(islice(self.split(iter(stream.readline, "")), start))
        return stream

    def split(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """The cells of each row."""
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)

    def cells(self) -> list[list[str]]:
        """Every row of the file."""
        with open_file(self.path, self.encoding, newline="") as stream:
            return list(self.split(stream))

    def short_rows(self, start: int, width: int) -> Iterator[tuple[int, list[str]]]:
        """The position and the cells of each row from `start` on that is blank or has under `width` cells."""
        with self.open(start) as stream:
            for number, line in enumerate(stream, start):
                if '"' in line or self.delimiter == " " or line.count(self.delimiter) < max(1, width - 1):
                    row = next(self.split(chain([line], stream)))
                    if len(row) < width or line.isspace():
                        yield number, [cell.strip() for cell in row]

    def newline(self) -> str:
        """What ends the first line."""
        with open_file(self.path, self.encoding, newline="") as stream:
            line = stream.readline()
        return line[len(line.rstrip("\r\n")) :] or "\n"


def sniff(path: Path, options: Options, contents: Contents) -> tuple[TextFile, list[str]]:
    """Settle the encoding and the delimiter; also return the first lines, with any preamble blanked."""
    encoding = options.encoding or _find_encoding(path, contents)
    with open_file(path, encoding) as stream:
        head, size = list(islice(stream, options.skip_rows or 0)), 0
        for line in stream:
            if not size and options.skip_rows is None and _PREAMBLE.match(line):
                head.append("\n")
                continue
            head.append(line)
            size += max(len(line), _HEAD_CHARACTERS // PROBED)
            if size > max(_HEAD_CHARACTERS, 10 * len(line)):
                break
    if any("\0" in line for line in head):
        raise InputError(
            f"{path} is no text, and of no other known type. If it is text, name its {hint('encoding')}."
        )
    if options.delimiter:
        named = {name: mark for mark, name in _DELIMITERS.items()} | {r"\t": "\t"}
        return TextFile(path.absolute(), encoding, named.get(options.delimiter, options.delimiter)), head
    delimiter = _find_delimiter(path, head[options.skip_rows or 0 :])
    if delimiter != {".tsv": "\t"}.get(uncompressed(path).suffix.lower(), ","):
        contents.note(path, f"split at each {_DELIMITERS[delimiter]}; override with {hint('delimiter')}.")
    return TextFile(path.absolute(), encoding, delimiter), head


def _find_encoding(path: Path, contents: Contents) -> str:
    with open_file(path) as stream:
        while (sample := stream.read(_SAMPLE_BYTES)) and sample.isascii():
            pass  # only bytes outside ASCII tell the encodings apart
        sample += b"" if b"\0" in sample else stream.readline(_SAMPLE_BYTES)  # end on a whole character
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False)
    possible = {name for match in matches for name in match.could_be_from_charset}
    encoding = next((name for name in _ENCODINGS if name in possible), "utf_8")
    if encoding == "utf_8":
        return "utf-8-sig" if sample.startswith(codecs.BOM_UTF8) else "utf-8"
    contents.note(path, f"decoded as {encoding}; override with {hint('encoding')}.")
    return encoding


def _find_delimiter(path: Path, head: list[str]) -> str:
    """The mark that cuts the most lines into equally many cells. A tie goes against commas and spaces."""
    lines = [line.strip(" ") for line in _QUOTED.sub("0", "".join(head)).split("\n") if line.strip()]
    lines = [line for line in lines if line[0] != "#"] or lines
    if (
        len(lines) > 1
        and "," not in lines[0]
        and "," in "".join(head)
        and all(map(_ONE_NUMBER.fullmatch, head[1:]))
    ):
        return ";"  # one column, with decimal commas
    spaces_likely = uncompressed(path).suffix.lower() not in (".csv", ".tsv")

    def score(mark: str) -> tuple[float, ...]:
        rows = [list(filter(None, line.split(mark))) if mark == " " else line.split(mark) for line in lines]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        cells = [cell.strip() for row in rows[-10:] for cell in row[1:PROBED]]
        share = sum(cell in MISSING or bool(NUMBER.fullmatch(cell)) for cell in cells) / max(len(cells), 1)
        numeric = share > (0.6 if mark == " " else 0)
        if 2 * widths.total() <= len(lines) or (mark == " " and not (numeric or spaces_likely)):
            return 0, mark == ","
        return max(widths.values()), numeric, mark not in ", ", share

    return max(_DELIMITERS, key=score)
