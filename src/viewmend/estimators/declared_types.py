"""The column types that need no recognising: those of words and dates, and those that the user gave."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

from viewmend.data.matching import some
from viewmend.data.views import Views
from viewmend.errors import InputError
from viewmend.prepare.columns import TYPES

_OF_WORDS = ("category", "ordinal", "binary")


def declared_types(column_types: Any, views: Views) -> list[dict[int, str]]:
    """For each view, a type by column position: that of its coding, unless `column_types` gives another.

    `column_types` maps a column's name to its type, or a view's name to such a dict by name or position.
    """
    coded = [
        {j: coding.kind for j, coding in codings.items()}
        for codings in getattr(views, "codings", [{}] * len(views.names))
    ]
    types = [dict(kinds) for kinds in coded]
    for view, column, kind in _entries({} if column_types is None else column_types, views.names):
        if not isinstance(kind, str) or kind not in TYPES:
            raise InputError(
                f"Column {column!r} cannot be of type {kind!r}. The types are {', '.join(TYPES)}."
            )
        places = [(v, j) for v in view for j in _positions(views, v, column, len(view) == 1)]
        if not places:
            known = [name for v in view for name in views.columns[v] or []]
            hint = f"The columns are {some(known, 12)}" if known else "Use {view: {position: type}}"
            raise InputError(f"column_types names the column {column!r}, which is not there. {hint}.")
        for v, j in places:
            if coded[v].get(j) == "category" and kind not in _OF_WORDS:
                raise InputError(f"Column {column!r} holds words, so its type is one of {some(_OF_WORDS)}.")
            types[v][j] = kind
    return types


def _entries(column_types: Any, names: list[str]) -> Iterator[tuple[list[int], Any, Any]]:
    """(the views to look in, column, type)."""
    if not isinstance(column_types, Mapping):
        raise InputError(f"column_types must be a dict from column name to type, not {column_types!r}.")
    for key, value in column_types.items():
        if not isinstance(value, Mapping):
            yield list(range(len(names))), key, value
        elif str(key) in names:
            yield from (([names.index(str(key))], column, kind) for column, kind in value.items())
        else:
            raise InputError(f"column_types names the view {key!r}, but the views are {some(names, 12)}.")


def _positions(views: Views, view: int, column: Any, by_position: bool) -> list[int]:
    named = [j for j, name in enumerate(views.columns[view] or []) if name == str(column)]
    if not named and by_position and isinstance(column, Integral) and 0 <= int(column) < views.widths[view]:
        return [int(column)]
    return named
