"""Turn the differences between a view and its mended copy into new cells for the table that it came from."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from viewmend.data.codings import Coding, decode, recode
from viewmend.data.matrix import row_slices, take_rows, to_dense
from viewmend.data.views import Views
from viewmend.io.origin import Origin, Source
from viewmend.io.writing import escaped, number_lines

Fetch = Callable[[np.ndarray, np.ndarray], list[Any]]
"""Gives a table's cells at some rows and columns."""
INDEX = -1
"""The column of a DataFrame's index."""


class NotRewritableError(Exception):
    """The changes do not fit into a file of the input's format. The message says why."""


class Moves(NamedTuple):
    """Rows that were given back, in some columns of a view: sample `owners[i]` gets that of `holders[i]`."""

    view: str
    columns: np.ndarray | None
    owners: np.ndarray
    holders: np.ndarray


class MendedView(NamedTuple):
    """View `v` of the views as given and as mended. They differ only in `rows`, which are increasing."""

    given: Views
    mended: Views
    v: int
    origin: Origin
    rows: np.ndarray
    moves: list[Moves]


class Edits(NamedTuple):
    """Insert `added` empty rows (`axis` 0) or columns (1) at `start`; then set these cells. None is a gap."""

    axis: int
    start: int
    added: int
    rows: np.ndarray
    columns: np.ndarray
    cells: np.ndarray

    def by_row(self) -> Iterator[tuple[int, dict[int, Any]]]:
        """Each row that has new cells, in order, with those cells by column."""
        order = np.argsort(self.rows, kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(self.rows[order])) + 1) if len(order) else ():
            yield (
                int(self.rows[places[0]]),
                dict(zip(self.columns[places].tolist(), self.cells[places], strict=True)),
            )


class _Changes(NamedTuple):
    """A view's changed cells, with their new values and, where a row is given back, the row to copy from."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    donors: np.ndarray


def find_edits(views: Sequence[MendedView], fetch: Fetch) -> Edits:
    """The edits to the table that all these views were cut from."""
    origin = views[0].origin
    changes = [_changes(view) for view in views]
    cells = [_spelled(view, change, fetch) for view, change in zip(views, changes, strict=True)]
    samples = np.concatenate([change.rows for change in changes])
    rows, columns = np.hstack(
        [view.origin.locate(change.rows, change.columns) for view, change in zip(views, changes, strict=True)]
    )
    edits = Edits(int(origin.layout == "columns"), 0, 0, rows, columns, np.concatenate(cells))
    if (rows >= 0).all():
        return edits
    features = np.concatenate(
        [view.origin.features[c.columns] for view, c in zip(views, changes, strict=True)]
    )
    return _with_additions(edits, views[0], samples, features, fetch)


def _changes(view: MendedView) -> _Changes:
    given, mended = view.given.matrices[view.v], view.mended.matrices[view.v]

    def measured(rows: np.ndarray) -> np.ndarray:
        values = to_dense(take_rows(given, rows))
        for j, coding in view.given.codings[view.v].items():
            values[:, j] = recode(values[:, j], coding, view.mended.codings[view.v].get(j))
        return values

    parts = [_Changes(*(np.empty(0, dtype) for dtype in (int, int, mended.dtype, int)))]
    for chunk in row_slices([given]):
        rows = view.rows[slice(*np.searchsorted(view.rows, [chunk.start, chunk.stop]))]
        old, new = measured(rows), to_dense(take_rows(mended, rows))
        donors = np.full(new.shape, -1)
        for _, columns, owners, holders in view.moves:
            here = np.isin(owners, rows)
            cells = np.searchsorted(rows, owners[here])[:, None], np.arange(new.shape[1])
            cells = cells if columns is None else (cells[0], columns)
            same = measured(holders[here])[:, cells[1]] == new[cells]  # A cell may be mended on its way.
            donors[cells] = np.where(same, holders[here, None], -1)
        # Cells that are equal as floats may differ as written, so a row that is given back moves whole.
        i, j = np.nonzero(((old != new) & ~(np.isnan(old) & np.isnan(new))) | (donors >= 0))
        parts.append(_Changes(rows[i], j, new[i, j], donors[i, j]))
    return _Changes(*map(np.concatenate, zip(*parts, strict=True)))


def _spelled(view: MendedView, changes: _Changes, fetch: Fetch) -> np.ndarray:
    """The new cells, written as their columns' other cells are."""
    source, moved = view.origin.source, changes.donors >= 0
    cells = np.full(len(moved), None, dtype=object)
    made = np.flatnonzero(~moved & ~np.isnan(changes.values))
    made = made[np.argsort(changes.columns[made], kind="stable")]
    wanted, starts = np.unique(changes.columns[made], return_index=True)
    rows, columns = _examples(view, wanted)
    found = fetch(
        *view.origin.locate(np.r_[changes.donors[moved], rows], np.r_[changes.columns[moved], columns])
    )
    cells[moved] = np.fromiter(found[: moved.sum()], object)
    pairs = zip(columns.tolist(), found[moved.sum() :], strict=True)
    examples = {j: [cell for _, cell in own] for j, own in groupby(pairs, lambda pair: pair[0])}
    for j, places in zip(wanted.tolist(), np.split(made, starts)[1:], strict=True):
        coding = view.mended.codings[view.v].get(j)
        cells[places] = _column_cells(changes.values[places], coding, examples.get(j, []), source)
    return cells


def _examples(view: MendedView, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cells that show how these columns are written: each level, or else the extremes. Sorted by column."""
    matrix, codings = view.given.matrices[view.v], view.given.codings[view.v]
    present = np.flatnonzero(view.origin.samples >= 0)[next(row_slices([matrix]))]
    values = to_dense(take_rows(matrix, present))[:, columns].astype(float)
    gaps, places = np.isnan(values), np.arange(len(columns))
    shown = np.zeros_like(gaps)
    shown[np.where(gaps, np.inf, values).argmin(0), places] = True
    shown[np.where(gaps, -np.inf, values).argmax(0), places] = True
    for place in np.flatnonzero(np.isin(columns, [j for j, coding in codings.items() if coding.has_levels])):
        shown[np.unique(values[:, place], return_index=True)[1], place] = True
    places, rows = np.nonzero((shown & ~gaps).T)
    return present[rows], columns[places]


def _column_cells(values: np.ndarray, coding: Coding | None, examples: list[Any], source: Source) -> Any:
    is_text = source.format == "text"
    if coding is None and is_text and all(_is_plain(text, source.decimal) for text in examples):
        texts = number_lines(values[None])[0].split(",")
        if not any(source.decimal in text for text in examples):
            texts = [text.removesuffix(".0") for text in texts]
        return [text.replace(".", source.decimal) for text in texts]
    if coding is None and not is_text and all(type(cell) in (int, float) for cell in examples):
        return values.astype(str).astype(float).tolist() if values.dtype == np.float32 else values.tolist()
    cells = decode(
        values, coding or Coding("number", spelling=source.decimal), pd.Series(examples, dtype=object)
    )
    if is_text and coding and coding.has_levels:  # A level that the file spells itself stays as it is there.
        return [cell if cell in examples else escaped([cell])[0] for cell in cells]
    return cells


def _is_plain(text: str, decimal: str) -> bool:
    return bool(re.fullmatch(rf"\s*[-+]?\d*{re.escape(decimal)}?\d*([eE][-+]?\d+)?\s*", text))


def _with_additions(
    edits: Edits, view: MendedView, samples: np.ndarray, features: np.ndarray, fetch: Fetch
) -> Edits:
    """Give the cells that the table lacks a place after its last sample, under their sample's ID."""
    origin, ids, new = view.origin, view.given.sample_ids, edits.rows < 0
    if ids is None or (origin.ids is None and origin.source.format in ("text", "sheet")):
        raise NotRewritableError("it has no IDs under which to add the samples that it lacks")
    id_place = INDEX if origin.ids is None else origin.ids
    if origin.lines is None:
        named, lines = np.unique(samples[new], return_inverse=True)
        start, places, keys = origin.samples.max() + 1, features[new], {}
    else:
        if origin.feature_column is None:
            raise NotRewritableError(
                "it has no column of features under which to add the values that it lacks"
            )
        named, lines = samples[new], np.arange(new.sum())
        start, places = origin.lines.max() + 1, np.full(new.sum(), origin.value_column)
        # A feature is named as on one of its other lines.
        like, column = origin.lines.max(0)[features[new]], origin.feature_column
        keys = {column: fetch(like, np.full(len(like), column))}
    names = ids[named].tolist()
    keys[id_place] = escaped(names) if origin.source.format == "text" else names
    along = start + np.r_[lines, np.tile(np.arange(len(named)), len(keys))]
    across = np.r_[places, np.repeat(list(keys), len(named))]
    rows, columns = (across, along) if edits.axis else (along, across)
    cells = [edits.cells[~new], edits.cells[new], *(np.fromiter(key, object) for key in keys.values())]
    rows, columns = np.r_[edits.rows[~new], rows], np.r_[edits.columns[~new], columns]
    return Edits(edits.axis, int(start), len(named), rows, columns, np.concatenate(cells))
