"""Turn a parsed table, from text, a sheet or Parquet, into a block of numbers with IDs and labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.limits import check_column_count
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents, as_ids
from viewmend.io.options import Options, hint
from viewmend.io.tables.roles import assign_roles, column_names
from viewmend.io.vocabulary import FORMULA, MISSING, NUMBER, TOTAL_NAME


@dataclass
class ParsedTable:
    """A frame whose columns are labelled by position, with the header's names if there was a header."""

    name: str
    source: str
    frame: pd.DataFrame
    names: list[str] | None
    decimal: str = "."
    stream: Callable[[list[int]], Any] | None = None
    """Makes a lazy matrix of the given columns, where `frame` leaves the plainly numeric ones out."""


def add_table(table: ParsedTable, options: Options, contents: Contents) -> None:
    """Add a table's block. Its frame is used up."""
    frame, source = table.frame, table.source
    names = _unescaped(column_names(table.names, frame.shape[1]))
    check_column_count(len(names), source)
    roles = assign_roles(frame, names, source, options, contents)
    ids = (
        None if roles.ids is None else np.array(_unescaped(as_ids(frame[roles.ids].to_numpy(object))), object)
    )
    labels = None if roles.labels is None else as_ids(frame[roles.labels].to_numpy(object))
    if not roles.features and labels is None:
        raise InputError(f"{source} has no column of numbers. A file of labels goes in {hint('labels')}.")

    def place(row: int, column: int) -> str:
        sample = f" ({ids[row]})" if ids is not None and ids[row] else ""
        return f"{source}, data row {row + 1:,}{sample}, column {names[column]!r}"

    features = set(roles.features)
    for j, dtype in frame.dtypes.items():
        if j not in features:
            del frame[j]
        elif not (isinstance(dtype, np.dtype) and dtype.kind in "biuf"):
            frame[j] = _parse_numbers(frame[j], table, names[j], place, options)
    block = Block(table.name, source, None, ids, labels=labels, counted=roles.counted)
    block.id_header = "" if roles.ids is None else names[roles.ids]
    if table.names is not None:
        block.columns = [names[j] or f"column {j + 1}" for j in roles.features]
    if table.stream is not None:
        block.matrix = table.stream(roles.features)
    else:
        block.matrix = frame.to_numpy(np.float32 if set(frame.dtypes) == {np.dtype("f4")} else np.float64)
        if (infinite := np.isinf(block.matrix)).any():
            row, column = np.argwhere(infinite)[0]
            raise InputError(
                f"{place(row, roles.features[column])} holds infinity. Correct it, or leave the cell empty."
            )
        block.may_lead_with_ids = options.id_column is None and len(roles.features) > 1
        _drop_non_samples(block, contents)
    contents.blocks.append(block)


def _unescaped(texts: Any) -> list[str]:
    return [text[1:] if text[:1] == "'" and FORMULA.fullmatch(text) else text for text in texts]


def _parse_numbers(
    column: pd.Series, table: ParsedTable, name: str, place: Callable[[int, int], str], options: Options
) -> np.ndarray:
    """A feature column that the parser left as text or as mixed values."""
    cells = column.astype(object).where(column.notna(), np.nan)
    written = cells.map(lambda cell: isinstance(cell, str)).to_numpy(bool)
    text = cells[written].astype(str).str.normalize("NFKC").str.strip()
    text = text.mask(text.isin([*MISSING, *options.missing_values]), "")
    marks: dict[str, Any] = {"−": "-", ".": "?", table.decimal: ".", options.thousands or "\0": None}
    text = text.str.translate(str.maketrans(marks)).str.lower().replace({"true": "1", "false": "0"})
    cells[written] = text.mask(text == "").to_numpy(object)
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    stray = np.flatnonzero(np.isnan(numbers) & cells.notna().to_numpy())
    if not len(stray):
        return numbers
    word = str(column.iloc[stray[0]]).strip()
    where = f"{place(stray[0], column.name)} holds {word[:40]!r}"
    if NUMBER.fullmatch(word):
        raise InputError(
            f"{where}, which is not a plain number. "
            f"Rewrite it, or set {hint('decimal')} and {hint('thousands')}."
        )
    if 2 * len(stray) > cells.notna().sum() and "," not in word:
        raise InputError(
            f"{table.source}: column {name!r} holds text ({word[:40]!r} in data row {stray[0] + 1:,}). "
            f"Leave it out with {hint('drop')}, or name it in {hint('labels')} or {hint('id_column')}."
        )
    raise InputError(
        f"{where}, which is not a number. Correct it, list it in {hint('missing_values')}, "
        f"or leave the column out with {hint('drop')}."
    )


def _drop_non_samples(block: Block, contents: Contents) -> None:
    """Remove rows of bare separators and a row of totals. Without IDs, blank rows wait for the matching."""
    matrix, ids, labels = block.matrix, block.ids, block.labels
    blank = np.isnan(matrix[:, :1]).all(axis=1)
    blank[blank] = np.isnan(matrix[blank]).all(axis=1)
    for texts in (ids, labels):
        if texts is not None:
            blank &= texts == ""
    if blank.all():
        raise InputError(f"{block.source} has no rows of data.")
    if ids is None and labels is None:
        block.blank = blank
        return
    keep = ~blank
    last = np.flatnonzero(keep)[-1]
    if any(texts is not None and TOTAL_NAME.fullmatch(texts[last]) for texts in (ids, labels)):
        given = ~np.isnan(matrix[last])
        if np.allclose(matrix[last, given], np.nansum(matrix[:last], axis=0)[given], rtol=0.01, atol=0.5):
            keep[last] = False
            contents.note(block.source, "left out the last row, which holds the totals of the others.")
        else:
            contents.note(
                block.source, "kept the last row as a sample: despite its name, it holds no totals."
            )
    if not keep.all():
        block.matrix = matrix[keep]
        block.ids, block.labels = (None if texts is None else texts[keep] for texts in (ids, labels))
