"""One named array of a file, and what its shape and values say about it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from viewmend.io.contents import as_ids, natural_key
from viewmend.io.lazy import FileMatrix
from viewmend.io.vocabulary import LABEL_VARIABLE

_MOST_CLASSES = 300


@dataclass(eq=False)
class Variable:
    """An array, sparse matrix or lazy matrix. `cell` names the MATLAB cell that holds it, if any."""

    name: str
    value: Any
    cell: str = ""
    siblings: list[Variable] = field(default_factory=list, repr=False)

    def __str__(self) -> str:
        return f"{self.name} ({'x'.join(map(str, self.shape))})"

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(int, self.value.shape))

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def word(self) -> str:
        """The last part of the name, without cell numbers."""
        return re.split(r"[./]", re.sub(r"\{\d+\}", "", self.name))[-1]

    @property
    def numbered_name(self) -> str:
        """view2 for a cell's second member."""
        return f"view{self.siblings.index(self) + 1}" if self.cell else self.name

    @property
    def aliases(self) -> list[str]:
        """Its full name, then each cell, struct or group around it, and its last part."""
        around = [self.name[: mark.start()] for mark in re.finditer(r"[./{]", self.name)]
        return list(dict.fromkeys([self.name, *around, self.word]))

    @property
    def is_numeric(self) -> bool:
        return self.value.dtype.kind in "biuf"

    @property
    def is_text(self) -> bool:
        return self.value.dtype.kind in "OSTU" and len(self.shape) == 1

    @property
    def is_matrix(self) -> bool:
        return self.is_numeric and len(self.shape) > 1

    @property
    def is_classes(self) -> bool:
        """Whether this is a vector of a few repeated words or whole numbers, or their one-hot form."""
        if self.is_matrix:
            return not self.cell and self._is_narrow() and self._is_binary() and self._has_classes()
        return self._is_coded() and 2 <= len(set(self.value.tolist())) <= self.size / 2

    @cached_property
    def is_named_target(self) -> bool:
        """Whether both name and values say labels. A matrix of measurements called Y is still a view."""
        if not LABEL_VARIABLE.fullmatch(self.word):
            return False
        if self.is_matrix:
            return self._is_narrow() and (self._has_classes() or (not self.cell and self._is_binary()))
        return self._is_coded() and len(set(self.value.tolist())) < self.size

    def _is_coded(self) -> bool:
        return self.is_text or (self.is_numeric and _is_whole(self.value))

    def _is_narrow(self) -> bool:
        return (
            len(self.shape) == 2
            and 1 < min(self.shape) <= _MOST_CLASSES
            and not isinstance(self.value, FileMatrix)
        )

    def _has_classes(self) -> bool:
        return self.classes(max(self.shape)) is not None

    def _is_binary(self) -> bool:
        values = self.value.data if sparse.issparse(self.value) else self.value
        return bool(np.isin(values, (-1, 0, 1)).all())

    def is_mask(self, count: int, views: int) -> bool:
        """Whether this could say which of `views` views each sample has."""
        return self.is_matrix and self._is_narrow() and {*self.shape} == {count, views} and self._is_binary()

    def by_sample(self, count: int) -> np.ndarray:
        """A small variable as a dense array with `count` rows."""
        values = self.value.toarray() if sparse.issparse(self.value) else self.value[:]
        return values if len(values) == count else values.T

    def classes(self, count: int) -> np.ndarray | None:
        """One class a sample, from a vector, one copy of it a view, or one-hot rows; else None."""
        if count not in self.shape or len(self.shape) > 2:
            return None
        values = self.by_sample(count)
        if values.ndim == 1:
            return as_ids(values) if self.is_text else values
        if (values == values[:, :1]).all() and _is_whole(values):
            return values[:, 0]
        hot = values == 1
        return hot.argmax(axis=1) if self._is_binary() and (hot.sum(axis=1) == 1).all() else None

    def as_matrix(self, axis: int) -> Any:
        """One row for each position along `axis`; further dimensions, as of images, are flattened."""
        if isinstance(self.value, FileMatrix):
            return self.value.along(axis)
        if sparse.issparse(self.value):
            return sparse.csr_array(self.value.T if axis else self.value)
        values = np.moveaxis(self.value, axis, 0).reshape(self.shape[axis], -1)
        return values.astype(values.dtype.newbyteorder("="), copy=False)


@dataclass(eq=False)
class NamedArrays:
    """The variables of one file."""

    variables: list[Variable]
    path: Path = field(default_factory=Path)


def _is_whole(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" or bool(np.all((values == np.round(values)) | np.isnan(values)))


def in_name_order(tree: Any) -> Any:
    """Nested dicts with sorted keys, for formats that keep no order of their own."""
    if isinstance(tree, Mapping):
        return {key: in_name_order(tree[key]) for key in sorted(tree, key=natural_key)}
    return [in_name_order(item) for item in tree] if isinstance(tree, list) else tree


def flatten(tree: Mapping[str, Any], prefix: str = "") -> list[Variable]:
    """Every array in nested dicts (structs) and lists (cells). Single values and empty arrays are skipped."""
    return [v for key, value in tree.items() if not key.startswith("__") for v in _walk(prefix + key, value)]


def _walk(name: str, value: Any) -> Iterator[Variable]:
    if isinstance(value, Mapping):
        yield from flatten(value, name + ".")
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype.kind == "O"):
        items = list(value.flat) if isinstance(value, np.ndarray) else value
        if all(isinstance(item, str | bytes) for item in items):
            yield from _walk(name, np.array(as_ids(items).tolist(), dtype=str))
        elif all(isinstance(item, int | float | np.number) for item in items):
            yield from _walk(name, np.array(items))
        else:
            found = [v for i, item in enumerate(items, 1) for v in _walk(f"{name}{{{i}}}", item)]
            members = [v for v in found if not v.cell]
            for v in members:
                v.cell, v.siblings = name, members
            yield from found
    elif getattr(value, "shape", ()) and prod(value.shape) > 1 and not value.dtype.names:
        column = isinstance(value, np.ndarray) and value.ndim == 2 and value.shape[1] == 1
        yield Variable(name, value[:, 0] if column and _is_whole(value) else value)
