"""Several tables about the same samples."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any, overload

import numpy as np
import pandas as pd

from viewmend.data.codings import Codings
from viewmend.data.convert import as_matrix
from viewmend.data.frames import as_frame, frame_matrix, left_out_note, recognise_frame, travelling
from viewmend.data.limits import check_column_count, check_view_count
from viewmend.data.matrix import CHUNK_BYTES, Rows, row_slices, take_rows
from viewmend.errors import InputError


def default_names(count: int) -> list[str]:
    """The names of views that were given none."""
    return [f"view{number}" for number in range(1, count + 1)]


class Views:
    """Matrices whose rows are the same samples in the same order.

    `views["rna"]` picks a view. Any other index picks samples and reads them into memory, which is
    how scikit-learn's cross-validation splits a `Views`.

    Attributes:
        matrices: one (n, d_v) array, CSR array or lazy matrix a view. A row of NaN is a missing view.
        names: one name a view; "view1", "view2", ... unless given.
        sample_ids: (n,) strings, or None.
        labels: (n,) known classes, or None. Fitting never reads them.
        columns: for each view, its column names or None.
        notes: each guess that a reader made, as a sentence.
        codings: for each view, what the numbers in its columns of words or dates stand for, by position.
            A DataFrame with such columns is coded here, and its names and keys are left out.
            A column of texts or images holds positions in its coding's levels, until an estimator encodes it.
        batch: each sample's batch as a pandas Categorical, or None. Estimators take it if given no other.
        encoded: inside an estimator, the views that hold an encoder's features, and so no cell of the user's.
    """

    def __init__(
        self,
        matrices: Iterable[Any] | Mapping[str, Any],
        names: Sequence[str] | None = None,
        sample_ids: Any = None,
        labels: Any = None,
        columns: Sequence[Sequence[str] | None] | None = None,
        notes: Iterable[str] = (),
        codings: Sequence[Codings] | None = None,
    ) -> None:
        if isinstance(matrices, Mapping):
            names, matrices = list(matrices) if names is None else names, matrices.values()
        given = list(matrices)
        if not given:
            raise InputError("There are no views.")
        check_view_count(len(given))
        self.names = default_names(len(given)) if names is None else [str(name) for name in names]
        _check_count(self.names, len(given), "names", "views")
        if len(set(self.names)) < len(given):
            raise InputError(f"Two views are named {Counter(self.names).most_common(1)[0][0]!r}.")
        self.sample_ids = None if sample_ids is None else _as_text(sample_ids)
        self.labels = None if labels is None else np.asarray(labels)
        self.columns: list[list[str] | None] = [
            None if given is None else list(map(str, given))
            for given in ([None] * len(self.names) if columns is None else columns)
        ]
        self.notes = list(notes)
        self.encoded: list[int] = []
        self.batch: pd.Categorical | None = None
        self.codings: list[Codings] = [{} for _ in given] if codings is None else list(map(dict, codings))
        _check_count(self.columns, len(given), "lists of column names", "views")
        _check_count(self.codings, len(given), "dicts of codings", "views")
        self.matrices: list[Any] = [self._numbers(v, table) for v, table in enumerate(given)]
        self._check_sizes()

    def _numbers(self, v: int, table: Any) -> Any:
        what = f"View {self.names[v]!r}"
        if (frame := as_frame(table)) is None:
            return as_matrix(table, what)
        table = frame
        if not (found := recognise_frame(table, what)):
            return as_matrix(table, what)
        names = self.columns[v] or list(map(str, table.columns))
        _check_count(names, table.shape[1], "column names", f"columns of view {self.names[v]!r}")
        keys = [j for j, coding in found.items() if coding.kind == "key"]
        kept = np.delete(np.arange(len(names)), keys).tolist()
        if keys:
            self.notes.append(left_out_note(what, [names[j] for j in keys]))
        if not kept:
            raise InputError(f"{self.notes[-1]} No column remains.")
        self.columns[v], self.codings[v] = [names[j] for j in kept], travelling(found, kept)
        own = {i: found[j] for i, j in enumerate(kept) if j in found}
        return as_matrix(frame_matrix(table.iloc[:, kept], what, own), what)

    def _check_sizes(self) -> None:
        _check_count(self.sample_ids, len(self), "sample IDs", "samples")
        _check_count(self.labels, len(self), "labels", "samples")
        for (name, matrix), columns in zip(self.items(), self.columns, strict=True):
            check_column_count(matrix.shape[1], f"View {name!r}")
            _check_count(columns, matrix.shape[1], "column names", f"columns of view {name!r}")
            if matrix.shape[0] != len(self):
                raise InputError(
                    f"View {name!r} has {matrix.shape[0]:,} rows but view {self.names[0]!r} has "
                    f"{len(self):,}. Without sample IDs, every view needs one row for each sample."
                )

    @property
    def widths(self) -> list[int]:
        """The number of columns of each view."""
        return [int(matrix.shape[1]) for matrix in self.matrices]

    @property
    def shape(self) -> tuple[int, int]:
        """(samples, columns of all views together)."""
        return len(self), sum(self.widths)

    def __len__(self) -> int:
        return int(self.matrices[0].shape[0])

    def items(self) -> list[tuple[str, Any]]:
        """(name, matrix) for each view."""
        return list(zip(self.names, self.matrices, strict=True))

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("Loop over views.items(), views.matrices or views.chunks(), not over a Views.")

    @overload
    def __getitem__(self, key: str) -> Any: ...

    @overload
    def __getitem__(self, key: int | Rows | Sequence[Any]) -> Views: ...

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self.names:
                raise KeyError(f"No view is named {key!r}; there are {', '.join(self.names)}.")
            return self.matrices[self.names.index(key)]
        rows = self._rows(key)
        picked = self.with_matrices([take_rows(matrix, rows) for matrix in self.matrices])
        picked.sample_ids = None if self.sample_ids is None else self.sample_ids[rows]
        picked.labels = None if self.labels is None else self.labels[rows]
        picked.batch = None if self.batch is None else self.batch[rows]
        return picked

    def _rows(self, key: Any) -> Rows:
        if isinstance(key, tuple) and key[1:] == (...,):  # how scikit-learn indexes rows
            key = key[0]
        if isinstance(key, slice) and key.step in (None, 1):
            start, stop, _ = key.indices(len(self))
            return slice(start, max(start, stop))
        return np.atleast_1d(np.arange(len(self))[key])

    def with_matrices(self, matrices: Iterable[Any]) -> Views:
        """The same names, IDs, labels, columns and codings around other matrices of the same shapes."""
        other = copy(self)
        other.matrices = list(matrices)
        return other

    def chunks(self, max_bytes: int = CHUNK_BYTES) -> Iterator[Views]:
        """Consecutive samples in memory, about `max_bytes` at a time."""
        return (self[rows] for rows in row_slices(self.matrices, max_bytes))

    def __repr__(self) -> str:
        widths = ", ".join(f"{name}: {matrix.shape[1]:,}" for name, matrix in self.items())
        return f"Views({len(self):,} samples; columns {widths})"


def _as_text(values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind == "U" or (array.dtype.kind == "O" and set(map(type, array)) <= {str}):
        return array
    return array.astype(str) if array.dtype.kind != "O" else np.array(list(map(str, array)), dtype=object)


def _check_count(values: Any, expected: int, what: str, of: str) -> None:
    if values is not None and len(values) != expected:
        raise InputError(f"There are {len(values):,} {what} for {expected:,} {of}.")
