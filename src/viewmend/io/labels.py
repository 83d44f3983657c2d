"""Known classes: from a file of their own, and in their final form."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from viewmend.errors import InputError
from viewmend.io.contents import Contents, as_ids, matching
from viewmend.io.options import hint, listing
from viewmend.io.tables.header import Cells
from viewmend.io.vocabulary import ID_NAME, LABEL_VARIABLE, MISSING, NUMBER, ROW_INDEX_NAME


def label_grid(rows: Cells, path: Path) -> np.ndarray:
    """The cells of a label file as a (rows, columns) array, without titles and empty rows or columns."""
    rows = [row for row in rows if any(row)]
    if not rows:
        raise InputError(f"{path} is empty.")
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    start = next(i for i, row in enumerate(rows) if len(row) == width)
    short_header = [["", *row] for row in rows[start - 1 : start] if len(row) == width - 1 and start]
    grid = np.array(short_header + [(row + [""] * width)[:width] for row in rows[start:]], dtype=object)
    grid = grid[:, (grid != "").any(axis=0)]
    return grid.T if len(grid) == 1 and grid.shape[1] > 2 else grid


def match_labels(
    grid: np.ndarray, path: Path, column: str | None, ids: np.ndarray | None, count: int, contents: Contents
) -> np.ndarray:
    """One label a sample, found by ID, or by order where either side has no IDs."""
    header, width = list(grid[0]), grid.shape[1]
    key = None
    if ids is not None and width > 1:
        known = set(ids)
        key = max(range(width), key=lambda j: len(known.intersection(grid[:, j])))
        if known.isdisjoint(grid[:, key]):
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
    index = pd.Index(pairs["id"])
    if not index.is_unique:
        raise InputError(f"{path} gives the duplicate sample ID {index[index.duplicated()][0]!r} two labels.")
    return take_labels(pairs["label"].to_numpy(), index.get_indexer(ids))


def take_labels(labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The labels of these rows; row -1 gives None."""
    return np.array([*labels.tolist(), None], dtype=object)[rows]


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
