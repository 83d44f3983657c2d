"""Known classes: from a file of their own, and in their final form."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.codings import MISSING
from viewmend.data.cutting import matching
from viewmend.data.ids import match_ids, shared_ids
from viewmend.errors import InputError
from viewmend.io.contents import Contents, as_ids, take_or_none
from viewmend.io.formats import Part, read_parts
from viewmend.io.options import Options, hint, listing
from viewmend.io.tables.parsed import ParsedTable
from viewmend.io.variables.variable import NamedArrays
from viewmend.io.vocabulary import ID_NAME, LABEL_VARIABLE, NUMBER, ROW_INDEX_NAME


def read_label_grid(path: Path, options: Options) -> np.ndarray:
    """The cells of a file of labels as a (rows, columns) array of text, without titles and empty lines."""
    part = read_parts(path, Options(encoding=options.encoding, decimal=".", lazy=False), Contents())[0]
    rows = [list(as_ids(row)) for row in _rows(part, path)]
    rows = [row for row in rows if any(row)]
    if not rows:
        raise InputError(f"{path} is empty.")
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    start = next(i for i, row in enumerate(rows) if len(row) == width)
    short_header = [["", *row] for row in rows[start - 1 : start] if len(row) == width - 1 and start]
    grid = np.array(short_header + [(row + [""] * width)[:width] for row in rows[start:]], dtype=object)
    grid = grid[:, (grid != "").any(axis=0)]
    return grid.T if len(grid) == 1 and grid.shape[1] > 2 else grid


def _rows(part: Part, path: Path) -> Any:
    """Text and sheets come whole, as only the data's IDs and length can tell if words have a header."""
    if isinstance(part, ParsedTable):
        if part.file is not None and part.file.format in ("text", "sheet"):
            return part.file.cells()
        return [part.names, *part.frame.to_numpy(object)]
    if isinstance(part, NamedArrays) and len(part.variables) == 1:
        (variable,) = part.variables
        classes = variable.value if len(variable.shape) == 1 else variable.classes(max(variable.shape))
        if classes is not None:
            return [[label or "NA"] for label in as_ids(classes)]
    raise InputError(f"{path} holds neither a table nor one vector of labels.")


def match_labels(
    grid: np.ndarray, path: Path, column: str | None, ids: np.ndarray | None, count: int, contents: Contents
) -> np.ndarray:
    """One label a sample, found by ID, or by order where either side has no IDs."""
    header, width = list(grid[0]), grid.shape[1]
    key = None
    if ids is not None and width > 1:
        shared = [shared_ids(ids, grid[:, j]) for j in range(width)]
        key = int(np.argmax(shared))
        if not shared[key]:
            raise InputError(
                f"{path} (rows such as {listing(list(grid[-1]), 3)}) has no sample ID in common "
                f"with the data ({ids[0]!r})."
            )
    values = grid[:, _label_position(header, key, path, column, contents)]
    if key is None:
        if len(values) not in (count, count + 1):
            raise InputError(
                f"{path} has {len(values):,} rows for {count:,} samples, and no IDs to match by."
            )
        if len(values) == count and _is_heading(values):
            raise InputError(f"{path} has a header and {count - 1:,} labels for {count:,} samples.")
        contents.note(path, "matched the labels to the samples by order, for want of IDs.")
        return values[-count:]
    pairs = pd.DataFrame({"id": grid[:, key], "label": values}, dtype=object).drop_duplicates()
    if ids is not None and header[key] not in ids and (header[key] == "" or ID_NAME.fullmatch(header[key])):
        pairs = pairs.iloc[1:]
    indexes = {"the data": pd.Index(ids, dtype=object), str(path): pd.Index(pairs["id"])}
    matched = match_ids(indexes, "Give each sample one label.")
    contents.notes += matched.notes
    return take_or_none(pairs["label"].to_numpy(), matched.positions[1][:count])


def _is_heading(values: np.ndarray) -> bool:
    if len(values) < 2 or values[0] in values[1:] or values[0] in MISSING or NUMBER.fullmatch(values[0]):
        return False
    return bool(LABEL_VARIABLE.fullmatch(values[0]) or NUMBER.fullmatch(values[1]))


def _label_position(
    header: list[str], key: int | None, path: Path, column: str | None, contents: Contents
) -> int:
    if column is not None:
        found = matching(column, header)
    else:
        found = [j for j in range(len(header)) if j != key]
        if len(found) > 1:
            found = [
                j for j in found if not (ID_NAME.fullmatch(header[j]) or ROW_INDEX_NAME.fullmatch(header[j]))
            ]
        if len(found) > 1:
            found = [j for j in found if LABEL_VARIABLE.fullmatch(header[j])]
            if len(found) == 1:
                contents.note(
                    path, f"took {header[found[0]]!r} as labels; override with {hint('label_column')}."
                )
    if len(found) != 1:
        raise InputError(f"{path} has the columns {listing(header)}. Pick one with {hint('label_column')}.")
    return found[0]


def tidy_labels(values: np.ndarray, contents: Contents) -> np.ndarray:
    """Whole numbers as integers, anything else as text, and None where the class is unknown."""
    if values.dtype.kind in "iu":
        return values.astype(np.int64)
    codes, found = pd.factorize(values)
    classes = np.append(as_ids(found), "")
    unknown = np.isin(classes, ["", "NA", "NaN", "nan", "#N/A"])
    named = classes[~unknown]
    if all(text.removeprefix("-").isdecimal() and str(int(text)) == text for text in named):
        classes[~unknown] = [int(text) for text in named]
    classes[unknown] = None
    if (count := unknown[codes].sum()) == 0:
        return np.array(np.where(unknown, classes[codes[0]], classes).tolist())[codes]
    contents.notes.append(f"{count:,} of the {len(codes):,} samples have no label.")
    return classes[codes]
