"""JSON Lines. A line without a changed value keeps its very characters."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from viewmend.io.files import open_file
from viewmend.io.origin import Source
from viewmend.io.rewriting.edits import INDEX, Edits, NotRewritableError
from viewmend.io.rewriting.text import created


def fetch(source: Source, rows: np.ndarray, columns: np.ndarray) -> list[Any]:
    """The values of some cells."""
    lines, keys = _read(source)
    records = {row: json.loads(lines[row]) for row in set(rows.tolist())}
    return [records[row].get(keys[column]) for row, column in zip(rows.tolist(), columns, strict=True)]


def rewrite(source: Source, edits: Edits, target: Path) -> None:
    """Write the file with the edits; samples that it lacked come last."""
    if (edits.added and edits.axis) or INDEX in edits.columns:
        raise NotRewritableError("it has no key under which to add the samples that it lacks")
    lines, keys = _read(source)
    marks = (", ", ": ") if '": ' in lines[0] else (",", ":")
    lines[edits.start : edits.start] = [json.dumps(dict.fromkeys(keys))] * edits.added
    like = json.loads(lines[0])
    for row, cells in edits.by_row():
        record = json.loads(lines[row]) | {keys[j]: _as(cell, like.get(keys[j])) for j, cell in cells.items()}
        lines[row] = json.dumps(record, ensure_ascii=False, separators=marks, default=str)
    with created(target, source) as stream:
        stream.writelines(f"{line}\n" for line in lines)


def _read(source: Source) -> tuple[list[str], list[str]]:
    """The lines that hold a record, and the keys in order of first appearance."""
    with open_file(source.path, "utf-8-sig") as stream:
        lines = [line.removesuffix("\n") for line in stream if line.strip()]
    return lines, list(dict.fromkeys(key for line in lines for key in json.loads(line)))


def _as(cell: Any, like: Any) -> Any:
    """A whole number or an ID as an integer, where the first record has one."""
    whole = cell.is_integer() if isinstance(cell, float) else isinstance(cell, str) and cell.isdecimal()
    return int(cell) if whole and type(like) is int else cell
