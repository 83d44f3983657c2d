"""Tell which fitted view each new table is, and which fitted column each of its columns is."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from viewmend.data.containers import Table
from viewmend.data.views import default_names
from viewmend.errors import InputError


def some(names: Sequence[str], shown: int = 4) -> str:
    """The first few names for a message, with a count of the rest."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(map(repr, names[:shown])) + rest


def match_columns(
    table: Table,
    columns: list[str] | None,
    width: int,
    what: str,
    owner: str,
    needed: np.ndarray | None = None,
) -> np.ndarray | None:
    """The position in `table` of each fitted column, or None if they are in place.

    Columns go by name where both sides have names. Fitted columns outside `needed` may be absent.
    """
    if columns is None or table.columns is None or table.columns == columns:
        if table.width != width:
            raise InputError(
                f"{what} has {table.width} features, but {owner} is expecting {width} features as input."
            )
        return None
    given, fitted = pd.Index(table.columns), pd.Index(columns)
    required = fitted if needed is None else fitted[needed]
    lacking, unknown = required[~required.isin(given)].tolist(), given[~given.isin(fitted)].tolist()
    faults = [f"lacks the column {some(lacking)}"] if lacking else []
    faults += [f"has the column {some(unknown)}, which the model was not fitted on"] if unknown else []
    if faults:
        raise InputError(f"{what} {', and '.join(faults)}.")
    for names in (given, fitted):
        if not names.is_unique:
            raise InputError(
                f"{what}: several columns are named {names[names.duplicated()][0]!r}, "
                "so all columns must come in the order they had at fit."
            )
    return given.get_indexer(fitted)


def match_views(
    tables: list[Table], names: list[str], widths: list[int], columns: list[list[str] | None], named: bool
) -> list[Table | None]:
    """For each fitted view, its table or None.

    A table goes by its name (unless `named` is false), or else by its column names. If no name is
    known, a word of the name may tell ("test_rna" for "train_rna"); and if every view is there, so
    may the width and, last, the position.
    """
    matched = {table.name: table for table in tables if named and table.name in names}
    strangers = [table for table in tables if matched.get(table.name) is not table]
    renamed, complete = named and not matched, len(tables) == len(names)
    words = _own_words(names) if strangers else []
    in_doubt = []
    for table in strangers:
        free = [v for v, name in enumerate(names) if name not in matched]
        by_columns = _by_columns(table, {v: columns[v] for v in free})
        options = by_columns or [
            v for v in free if renamed and widths[v] == table.width and not (table.columns and columns[v])
        ]
        by_word = [v for v in options if renamed and words[v] and words[v] <= _words(table.name)]
        if len(by_word) == 1:
            options = by_word
        if len(options) == 1 and (by_columns or by_word or complete):
            matched[names[options[0]]] = table
        elif renamed and complete and tables.index(table) in options:
            matched[names[tables.index(table)]] = table
            in_doubt.append(table.name)
        else:
            raise InputError(_no_match(table, names, widths, named))
    defaults = default_names(len(names))
    if in_doubt and defaults not in (names, [table.name for table in tables]):
        warnings.warn(
            f"Neither names nor columns tell which fitted view {some(in_doubt)} is, so the views were taken "
            f"in the order given, as {some(names)}.",
            stacklevel=5,
        )
    return [matched.get(name) for name in names]


def _by_columns(table: Table, fitted: dict[int, list[str] | None]) -> list[int]:
    """The views whose column names are most like the table's, if more than half are shared."""
    given = set(table.columns or ())
    likeness = {v: len(given & set(names)) / len(given | set(names)) for v, names in fitted.items() if names}
    return [v for v, share in likeness.items() if 0.5 < share == max(likeness.values())]


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower()))


def _own_words(names: list[str]) -> list[set[str]]:
    common = set.intersection(*map(_words, names))
    return [_words(name) - common for name in names]


def _no_match(table: Table, names: list[str], widths: list[int], named: bool) -> str:
    if not named:
        return (
            f"The model has {len(names)} views ({some(names)}) but one matrix was given. "
            "Pass a dict of views, or a list with None for each absent view."
        )
    known = ", ".join(f"{name!r} ({width:,} columns)" for name, width in zip(names, widths, strict=True))
    return f"View {table.name!r} ({table.width:,} columns) matches none of the model's views: {known}."
