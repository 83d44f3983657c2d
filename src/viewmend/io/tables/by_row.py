"""The block of a table that has a row for each sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents, as_ids
from viewmend.io.options import Options, hint
from viewmend.io.origin import Origin
from viewmend.io.tables.parsed import ParsedTable
from viewmend.io.tables.roles import Roles
from viewmend.io.tables.values import Cells, missing_words
from viewmend.io.vocabulary import TOTAL_NAME


def block_by_row(table: ParsedTable, roles: Roles, options: Options, contents: Contents) -> Block:
    """The table's frame is used up."""
    frame, source, file = table.frame, table.source, table.file
    ids = None if roles.ids is None else table.ids(roles.ids)
    labels = None if roles.labels is None else as_ids(frame[roles.labels])
    last_heading = "".join(as_ids(frame[0].dropna().iloc[-1:])) if 0 in frame else ""
    positions = {j: k for k, j in enumerate(roles.features)}
    for j in set(frame) - (set(positions) - table.streamed):
        del frame[j]
    frame.columns = [positions[j] for j in frame]
    names = [table.names[j] or f"column {j + 1}" for j in roles.features]

    def place(row: int, column: int) -> str:
        sample = f" ({ids[row]})" if ids is not None and ids[row] else ""
        return f"data row {row + 1:,}{sample}, column {names[column]!r}"

    cells = Cells(frame, names, source, place, table.decimal, missing_words(file))
    kept, codings = cells.to_numbers(options, contents)
    if not kept and labels is None:
        raise InputError(f"{source} has only names or keys, and no feature. Labels go in {hint('labels')}.")
    features = np.array(roles.features, int)[kept]
    matrix: Any = cells.matrix()
    held = np.isin(kept, frame.columns)
    if table.stream is not None and not held.all():
        rest = table.stream(features[~held].tolist())
        matrix = _PartlyHeld(rest, matrix, held) if held.any() else rest
    columns = None if table.header is None else [names[k] for k in kept]
    block = Block(table.name, source, matrix, ids, columns, labels, codings, counted=roles.counted)
    if file is not None:
        id_column = None if roles.ids is None or roles.ids + table.offset < 0 else roles.ids + table.offset
        block.origin = Origin(file, "rows", frame.index.to_numpy(), features + table.offset, id_column)
    if table.stream is None:
        _drop_non_samples(block, last_heading, contents)
    return block


@dataclass(frozen=True, eq=False)
class _PartlyHeld:
    """A lazy matrix whose columns at `held`, which were words or dates, are in memory."""

    rest: Any
    values: np.ndarray
    held: np.ndarray
    dtype = np.dtype(np.float64)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.values), len(self.held)

    def __getitem__(self, rows: Any) -> np.ndarray:
        values = self.values[rows]
        block = np.empty((len(values), len(self.held)))
        block[:, self.held], block[:, ~self.held] = values, self.rest[rows]
        return block


def _drop_non_samples(block: Block, last_heading: str, contents: Contents) -> None:
    """Remove rows of bare separators and a row of totals. Without IDs, blank rows wait for the matching."""
    matrix, named = block.matrix, [texts for texts in (block.ids, block.labels) if texts is not None]
    blank = np.isnan(matrix[:, :1]).all(axis=1)
    blank[blank] = np.isnan(matrix[blank]).all(axis=1)
    for texts in named:
        blank &= texts == ""
    if blank.all():
        raise InputError(f"{block.source} has no rows of data.")
    keep = ~blank if named else np.ones(len(blank), bool)
    last = np.flatnonzero(~blank)[-1]
    if any(TOTAL_NAME.fullmatch(text) for text in [last_heading, *(texts[last] for texts in named)]):
        given = ~np.isnan(matrix[last])
        given[list(block.codings)] = False
        if np.allclose(matrix[last, given], np.nansum(matrix[:last], axis=0)[given], rtol=0.01, atol=0.5):
            keep[last] = False
            contents.note(block.source, "left out the last row, which holds the totals of the others.")
        else:
            contents.note(
                block.source, "kept the last row as a sample: despite its name, it holds no totals."
            )
    block.reindex(np.flatnonzero(keep))
    block.blank = None if named else blank[keep]
