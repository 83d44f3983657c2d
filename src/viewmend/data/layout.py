"""Which views and columns a model was fitted on, and where they lie in a user's container."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from viewmend.data.codings import ITEMS, Coding, Codings
from viewmend.data.containers import Table, is_one_table, is_view_list, match_rows, open_tables
from viewmend.data.convert import is_a
from viewmend.data.cutting import by_feature_type, cut_columns
from viewmend.data.encoders import Encoder, Pretrained, fit_encoder
from viewmend.data.frames import travelling
from viewmend.data.matching import match_columns, match_views, some
from viewmend.data.matrix import Absent, Reindexed, missing_rows, reindex_rows
from viewmend.data.picking import check_encoders, declared_for, pick_views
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

    def matrix(self) -> Any:
        """A row a sample. For texts or images it has one column, of positions in the coding's levels."""
        matrix = self.table.matrix(self.columns, self.codings or {})
        return matrix if self.rows is None else Reindexed(matrix, self.rows)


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


@stored("layout", 1, "names widths columns cut table_width table_columns codings sources encoders")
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
        encoders: by position, the views of texts or images, each with what makes its features.
    """

    names: list[str]
    widths: list[int]
    columns: list[list[str] | None]
    cut: list[np.ndarray] | None
    table_width: int
    table_columns: list[str] | None
    codings: list[Codings] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    encoders: dict[int, Encoder] = field(default_factory=dict)

    def __post_init__(self) -> None:
        views = list(enumerate(zip(self.names, self.widths, self.columns, strict=True)))
        if not self.codings:
            self.codings.extend({} for _ in views)
        if not self.sources:
            self.sources.extend(Source(*view, {v: None}) for v, view in views)

    def column_codings(self) -> dict[str, Coding]:
        """The coded columns by name. Given as declared types, they make a reader see them as the fit did."""
        found = {}
        for source in self.sources:
            for v, picks in source.picks.items():
                for j, coding in self.codings[v].items() if source.columns else ():
                    found[(source.columns or [])[j if picks is None else picks[j]]] = coding
            left_out = np.delete(np.arange(source.width), source.needed) if source.columns else ()
            found |= {(source.columns or [])[j]: Coding("key") for j in left_out}
        return found

    @property
    def kinds(self) -> list[str | None]:
        """Each view's kind where its encoder settles it."""
        return [self.encoders[v].view_kind if v in self.encoders else None for v in range(len(self.names))]


def arrange_first(
    X: Any, view_columns: Any = None, column_types: Any = None, encoders: Any = None, device: Any = "cpu"
) -> tuple[Arranged, Layout]:
    """See X as views for a fit, and record their layout. Pretrained encoders run on `device`."""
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
    models = check_encoders(encoders)
    places, sources = _pick(given, column_types, models)
    fitted = _fit_encoders(places, sources, models)
    columns = [fitted[v].columns if v in fitted else _column_names(p) for v, p in enumerate(places.values())]
    layout = Layout(
        names=list(places),
        widths=[len(own) if own else _width(p) for own, p in zip(columns, places.values(), strict=True)],
        columns=columns,
        cut=None if cut is None else list(cut.values()),
        table_width=sum(table.width for table in tables),
        table_columns=tables[0].columns if len(tables) == 1 else None,
        codings=[  # The texts themselves stay out of the model.
            {j: Coding(c.kind) if c.kind in ITEMS else c for j, c in (place.codings or {}).items()}
            for place in places.values()
        ],
        sources=sources,
        encoders=fitted,
    )
    return _assemble(X, list(places.values()), layout, device), layout


def _pick(
    given: dict[str, Place], column_types: Any, models: dict[str, str]
) -> tuple[dict[str, Place], list[Source]]:
    """Each view's place, and the record of the source that it was picked from."""
    places: dict[str, Place] = {}
    sources = []
    for name, place in given.items():
        table = place.table
        labelled = table.columns or table.width == 1 or column_types or table.codings
        labels = table.labels(place.columns) if labelled else []
        codings = table.recognise(place.columns, declared_for(name, labels, column_types, models))
        picks = {}
        for view, columns in pick_views(name, labels, codings, {*given, *places}).items():
            picks[len(places)] = columns
            kept = (
                codings if columns is None else {i: codings[j] for i, j in enumerate(columns) if j in codings}
            )
            places[view] = _narrow(place, columns)._replace(codings=kept)
        sources.append(Source(name, _width(place), _column_names(place), picks))
    return places, sources


def _fit_encoders(
    places: dict[str, Place], sources: list[Source], models: dict[str, str]
) -> dict[int, Encoder]:
    """An encoder for each view of texts or images. `models` may name the view, its column or its source."""
    owners = {v: source.name for source in sources for v in source.picks}
    wanted = {
        v: (items, [name, *place.table.labels(place.columns), owners[v]])
        for v, (name, place) in enumerate(places.items())
        if (items := (place.codings or {}).get(0)) and items.kind in ITEMS
    }
    if unused := [name for name in models if not any(name in names for _, names in wanted.values())]:
        there = some([names[0] for _, names in wanted.values()], 12) or "none"
        raise InputError(
            f"encoders names {unused[0]!r}, which is no view of texts or images. These are: {there}."
        )
    return {
        v: fit_encoder(items, next((models[name] for name in names if name in models), None), names[0])
        for v, (items, names) in wanted.items()
    }


def _narrow(place: Place, columns: np.ndarray | None) -> Place:
    if columns is None:
        return place
    return place._replace(columns=columns if place.columns is None else place.columns[columns])


def _width(place: Place) -> int:
    return place.table.width if place.columns is None else len(place.columns)


def arrange(X: Any, layout: Layout, owner: str, encoders: Any = None, device: Any = "cpu") -> Arranged:
    """See X as the views of an earlier fit by `owner`, matching views and columns by name.

    `encoders` is asked only where the folder of a view's encoder is gone.
    """
    places: dict[int, Place] = {}
    for source, found in zip(layout.sources, _find_sources(X, layout, owner), strict=True):
        for v, columns in source.picks.items():
            if found is not None:
                place = _narrow(found, columns)
                codings = (
                    _own_items(place, layout.codings[v][0].kind)
                    if v in layout.encoders
                    else layout.codings[v]
                )
                places[v] = place._replace(codings=codings)
    moved = {
        v: replace(encoder, name=name)
        for v, encoder in layout.encoders.items()
        if isinstance(encoder, Pretrained) and encoder.revision is None and not Path(encoder.name).is_dir()
        if (name := check_encoders(encoders).get(layout.names[v]))
    }
    layout = replace(layout, encoders=layout.encoders | moved)
    return _assemble(X, [places.get(v) for v in range(len(layout.names))], layout, device)


def _own_items(place: Place, kind: str) -> Codings:
    """The coding of new texts or images, whose levels are their own."""
    (label,) = place.table.labels(place.columns)
    items = place.table.recognise(place.columns, {label: kind}).get(0)
    if items is None and missing_rows(place.table.matrix(place.columns, {})).all():
        items = Coding(kind)
    if items is None or (items.levels and items.kind != kind):
        raise InputError(f"View {place.table.name!r} held {kind}s at fit, and must hold them here too.")
    return {0: items}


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


def _assemble(X: Any, places: list[Place | None], layout: Layout, device: Any) -> Arranged:
    tables = list(dict.fromkeys(place.table for place in places if place))
    ids, positions = match_rows(X, tables)
    rows = dict(zip(tables, positions, strict=True))
    places = [place and place._replace(rows=rows[place.table]) for place in places]
    n = tables[0].numbers.shape[0] if positions[0] is None else len(positions[0])
    if n == 0:
        raise InputError("There are 0 samples.")
    matrices = [
        Absent((n, width)) if place is None else _matrix(place, layout.encoders.get(v), device)
        for v, (place, width) in enumerate(zip(places, layout.widths, strict=True))
    ]
    codings = [{} if v in layout.encoders else travelling(own) for v, own in enumerate(layout.codings)]
    views = Views(matrices, layout.names, codings=codings)
    views.columns, views.encoded = layout.columns, list(layout.encoders)
    return Arranged(views, ids, places)


def _matrix(place: Place, encoder: Encoder | None, device: Any) -> Any:
    if encoder is None:
        return place.matrix()
    positions = np.nan_to_num(place.matrix()[:][:, 0], nan=-1).astype(np.intp)
    used, positions[positions >= 0] = np.unique(positions[positions >= 0], return_inverse=True)
    levels = (place.codings or {})[0].levels
    return reindex_rows(encoder.encode([levels[i] for i in used], device), positions)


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
