"""Decide, at fit, which views a table gives: its features, and one for each column of texts or images."""

import os
import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from viewmend.data.codings import ITEMS, Codings
from viewmend.data.frames import left_out_note
from viewmend.data.views import default_names
from viewmend.errors import InputError


def check_encoders(encoders: Any) -> dict[str, str]:
    """The `encoders` parameter as text."""
    if encoders is None:
        return {}
    if not isinstance(encoders, Mapping) or not all(
        isinstance(m, str | os.PathLike) and m for m in encoders.values()
    ):
        raise InputError(
            f"encoders must be a dict from a view's name to a model's name or folder, not {encoders!r}."
        )
    return {str(view): os.fspath(model) for view, model in encoders.items()}


def declared_for(
    source: str, columns: list[str], column_types: Any, encoders: Collection[str]
) -> dict[str, str]:
    """The types that the user gave a source's columns, by name. A column that has an encoder is text."""
    given = column_types if isinstance(column_types, Mapping) else {}
    own = given.get(source)
    types = dict.fromkeys([*encoders, *(columns if source in encoders and len(columns) == 1 else ())], "text")
    if isinstance(own, str) and source not in columns:
        types |= dict.fromkeys(columns, own)
    for column, kind in {**given, **(own if isinstance(own, Mapping) else {})}.items():
        by_position = isinstance(column, int) and 0 <= column < len(columns) and str(column) not in columns
        if isinstance(kind, str):
            types[columns[column] if by_position else str(column)] = kind
    return types


def pick_views(
    source: str, columns: list[str], codings: Codings, taken: Collection[str]
) -> dict[str, np.ndarray | None]:
    """The views that a source gives, each with its columns there (None for all). Names and keys go to none.

    A column of texts or images is named after itself, or after a named source that gives no other view.
    `taken` are the names that it must avoid.
    """
    keys = [j for j, coding in codings.items() if coding.kind == "key"]
    items = [j for j, coding in codings.items() if coding.kind in ITEMS]
    if not keys and not items:
        return {source: None}
    if keys:
        note = left_out_note(f"View {source!r}", [columns[j] for j in keys])
        if len(keys) == len(columns):
            raise InputError(f"{note} No column remains.")
        warnings.warn(note, stacklevel=6)
    rest = np.delete(np.arange(len(columns)), keys + items)
    views: dict[str, np.ndarray | None] = {source: rest} if len(rest) else {}
    if not views and len(items) == 1 and source not in default_names(len(taken)):
        return {source: np.array(items)}
    for j in items:
        clashes = columns[j] in views or (columns[j] in taken and columns[j] != source)
        views[f"{source}_{columns[j]}" if clashes else columns[j]] = np.array([j])
    if len(views) < len(items) + bool(len(rest)):
        raise InputError(f"View {source!r} has several columns of text under one name. Rename them.")
    return views
