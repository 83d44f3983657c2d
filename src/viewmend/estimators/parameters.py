"""Check the parameters that all estimators share."""

import secrets
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.codings import ITEMS
from viewmend.data.limits import MAX_CLUSTERS, check_cluster_count
from viewmend.data.matching import some
from viewmend.data.views import Views
from viewmend.errors import InputError
from viewmend.prepare.kinds import KINDS

COLUMN_TYPES = (
    "measurement",
    "amount",
    "count",
    "binary",
    "ordinal",
    "category",
    "date",
    "text",
    "image",
    "key",
)


def _is_whole(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def check_n_clusters(value: Any) -> int | list[int] | None:
    """A number, the increasing numbers to choose from, or None for "auto"."""
    if isinstance(value, str) and value == "auto":
        return None
    if isinstance(value, tuple) and len(value) == 2:
        raise InputError(f"n_clusters={value} could be two choices or two bounds. Pass a list or a range.")
    several = isinstance(value, range | list | tuple) or np.ndim(value) == 1
    choices = list(value[: MAX_CLUSTERS + 1]) if several else [value]
    if not choices or not all(_is_whole(k, 1) for k in choices):
        raise InputError(f'n_clusters must be "auto", a positive integer or a range of them, not {value!r}.')
    check_cluster_count(max(choices))
    return sorted({int(k) for k in choices}) if several else int(value)


def clusters_within(n_clusters: int | list[int] | None, n_samples: int) -> int | list[int] | None:
    """Drop the choices that there are too few samples for."""
    if n_samples < 2:
        raise InputError(f"Clustering needs at least 2 samples that have a view, but n_samples={n_samples}.")
    if n_clusters is not None and np.min(n_clusters) > n_samples:
        raise InputError(f"n_clusters={np.min(n_clusters)} is more than the {n_samples:,} samples to fit on.")
    return [k for k in n_clusters if k <= n_samples] if isinstance(n_clusters, list) else n_clusters


def check_max_samples(value: Any) -> int:
    """The size of the sample to fit on."""
    if not _is_whole(value, 2):
        raise InputError(f"max_samples must be an integer of 2 or more, not {value!r}.")
    return int(value)


def check_threshold(value: Any) -> float:
    """The clean probability under which a row is bad."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"threshold must lie between 0 and 1, not {value!r}.")
    return float(value)


def draw_seed(random_state: Any) -> int:
    """The seed of one fit. None gives a fresh one, and leaves NumPy's global generator alone."""
    if random_state is None:
        return secrets.randbits(31)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little") >> 1
    if not _is_whole(random_state, 0) or random_state >= 2**32:
        raise InputError(
            f"random_state must be None, a NumPy generator or an integer in [0, 2**32), not {random_state!r}."
        )
    # Not the number itself: data that was shuffled or corrupted with it would line up with the fit's draws.
    return int(np.random.SeedSequence(int(random_state), spawn_key=[2**20]).generate_state(1)[0]) >> 1


def per_view(value: Any, names: list[str], what: str) -> list[Any]:
    """One entry a view, None where not given, from a list or from a dict keyed by name or position."""
    if value is None:
        return [None] * len(names)
    if not isinstance(value, Mapping | pd.Series):
        if np.ndim(value) != 1 or len(value) != len(names):
            raise InputError(
                f"{what} must be a dict, or a list with one entry for each of {len(names)} views."
            )
        return list(value)
    entries = dict.fromkeys(names)
    for key, entry in value.items():
        name = names[key] if _is_whole(key, 0) and key < len(names) else key
        if name not in entries:
            raise InputError(f"{what} names the view {key!r}, but the views are {some(names, 12)}.")
        entries[name] = entry
    return list(entries.values())


def check_view_kinds(value: Any, names: list[str], known: list[str | None] | None = None) -> list[str | None]:
    """Each view's kind: the one given, else the one `known`, else None where it is to be recognised."""
    kinds = per_view(value, names, "view_kinds")
    kinds = [own if kind is None else kind for kind, own in zip(kinds, known or kinds, strict=True)]
    for name, kind in zip(names, kinds, strict=True):
        if kind is not None and kind not in list(KINDS):
            raise InputError(f"View {name!r} cannot be of kind {kind!r}. The kinds are {', '.join(KINDS)}.")
    return kinds


def check_column_types(value: Any, views: Views) -> list[dict[int, str]]:
    """For each view, the declared type of its columns by position: its codings, overridden by `value`.

    `value` maps a column's name to its type, or a view's name to one type or to a dict by column name or
    position. The types "text", "image" and "key" took effect when the views were arranged.
    """
    types = [{j: coding.kind for j, coding in codings.items()} for codings in views.codings]
    if value is not None and not isinstance(value, Mapping):
        raise InputError(f"column_types must be a dict such as {{'zip': 'category'}}, not {value!r}.")
    for key, entry in (value or {}).items():
        if isinstance(entry, Mapping):
            within = [v for v, own in enumerate(per_view({key: 1}, views.names, "column_types")) if own]
            for column, kind in entry.items():
                _declare(types, views, within, column, kind)
        elif key in views.names and not any(key in (columns or ()) for columns in views.columns):
            v = views.names.index(key)
            for j in range(views.widths[v]):
                _declare(types, views, [v], j, entry)
        else:
            _declare(types, views, range(len(types)), key, entry)
    return types


def _declare(
    types: list[dict[int, str]], views: Views, within: Iterable[int], column: Any, kind: Any
) -> None:
    if not isinstance(kind, str) or kind not in COLUMN_TYPES:
        raise InputError(
            f"Column {column!r} cannot be of type {kind!r}. The types are {', '.join(COLUMN_TYPES)}."
        )
    found: list[tuple[int, int]] = []
    for v in within:
        if _is_whole(column, 0):
            found += [(v, int(column))] if column < views.widths[v] else []
        else:
            found += [(v, j) for j, name in enumerate(views.columns[v] or ()) if name == column]
    if kind in (*ITEMS, "key"):
        return
    if not found:
        raise InputError(f"column_types names the column {column!r}, which is not among the views' columns.")
    for v, j in found:
        if (
            j in views.codings[v]
            and views.codings[v][j].has_levels
            and kind not in ("category", "binary", "ordinal")
        ):
            raise InputError(f"Column {column!r} holds words, so it cannot be of type {kind!r}.")
        types[v][j] = kind


def check_switches(switches: Mapping[str, object]) -> None:
    """Refuse a switch that is not a bool, such as the text "False"."""
    for name, value in switches.items():
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {value!r}.")
