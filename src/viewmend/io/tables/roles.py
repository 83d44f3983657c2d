"""Decide which columns of a table are IDs, labels or features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from viewmend.data.codings import MISSING
from viewmend.data.cutting import matching
from viewmend.data.recognition import recognise
from viewmend.errors import InputError
from viewmend.io.contents import Contents, as_ids
from viewmend.io.options import NONE, Options, hint, listing
from viewmend.io.tables.parsed import ParsedTable, column_names
from viewmend.io.vocabulary import (
    ABOUT_FEATURES,
    ID_NAME,
    LABEL_COLUMN,
    NUMBER,
    NUMBERED_NAME,
    ROW_INDEX_NAME,
    TIME_NAME,
    WEAK_ID_NAME,
)

_PROBED_ROWS = 1000
_PADDED = re.compile(r"0\d+")
_RESERVED = re.compile(f"{ID_NAME.pattern}|{ROW_INDEX_NAME.pattern}|{LABEL_COLUMN.pattern}", re.IGNORECASE)


@dataclass
class Roles:
    """Column positions by role. `counted` says that the IDs are only a saved row index."""

    features: list[int]
    ids: int | None
    labels: int | None
    counted: bool


def reserved_columns(names: list[str] | None, width: int, options: Options, first: bool = True) -> list[int]:
    """The columns that may turn out to be IDs or labels; `first` includes the first whatever its name."""
    known = column_names(names, width)
    asked = [j for name in (options.id_column, options.labels) if name for j in matching(name, known)]
    named = [j for j, name in enumerate(known) if _RESERVED.fullmatch(name)]
    return sorted({*asked, *named, *([0] if first or WEAK_ID_NAME.fullmatch(known[0]) else [])})


def assign_roles(
    table: ParsedTable,
    tables: list[ParsedTable],
    known: list[Sequence[str]],
    options: Options,
    contents: Contents,
) -> Roles:
    """The roles if the rows are samples. `known` lists the IDs in the files that hold no `tables`."""
    frame, names, source = table.frame, table.names, table.source
    others = [other for other in tables if other is not table]
    contents.offered += names[:20]
    taken = set(contents.pick("drop", options.drop, names))
    taken |= {j for j, name in enumerate(names) if not name and _is_empty(frame, j)}

    def asked(option: str, name: str | None) -> int | None:
        found = contents.pick(option, [] if name in (None, NONE) else [str(name)], names)
        if len(found) > 1:
            raise InputError(f"{source}: {hint(option)} matches {listing([names[j] for j in found])}.")
        taken.update(found)
        return found[0] if found else None

    labels, ids = asked("labels", options.labels), asked("id_column", options.id_column)
    if (
        ids is None
        and table.has_index
        and not ROW_INDEX_NAME.fullmatch(names[0])
        and options.id_column != NONE
    ):
        ids = 0
        taken.add(0)
    free = [j for j in frame.columns if j not in taken and not _is_declared(names[j], options)]
    if options.labels is None:
        labels = next((j for j in free if LABEL_COLUMN.fullmatch(names[j]) and holds_classes(frame[j])), None)
        if labels is not None:
            taken.add(labels)
            contents.note(
                source, f"took {names[labels]!r} as labels; {hint('labels', NONE)} keeps it as a feature."
            )
    counted = False
    if options.id_column != NONE:
        free = [j for j in free if j not in taken]
        ranked = _id_candidates(frame, names, free, taken, guess=ids is None)
        taken.update(j for j, _ in ranked)
        if ids is None and ranked and _can_identify(frame[ranked[0][0]], names[ranked[0][0]]):
            ids, counted = ranked.pop(0)
            which = repr(names[ids]) if names[ids] else "the unnamed first column"
            contents.note(source, f"took {which} as IDs; override with {hint('id_column')}.")
        elif ids is None and free[:1] == [0] and 0 not in taken and _may_be_ids(frame[0], len(names)):
            heads = [other.names[0] for other in others]
            if table.header and names[0] in heads and not NUMBERED_NAME.fullmatch(names[0]):
                ids = 0
                taken.add(0)
                contents.note(source, f"took {names[0]!r} as IDs; override with {hint('id_column')}.")
            else:
                contents.note(
                    source, f"read its first column as a feature; {hint('id_column')} makes it the IDs."
                )
        free = [j for j in free if j not in taken]
        if (ids is None or counted) and (key := _shared_key(table, free, others, known)) is not None:
            ids, counted = key, False
            taken.add(key)
            contents.note(source, f"took {names[key]!r} as IDs, as another file has these too.")
        if ranked:
            left = listing([repr(names[j]) for j, _ in ranked])
            contents.note(
                source,
                f"left out {left} as an index, ID or time; {hint('id_column', NONE)} keeps every column.",
            )
    return Roles([j for j in range(len(names)) if j not in taken], ids, labels, counted)


def _shared_key(
    table: ParsedTable, free: list[int], others: list[ParsedTable], known: list[Sequence[str]]
) -> int | None:
    """A column of names that another file holds too. To match by order in spite of it would mix samples."""
    numeric = set(table.numeric_columns) if others or any(known) else set(free)
    for j in (j for j in free if j not in numeric):
        if not table.frame[j].is_unique or recognise(table.frame[j].iloc[:_PROBED_ROWS]).kind != "key":
            continue
        words = (other.ids(k) for other in others for k in set(other.frame) - set(other.numeric_columns))
        names = set(table.ids(j))
        if any(2 * len(names & ids) > min(len(names), len(ids)) for ids in map(set, chain(known, words))):
            return j
    return None


def _is_empty(frame: pd.DataFrame, j: int) -> bool:
    return j in frame and not any(as_ids(frame[j].dropna().unique()))


def _is_declared(name: str, options: Options) -> bool:
    """Whether the user, or an earlier fit, gave this column the type of a feature."""
    declared = options.column_types.get(name, "key")
    return getattr(declared, "kind", declared) != "key"


def _may_be_ids(column: pd.Series, width: int) -> bool:
    """Different whole numbers in the first column are IDs only if another table has that column too."""
    return width > 1 and _is_whole_and_distinct(_probe(column)) and column.dropna().is_unique


def _id_candidates(
    frame: pd.DataFrame, names: list[str], free: list[int], taken: set[int], guess: bool
) -> list[tuple[int, bool]]:
    """(position, whether it only counts rows) of each column that is no feature, the best IDs first."""
    ranks = {}
    leading = True
    for j in free:
        name = names[j]
        leading = leading and all(i in taken or i in ranks for i in range(j))
        unnamed = ROW_INDEX_NAME.fullmatch(name) and (leading or name)
        if not (leading or unnamed or ID_NAME.fullmatch(name)):
            continue
        values = _probe(frame[j])
        named = ID_NAME.fullmatch(name) and (
            leading or TIME_NAME.fullmatch(name) or not _is_measured(values, name)
        )
        counts = not named and is_counter(values)
        if (
            named
            or unnamed
            or (counts and len(values) >= 10)
            or (guess and leading and _reads_as_ids(values, name, len(names)))
        ):
            index = counts or (bool(unnamed) and all(map(str.isdecimal, values)))
            ranks[j] = (index, bool(TIME_NAME.fullmatch(name)), len(set(values)) < len(values), j, counts)
        leading = j in ranks and ranks[j][0]  # the real IDs may follow a saved index
    return [(j, ranks[j][-1]) for j in sorted(ranks, key=ranks.__getitem__)]


def _can_identify(column: pd.Series, name: str) -> bool:
    """Repeats rule out a time, and the index of tables that were stacked. In real IDs they are an error."""
    stacked = ROW_INDEX_NAME.fullmatch(name) and _probe(column)[:2] == ["0", "1"]
    if not (stacked or TIME_NAME.fullmatch(name)):
        return True
    values = as_ids(column)
    return pd.Index(values[values != ""]).is_unique


def _probe(column: pd.Series) -> list[str]:
    return [value for value in as_ids(column.iloc[:_PROBED_ROWS]) if value not in MISSING]


def is_counter(values: list[str]) -> bool:
    """Whether the values run 0, 1, 2 or 1, 2, 3."""
    return bool(values) and any(values == [str(i + first) for i in range(len(values))] for first in (0, 1))


def _is_whole_and_distinct(values: list[str]) -> bool:
    return len(set(values)) == len(values) > 1 and all(map(str.isdecimal, values))


def _is_measured(values: list[str], name: str) -> bool:
    """Whether a column that is named like IDs holds fractions, or the counts of the gene IDS."""
    repeats = name == "IDS" and len(set(values)) < len(values)
    return all(map(NUMBER.fullmatch, values)) and (repeats or any("." in value for value in values))


def _reads_as_ids(values: list[str], name: str, width: int) -> bool:
    if 2 * len(set(values)) <= len(values) or LABEL_COLUMN.fullmatch(name):
        return False
    if 2 * sum(bool(NUMBER.fullmatch(value)) for value in values) < len(values):
        sentences = recognise(pd.Series(values, dtype=object), name, alone=width == 1).kind == "text"
        return not sentences or (width > 1 and bool(ABOUT_FEATURES.fullmatch(name)))
    if any(map(_PADDED.fullmatch, values)):
        return True
    if not WEAK_ID_NAME.fullmatch(name) or len(set(values)) < len(values):
        return False
    return (
        _is_whole_and_distinct(values)
        or pd.to_numeric(pd.Series(values), errors="coerce").is_monotonic_increasing
    )


def holds_classes(column: pd.Series) -> bool:
    """Whether a column holds classes, as whole numbers or repeated words, which would pass for a feature."""
    values = pd.Series(_probe(column), dtype=object)
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float)
    return len(values) > 0 and (
        bool(np.all(numbers == np.round(numbers))) or recognise(values).kind == "category"
    )
