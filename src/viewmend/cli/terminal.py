"""Results on stdout and progress on stderr. Text is shown as it is, never read as markup or escape codes."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WIDE = 10_000  # a table in a file or pipe is not wrapped


def _plain(value: object, stream: TextIO) -> str:
    text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value))
    encoding = stream.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(*lines: object) -> None:
    """Print results."""
    for line in lines:
        print(_plain(line, sys.stdout), flush=True)


def note(*lines: object) -> None:
    """Print progress, a warning or an error."""
    for line in lines:
        print(_plain(line, sys.stderr), file=sys.stderr, flush=True)


def say_table(header: Sequence[object], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """Print a table, whose columns after the first `text_columns` are aligned right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for place, name in enumerate(header):
        title = Text(_plain(name, sys.stdout))
        table.add_column(title, justify="left" if place < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_plain(cell, sys.stdout)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _WIDE).print("", table, "")
