"""The block of a table that has a column for each sample and a row for each feature."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from viewmend.data.codings import MISSING
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents, as_ids
from viewmend.io.options import NONE, Options, as_list, hint, listing
from viewmend.io.origin import Origin
from viewmend.io.tables.parsed import ParsedTable
from viewmend.io.tables.roles import holds_classes, is_counter
from viewmend.io.tables.sample_columns import sample_columns
from viewmend.io.tables.values import Cells, missing_words
from viewmend.io.vocabulary import LABEL_COLUMN, NUMBER, SUMMARY_ROW, UNMEASURED


def block_by_column(
    table: ParsedTable, has_names: bool, known: Collection[str], options: Options, contents: Contents
) -> Block:
    """`has_names` says that the first column names the rows, and `known` holds all files' sample IDs."""
    table.load()
    source, file = table.source, table.file
    samples, naming = _columns(table, has_names, known, options, contents)
    frame = table.frame[list(samples)]
    named = np.full(len(frame), "", object) if naming is None else table.ids(naming)
    values, worded = _numbers(frame, table.decimal)
    rows, labels = _rows(table, frame, named, values, worded, options, contents)
    names = [named[i] or f"row {i + 1}" for i in rows]
    ids = np.array(list(samples.values()), dtype=object)

    def place(sample: int, feature: int) -> str:
        return f"data row {rows[feature] + 1:,} ({names[feature]}), column {ids[sample]!r}"

    features = pd.DataFrame(values[rows].T, copy=False)
    for k in np.flatnonzero(worded[rows]):
        features[k] = frame.iloc[rows[k]].to_numpy(object)
    missing = missing_words(file) | {UNMEASURED}
    cells = Cells(features, names, source, place, table.decimal, missing)
    kept, codings = cells.to_numbers(options, contents)
    block = Block(table.name, source, np.ascontiguousarray(cells.matrix()), codings=codings)
    block.ids = None if table.header is None or options.id_column == NONE else ids
    block.columns = None if naming is None else [names[k] for k in kept]
    block.labels = None if labels is None else as_ids(frame.iloc[labels])
    if file is not None:
        places = np.array(list(samples)) + table.offset, frame.index.to_numpy()[rows[kept]]
        block.origin = Origin(file, "columns", *places, table.header_row)
    return block


def _columns(
    table: ParsedTable, has_names: bool, known: Collection[str], options: Options, contents: Contents
) -> tuple[dict[int, str], int | None]:
    """The sample of each column that holds one, and the column that names the features."""
    names, source = table.names, table.source
    contents.offered += names[:20]
    dropped = contents.pick("drop", options.drop, names)
    asked = contents.pick("id_column", [name for name in as_list(options.id_column) if name != NONE], names)
    samples, measure = sample_columns(table, {*dropped, *asked, *[0] * has_names}, known)
    if not samples or (len(samples) == 1 and table.header is None):
        raise InputError(
            f"{source} has a row for each feature, but no column for each sample: it holds {listing(names)}. "
            f"Join the samples into one table, or if its rows are samples, set {hint('transpose', NONE)}."
        )
    others = [j for j in range(len(names)) if j not in samples and j not in dropped]
    leading = [j for j in others if j < min(samples)]
    naming = next(iter(asked or [j for j in leading if not is_counter(list(table.ids(j)))] or leading), None)
    if measure:
        contents.note(source, f"of each sample's measures, took {measure!r}; {hint('drop')} rules one out.")
    if left := [repr(names[j]) for j in others if j != naming and names[j]]:
        contents.note(
            source, f"left out {listing(left, 40)}, which describe the features and are no samples."
        )
    return samples, naming


def _numbers(frame: pd.DataFrame, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The plain numbers, and which rows hold anything else."""
    worded = np.zeros(len(frame), bool)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes):
        return frame.to_numpy(np.float32 if set(frame.dtypes) == {np.dtype("f4")} else np.float64), worded
    values = np.full(frame.shape, np.nan)
    for i, row in enumerate(frame.to_numpy(object, na_value=np.nan)):
        try:
            values[i] = row
            worded[i] = decimal == "," and any(isinstance(cell, str) and "." in cell for cell in row)
        except TypeError, ValueError:
            worded[i] = True
    return values, worded


def _rows(
    table: ParsedTable,
    frame: pd.DataFrame,
    names: np.ndarray,
    values: np.ndarray,
    worded: np.ndarray,
    options: Options,
    contents: Contents,
) -> tuple[np.ndarray, int | None]:
    """The rows that are features, and the row of labels."""
    words = [i for i in np.flatnonzero(worded) if _is_words(frame.iloc[i].to_numpy(object))]
    # Words on top, and nowhere below, describe the samples. Among the numbers, they are features like them.
    on_top = words[-1] + 1 if words and words[-1] < min(2 * len(words), len(names) - 1) else 0
    on_top = table.describing[1] if table.describing else on_top
    labels = next(iter(contents.pick("labels", as_list(options.labels), list(names))), None)
    if options.labels is None:
        found = (i for i, name in enumerate(names[: on_top + 1]) if LABEL_COLUMN.fullmatch(name))
        labels = next((i for i in found if worded[i] or holds_classes(pd.Series(values[i]))), None)
        if labels is not None:
            contents.note(table.source, f"took the row {names[labels]!r} as labels; see {hint('labels')}.")
    left = np.array([i < on_top or bool(SUMMARY_ROW.fullmatch(name)) for i, name in enumerate(names)])
    if shown := [repr(names[i]) for i in np.flatnonzero(left) if i != labels]:
        contents.note(table.source, f"left out the row(s) {listing(shown, 40)}, which describe the samples.")
    left |= (names == "") & ~worded & np.isnan(values).all(axis=1)
    if labels is not None:
        left[labels] = True
    return np.flatnonzero(~left), labels


def _is_words(row: np.ndarray) -> bool:
    cells = [cell for cell in as_ids(row) if cell not in MISSING and cell != UNMEASURED]
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) < len(cells)
