"""Which views and columns a model was fitted on, and where they lie in a user's container."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from viewmend.data.codings import ITEMS, Coding, Codings
from viewmend.data.containers import Table, is_one_table, is_view_list, match_rows, open_tables
from viewmend.data.convert import is_a
from viewmend.data.cutting import by_feature_type, cut_columns
from viewmend.data.frames import Declared, left_out_note, travelling
from viewmend.data.matching import match_columns, match_views, some
from viewmend.data.matrix import Absent, Reindexed
from viewmend.data.stored import stored
from viewmend.data.views import Views
from viewmend.errors import InputError


class Place(NamedTuple):
    """Where a view lies: its table, and there the position of each column and each sample.

    None stands for all of them in order. A row position of -1 means that the table lacks the sample.
    `codings` are those that its columns are read with.
    """

    table: Table
    columns: np.ndarray | None
    rows: np.ndarray | None = None
    codings: Codings | None = None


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


@stored("source", 1, "name width columns picks")
@dataclass(frozen=True)
class Source:
    """A table as the user gave it, or a part that `view_columns` cut from one.

    Attributes:
        picks: for each view that it gives, by position, its columns there; None for all.
    """

    name: str
    width: int
    columns: list[str] | None
    picks: dict[int, np.ndarray | None]

    @property
    def needed(self) -> np.ndarray:
        """The columns that some view takes."""
        return np.concatenate([np.arange(self.width) if p is None else p for p in self.picks.values()])


@stored("layout", 1, "names widths columns cut table_width table_columns codings sources")
@dataclass(frozen=True)
class Layout:
    """The views of a fit.

    Attributes:
        names, widths, columns: one entry a view.
        cut: where the sources were cut from one table, each one's column positions in it.
        table_width: the number of columns of all tables given, used or not.
        table_columns: where one table was given, its column names.
        codings: for each view, how its columns of words, dates and typed numbers are read.
        sources: what the views were picked from; one for each view unless given.
    """

    names: list[str]
    widths: list[int]
    columns: list[list[str] | None]
    cut: list[np.ndarray] | None
    table_width: int
    table_columns: list[str] | None
    codings: list[Codings] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)

    def __post_init__(self) -> None:
        views = list(enumerate(zip(self.names, self.widths, self.columns, strict=True)))
        if not self.codings:
            self.codings.extend({} for _ in views)
        if not self.sources:
            self.sources.extend(Source(*view, {v: None}) for v, view in views)

    def column_codings(self) -> dict[str, Coding]:
        """The coded columns by name. Given as declared types, they make a reader see them as the fit did."""
        return {
            columns[j]: coding
            for columns, codings in zip(self.columns, self.codings, strict=True)
            for j, coding in codings.items()
            if columns
        }


def arrange_first(X: Any, view_columns: Any = None, column_types: Any = None) -> tuple[Arranged, Layout]:
    """See X as views for a fit, and record their layout."""
    opened = open_tables(X)
    tables = [table for table in opened if table is not None]
    if len(tables) < len(opened):
        raise InputError("A view is None. A view may be absent at predict; at fit, leave it out.")
    if view_columns is not None and len(tables) > 1:
        raise InputError(f"view_columns cuts up one matrix, but {len(tables)} views were given.")
    if view_columns is None and is_a(X, "anndata", "AnnData") and "feature_types" in X.var:
        view_columns = by_feature_type(X.var["feature_types"])
    cut = None if view_columns is None else cut_columns(view_columns, tables[0].columns, tables[0].width)
    if cut is None:
        given = {table.name: Place(table, None) for table in tables}
    else:
        given = {name: Place(tables[0], columns) for name, columns in cut.items()}
    places: dict[str, Place] = {}
    sources = []
    for name, place in given.items():
        codings = place.table.recognise(place.columns, declared_for(column_types, name))
        picks = {}
        for view, columns in _pick_views(name, place, codings).items():
            picks[len(places)] = columns
            kept = (
                codings if columns is None else {i: codings[j] for i, j in enumerate(columns) if j in codings}
            )
            places[view] = _narrow(place, columns)._replace(codings=kept)
        sources.append(Source(name, _width(place), _column_names(place), picks))
    layout = Layout(
        names=list(places),
        widths=[_width(place) for place in places.values()],
        columns=[_column_names(place) for place in places.values()],
        cut=None if cut is None else list(cut.values()),
        table_width=sum(table.width for table in tables),
        table_columns=tables[0].columns if len(tables) == 1 else None,
        codings=[place.codings or {} for place in places.values()],
        sources=sources,
    )
    return _assemble(X, list(places.values()), layout), layout


def declared_for(column_types: Any, view: str) -> Declared:
    """The types that `column_types` gives by column name, for all views or for this one."""
    if not isinstance(column_types, Mapping):
        return {}
    own = column_types.get(view)
    entries = {**column_types, **(own if isinstance(own, Mapping) else {})}
    return {str(name): kind for name, kind in entries.items() if isinstance(kind, str)}


def _pick_views(name: str, place: Place, codings: Codings) -> dict[str, np.ndarray | None]:
    """The views that a source gives, each with its columns there. Names and keys go to none."""
    keys = [j for j, coding in codings.items() if coding.kind in ("key", *ITEMS)]
    if not keys:
        return {name: None}
    names = _column_names(place) or list(map(str, range(_width(place))))
    note = left_out_note(f"View {name!r}", [names[j] for j in keys])
    if len(keys) == len(names):
        raise InputError(f"{note} No column remains.")
    warnings.warn(note, stacklevel=6)
    return {name: np.delete(np.arange(len(names)), keys)}


def _narrow(place: Place, columns: np.ndarray | None) -> Place:
    if columns is None:
        return place
    return place._replace(columns=columns if place.columns is None else place.columns[columns])


def _width(place: Place) -> int:
    return place.table.width if place.columns is None else len(place.columns)


def arrange(X: Any, layout: Layout, owner: str) -> Arranged:
    """See X as the views of an earlier fit by `owner`, matching views and columns by name."""
    places: dict[int, Place] = {}
    for source, place in zip(layout.sources, _find_sources(X, layout, owner), strict=True):
        for v, columns in source.picks.items():
            if place is not None:
                places[v] = _narrow(place, columns)._replace(codings=layout.codings[v])
    return _assemble(X, [places.get(v) for v in range(len(layout.names))], layout)


def _find_sources(X: Any, layout: Layout, owner: str) -> list[Place | None]:
    opened, sources = open_tables(X), layout.sources
    tables, names = [table for table in opened if table is not None], [source.name for source in sources]
    if layout.cut is not None and len(opened) == 1 and (is_one_table(X) or _is_whole(tables[0], layout)):
        return _cut_again(tables[0], layout, owner)
    if is_view_list(X) or (is_one_table(X) and len(names) == 1):
        if len(opened) != len(names):
            raise InputError(
                f"The model has {len(names)} views ({some(names)}) but the list has "
                f"{len(opened)}. Put None in the place of an absent view."
            )
    else:
        widths, columns = [source.width for source in sources], [source.columns for source in sources]
        opened = match_views(tables, names, widths, columns, named=not is_one_table(X))
    places: list[Place | None] = []
    for table, source in zip(opened, sources, strict=True):
        what = "X" if is_one_table(X) else f"View {source.name!r}"
        order = (
            match_columns(table, source.columns, source.width, what, owner, source.needed) if table else None
        )
        places.append(Place(table, order) if table else None)
    return places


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
    views = Views(matrices, layout.names, codings=[travelling(codings) for codings in layout.codings])
    views.columns = layout.columns
    return Arranged(views, ids, places)


def _matrix(place: Place) -> Any:
    matrix = place.table.matrix(place.columns, place.codings or {})
    return matrix if place.rows is None else Reindexed(matrix, place.rows)


def _column_names(place: Place) -> list[str] | None:
    names = place.table.columns
    if names is None:
        return None
    return list(names) if place.columns is None else [names[position] for position in place.columns]


def _is_whole(table: Table, layout: Layout) -> bool:
    """Whether a container's only table is the uncut one and not one of the views."""
    if any(table.name == source.name for source in layout.sources):
        return table.width == layout.table_width
    return table.width >= sum(len(source.needed) for source in layout.sources)


def _cut_again(table: Table, layout: Layout, owner: str) -> list[Place | None]:
    assert layout.cut is not None
    used = np.concatenate(
        [cut[source.needed] for cut, source in zip(layout.cut, layout.sources, strict=True)]
    )
    order = match_columns(table, layout.table_columns, layout.table_width, "X", owner, needed=used)
    return [Place(table, positions if order is None else order[positions]) for positions in layout.cut]
