"""Cut one table into views: by `view_columns`, or by the type of each feature."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.matching import some
from viewmend.errors import InputError


def matching(pattern: str, names: Sequence[str]) -> list[int]:
    """The positions of a name, else of what it matches as a glob, else of the name in another case."""
    return (
        [j for j, name in enumerate(names) if name == pattern]
        or [j for j, name in enumerate(names) if fnmatchcase(name, pattern)]
        or [j for j, name in enumerate(names) if name.casefold() == pattern.casefold()]
    )


def by_feature_type(types: Any) -> dict[str, np.ndarray]:
    """The columns of each feature type, such as Gene Expression and Antibody Capture."""
    codes, names = pd.factorize(pd.Series(np.asarray(types, dtype=object)).fillna("").replace("", "untyped"))
    return {str(name): np.flatnonzero(codes == code) for code, name in enumerate(names)}


def cut_columns(
    view_columns: Any, names: Sequence[str] | None, width: int, what: str = "view_columns"
) -> dict[str, np.ndarray]:
    """The column positions of each view; `what` is how messages call the option.

    A view's columns are a slice, positions from 0, a mask, or text: a name, a pattern (v1_*), `first:last` by
    name, `3-5` counting from 1, or `2:5` as in Python. Several go in a list, or in one text with commas.
    """
    if not isinstance(view_columns, Mapping) or not view_columns:
        raise InputError(f"{what} must be a dict from each view's name to its columns.")
    columns = _Columns(list(names or ()), width)
    cut = {}
    for view, wanted in view_columns.items():
        where = f"{what}: view {str(view)!r}"
        cut[str(view)] = pd.unique(np.asarray(columns.find(wanted, where), dtype=np.intp))
        if not len(cut[str(view)]):
            raise InputError(f"{where} selects no column.")
    uses = np.bincount(np.concatenate(list(cut.values())))
    if uses.max() > 1:
        column = int(uses.argmax())
        raise InputError(f"{what} uses column {names[column] if names else column!r} more than once.")
    return cut


class _Columns:
    def __init__(self, names: list[str], width: int) -> None:
        self.names, self.width = names, width
        self.named: dict[str, list[int]] = {}
        for j, name in enumerate(names):
            self.named.setdefault(name, []).append(j)

    def find(self, wanted: Any, what: str) -> Any:
        if isinstance(wanted, str):
            return self._text(wanted, what)
        if not isinstance(wanted, slice):
            wanted = list(wanted) if isinstance(wanted, Iterable) else [wanted]
            if any(isinstance(item, slice | Iterable) for item in wanted):
                return [j for item in wanted for j in self.find(item, what)]
        elif isinstance(wanted.start, str) and isinstance(wanted.stop, str):
            return self._text(f"{wanted.start}:{wanted.stop}", what)
        try:
            return np.arange(self.width)[self._within(wanted, what)]
        except (IndexError, TypeError) as error:
            raise InputError(
                f"{what} must be a slice, positions or names of the {self.width:,} columns."
            ) from error

    def _within(self, wanted: Any, what: str) -> Any:
        if isinstance(wanted, slice) and isinstance(wanted.stop, int) and wanted.stop > self.width:
            raise InputError(f"{what} runs to column {wanted.stop:,}, but the table has {self.width:,}.")
        return wanted

    def _text(self, text: str, what: str) -> Any:
        if found := self.named.get(text) or matching(text, self.names) or self._span(text):
            return found
        if "," in text:
            return self.find([part.strip() for part in text.split(",")], what)
        listed = f" ({some(self.names, 8)})" if self.names else ""
        raise InputError(
            f"{what}: {text!r} picks nothing from the {self.width:,} feature columns{listed}. "
            "Give names, a pattern (v1_*) or a range (1-10)."
        )

    def _span(self, text: str) -> range:
        start, colon, stop = text.partition(":")
        span = range(0)
        if counted := re.fullmatch(r"(\d+)(?:-(\d+))?", text):
            span = range(int(counted[1]) - 1, int(counted[2] or counted[1]))
        elif re.fullmatch(r"\d*:\d*", text):
            span = range(int(start or 0), int(stop or self.width))
        elif colon and start in self.named and stop in self.named:
            span = range(self.named[start][0], self.named[stop][0] + 1)
        return span if span.start >= 0 and span.stop <= self.width else range(0)
