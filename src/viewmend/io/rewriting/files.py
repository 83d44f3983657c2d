"""Write each input file again, by the writer of its format."""

import csv
import shutil
from collections import Counter
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.views import Views
from viewmend.io.files import uncompressed
from viewmend.io.origin import Origin, Source
from viewmend.io.rewriting import workbook
from viewmend.io.rewriting.edits import INDEX, Edits, MendedView, Moves, NotRewritableError, find_edits
from viewmend.io.writing import csv_file, escaped, free_name, plain, view_suffix, write_view

_WRITERS = {"text": "text", "jsonl": "json_lines", "parquet": "arrow", "feather": "arrow"}
_WORKBOOKS = (".xlsx", ".xlsm")


def write_mended(
    given: Views,
    origins: Sequence[Origin | None],
    mended: Views,
    rows: np.ndarray,
    moves: Sequence[Moves],
    folder: Path,
) -> list[str]:
    """Write the mended views, each table under its input's name. Return a note on each that could not be.

    Args:
        given, origins: what `read_with_origins` gave.
        mended: `given` after `mend`, which may have added views.
        rows: the samples in which anything changed, increasing.
        moves: the rows that were given back, whose cells are copied as they are written.
        folder: made here.
    """
    folder.mkdir()
    files: dict[Path | Source, dict[Source, list[MendedView]]] = {}
    for v, (name, origin) in enumerate(zip(given.names, origins, strict=True)):
        if origin is not None:
            source, own = origin.source, [move for move in moves if move.view == name]
            tables = files.setdefault(source.path if source.format == "sheet" else source, {})
            tables.setdefault(source, []).append(MendedView(given, mended, v, origin, rows, own))
    uses = Counter(next(iter(tables)).path.name.casefold() for tables in files.values())
    notes, taken, left = [], set(uses), set(range(len(mended.names)))
    for tables in files.values():
        path, view = next((source.path, views[0].v) for source, views in tables.items())
        name, ending = path.name, path.name[len(uncompressed(path).stem) :]
        target = folder / (
            name if uses[name.casefold()] == 1 else free_name(given.names[view], ending, taken)
        )
        try:
            _rewrite(tables, target)
        except NotRewritableError as error:
            target.unlink(missing_ok=True)
            notes.append(f"{name} was mended as a new CSV file, since {error}.")
            taken.discard(target.name.casefold())
            tables = {source: views for source, views in tables.items() if _as_csv(views, folder, taken)}
        left -= {view.v for views in tables.values() for view in views}
    for v in sorted(left):
        write_view(mended, v, folder / free_name(mended.names[v], view_suffix(mended, v), taken))
    return notes


def _rewrite(tables: dict[Source, list[MendedView]], target: Path) -> None:
    source, views = next(iter(tables.items()))
    if source.path.is_dir():
        raise NotRewritableError("it is a folder")
    if source.format == "sheet" and source.path.suffix.lower() in _WORKBOOKS:
        sheets = {str(own.sheet): find_edits(tables[own], partial(_fetch, _grid(own))) for own in tables}
        workbook.rewrite(source.path, sheets, target)
    elif source.format in _WRITERS:
        writer = import_module(f"viewmend.io.rewriting.{_WRITERS[source.format]}")
        edits = find_edits(views, partial(_checked, source, writer.fetch))
        writer.rewrite(source, edits, target) if len(edits.cells) else shutil.copyfile(source.path, target)
    else:
        raise NotRewritableError("its format is only read")
    with source.stamp.unchanged():
        pass


def _checked(source: Source, fetch: Any, rows: np.ndarray, columns: np.ndarray) -> list[Any]:
    with source.stamp.unchanged():
        return fetch(source, rows, columns)


def _grid(source: Source) -> list[list[Any]]:
    """The cells of a sheet; or those of a DataFrame, with its index last in each row and its names last."""
    cells = source.cells()
    if not isinstance(cells, pd.DataFrame):
        return cells
    rows = cells.astype(object).where(cells.notna(), None).to_numpy().tolist()
    return [*([*row, key] for row, key in zip(rows, cells.index, strict=True)), [*cells, cells.index.name]]


def _fetch(grid: list[list[Any]], rows: np.ndarray, columns: np.ndarray) -> list[Any]:
    return [grid[row][column] for row, column in zip(rows, columns, strict=True)]


def _as_csv(views: list[MendedView], folder: Path, taken: set[str]) -> bool:
    """Write a whole sheet or DataFrame with its edits as CSV, if they have a place in it."""
    origin, source = views[0].origin, views[0].origin.source
    if source.format == "text":
        return False
    grid = _grid(source)
    try:
        _apply(edits := find_edits(views, partial(_fetch, grid)), grid)
    except NotRewritableError:
        return False
    if source.format != "sheet":
        ids = views[0].given.sample_ids
        if origin.ids is None and (ids is not None or INDEX in edits.columns):
            grid = [[row[-1], *row[:-1]] for row in grid]
        else:
            grid = [row[:-1] for row in grid]
        grid.insert(0, grid.pop())
    name = views[0].given.names[views[0].v] if source.sheet else uncompressed(source.path).stem
    with csv_file(folder / free_name(name, ".csv", taken)) as stream:
        csv.writer(stream).writerows(escaped(map(plain, row)) for row in grid)
    return True


def _apply(edits: Edits, grid: list[list[Any]]) -> None:
    if edits.axis:
        for row in grid:
            row[edits.start : edits.start] = [None] * edits.added
    else:
        grid[edits.start : edits.start] = [[None] * len(grid[0]) for _ in range(edits.added)]
    for row, column, cell in zip(edits.rows, edits.columns, edits.cells, strict=True):
        grid[row][column] = cell
