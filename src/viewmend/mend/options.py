"""What a user lets `mend` touch."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from viewmend.errors import InputError

FIXES = ("gaps", "cells", "rows", "mixups")


class Options(NamedTuple):
    """The clean probability under which a row or cell is bad, some of `FIXES`, and the views to keep."""

    threshold: float
    fix: list[str]
    keep: list[int]


def check_options(threshold: float, fix: Any, keep: Any, names: list[str]) -> Options:
    """`fix` and `keep` are each one entry or several; a view goes by name or position."""
    fix, keep = (
        _listed(fix),
        [view if isinstance(view, str) else _name(view, names) for view in _listed(keep)],
    )
    for what, given, known in (("fix", fix, FIXES), ("keep", keep, names)):
        for entry in given:
            if entry not in known:
                raise InputError(f"{what} names {entry!r}, but the choices are {', '.join(known)}.")
    return Options(threshold, fix, [names.index(view) for view in keep])


def _listed(value: Any) -> list[Any]:
    if value is None:
        raise InputError("fix and keep take lists of names, not None. An empty list names nothing.")
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _name(position: Any, names: list[str]) -> Any:
    return position if isinstance(position, bool) else dict(enumerate(names)).get(position, position)
