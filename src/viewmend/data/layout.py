"""Which views and columns a model was fitted on, and where they lie in a user's container."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from viewmend.data.containers import Table, is_one_table, is_view_list, match_rows, open_tables
from viewmend.data.convert import is_a
from viewmend.data.matching import match_columns, match_views, some
from viewmend.data.matrix import Absent, Reindexed
from viewmend.data.stored import stored
from viewmend.data.views import Views
from viewmend.errors import InputError


class Place(NamedTuple):
    """Where a view lies: its table, and there the position of each column and each sample.

    None stands for all of them in order. A row position of -1 means that the table lacks the sample.
    """

    table: Table
    columns: np.ndarray | None
    rows: np.ndarray | None = None


class Arranged(NamedTuple):
    """A user's container, seen as a model's views.

    Attributes:
        views: in the model's order of views and columns.
        ids: the samples' IDs as the user holds them, or None.
        places: where each view came from; None for an absent one.
    """

    views: Views
    ids: Any
    places: list[Place | None]


@stored("layout", 1, "names widths columns cut table_width table_columns")
@dataclass(frozen=True)
class Layout:
    """The views of a fit.

    Attributes:
        names, widths, columns: one entry a view.
        cut: where the views were cut from one table, each one's column positions in it.
        table_width: the number of columns of all tables given, used or not.
        table_columns: where one table was given, its column names.
    """

    names: list[str]
    widths: list[int]
    columns: list[list[str] | None]
    cut: list[np.ndarray] | None
    table_width: int
    table_columns: list[str] | None


def arrange_first(X: Any, view_columns: Any = None) -> tuple[Arranged, Layout]:
    """See X as views for a fit, and record their layout."""
    opened = open_tables(X)
    tables = [table for table in opened if table is not None]
    if len(tables) < len(opened):
        raise InputError("A view is None. A view may be absent at predict; at fit, leave it out.")
    if view_columns is not None and len(tables) > 1:
        raise InputError(f"view_columns cuts up one matrix, but {len(tables)} views were given.")
    if view_columns is None and is_a(X, "anndata", "AnnData") and "feature_types" in X.var:
        types = X.var["feature_types"].astype(str).to_numpy()
        view_columns = {name: np.flatnonzero(types == name) for name in pd.unique(types)}
    cut = None if view_columns is None else _cut(tables[0], view_columns)
    if cut is None:
        names, places = [table.name for table in tables], [Place(table, None) for table in tables]
    else:
        names, places = (
            [str(name) for name in view_columns],
            [Place(tables[0], positions) for positions in cut],
        )
    layout = Layout(
        names=names,
        widths=[place.table.width if place.columns is None else len(place.columns) for place in places],
        columns=[_column_names(place) for place in places],
        cut=cut,
        table_width=sum(table.width for table in tables),
        table_columns=tables[0].columns if len(tables) == 1 else None,
    )
    return _assemble(X, list(places), layout), layout


def arrange(X: Any, layout: Layout, owner: str) -> Arranged:
    """See X as the views of an earlier fit by `owner`, matching views and columns by name."""
    opened = open_tables(X)
    tables = [table for table in opened if table is not None]
    if layout.cut is not None and len(opened) == 1 and (is_one_table(X) or _is_whole(tables[0], layout)):
        return _assemble(X, _cut_again(tables[0], layout, owner), layout)
    if is_view_list(X) or (is_one_table(X) and len(layout.names) == 1):
        if len(opened) != len(layout.names):
            raise InputError(
                f"The model has {len(layout.names)} views ({some(layout.names)}) but the list has "
                f"{len(opened)}. Put None in the place of an absent view."
            )
    else:
        opened = match_views(tables, layout.names, layout.widths, layout.columns, named=not is_one_table(X))
    places: list[Place | None] = []
    for table, name, width, columns in zip(opened, layout.names, layout.widths, layout.columns, strict=True):
        what = "X" if is_one_table(X) else f"View {name!r}"
        places.append(Place(table, match_columns(table, columns, width, what, owner)) if table else None)
    return _assemble(X, places, layout)


def _assemble(X: Any, places: list[Place | None], layout: Layout) -> Arranged:
    tables = list(dict.fromkeys(place.table for place in places if place))
    ids, positions = match_rows(X, tables)
    rows = dict(zip(tables, positions, strict=True))
    places = [place and place._replace(rows=rows[place.table]) for place in places]
    n = tables[0].numbers.shape[0] if positions[0] is None else len(positions[0])
    if n == 0:
        raise InputError("There are 0 samples.")
    matrices = [
        Absent((n, width)) if place is None else _matrix(place)
        for place, width in zip(places, layout.widths, strict=True)
    ]
    views = Views(matrices, layout.names)
    views.columns = layout.columns
    return Arranged(views, ids, places)


def _matrix(place: Place) -> Any:
    matrix = place.table.matrix(place.columns)
    return matrix if place.rows is None else Reindexed(matrix, place.rows)


def _column_names(place: Place) -> list[str] | None:
    names = place.table.columns
    if names is None:
        return None
    return list(names) if place.columns is None else [names[position] for position in place.columns]


def _is_whole(table: Table, layout: Layout) -> bool:
    """Whether a container's only table is the uncut one and not one of the views."""
    if table.name in layout.names:
        return table.width == layout.table_width
    return table.width >= sum(layout.widths)


def _cut_again(table: Table, layout: Layout, owner: str) -> list[Place | None]:
    assert layout.cut is not None
    used = np.concatenate(layout.cut)
    order = match_columns(table, layout.table_columns, layout.table_width, "X", owner, needed=used)
    return [Place(table, positions if order is None else order[positions]) for positions in layout.cut]


def _cut(table: Table, view_columns: Any) -> list[np.ndarray]:
    if not isinstance(view_columns, Mapping) or not view_columns:
        raise InputError("view_columns must be a dict from each view's name to its columns.")
    cut = [_positions(table, wanted, f"view_columns[{name!r}]") for name, wanted in view_columns.items()]
    uses = np.bincount(np.concatenate(cut))
    if uses.max() > 1:
        column = int(uses.argmax()) if table.columns is None else table.columns[uses.argmax()]
        raise InputError(f"view_columns uses column {column!r} more than once.")
    return cut


def _positions(table: Table, wanted: Any, what: str) -> np.ndarray:
    if not isinstance(wanted, slice):
        wanted = np.array(
            list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
        )
        if wanted.dtype.kind == "U" or not wanted.size:
            wanted = _named_positions(table, wanted.tolist(), what)
    elif isinstance(wanted.stop, int) and wanted.stop > table.width:
        raise InputError(f"{what} runs to column {wanted.stop:,}, but the matrix has {table.width:,}.")
    try:
        positions = np.arange(table.width)[wanted]
    except (IndexError, TypeError) as error:
        raise InputError(
            f"{what} must be a slice, positions or names of the {table.width:,} columns."
        ) from error
    if not len(positions):
        raise InputError(f"{what} selects no column.")
    return positions


def _named_positions(table: Table, names: list[str], what: str) -> np.ndarray:
    columns = pd.Index(table.columns or [], dtype=object)
    positions, unknown = columns.get_indexer_non_unique(pd.Index(names, dtype=object))
    if len(unknown):
        raise InputError(f"{what}: the matrix has no column {some([names[i] for i in unknown])}.")
    return positions
