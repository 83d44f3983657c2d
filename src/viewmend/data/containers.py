"""Open whatever container a user passes into its tables, and match their rows."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from viewmend.data.blocks import dask_array
from viewmend.data.codings import ITEMS, Coding, Codings, StrayValueError, recode
from viewmend.data.convert import Backed, as_matrix, is_a
from viewmend.data.frames import Declared, as_frame, frame_matrix, recognise_frame, travelling
from viewmend.data.ids import match_ids
from viewmend.data.images import list_images
from viewmend.data.limits import check_view_count
from viewmend.data.matrix import CHUNK_ROWS, ColumnSubset, LazyMatrix, Matrix, Rows, in_memory, to_dense
from viewmend.data.recognition import KEY, is_key_name
from viewmend.data.views import Views, default_names
from viewmend.errors import InputError


@dataclass(frozen=True, eq=False)
class Table:
    """One table of the user's container.

    Attributes:
        name: its key or, failing that, the default name of its position.
        value: the user's own object.
        numbers: a DataFrame, a `Matrix` or a `LazyMatrix`.
        index: its sample IDs, if it has any.
        columns: its column names, if it has any.
        codings: for a view of a `Views`, its codings.
    """

    name: str
    value: Any
    numbers: Any
    index: pd.Index | None = None
    columns: list[str] | None = None
    codings: Codings | None = None

    @property
    def width(self) -> int:
        return int(self.numbers.shape[1])

    def labels(self, columns: np.ndarray | None) -> list[str]:
        """What options and messages call these columns (None for all): names, or else positions."""
        names = self.columns or (
            self.numbers.columns if isinstance(self.numbers, pd.DataFrame) else range(self.width)
        )
        return [str(names[j]) for j in (range(self.width) if columns is None else columns)]

    def recognise(self, columns: np.ndarray | None, declared: Declared) -> Codings:
        """The codings of these columns (None for all), by position among them."""
        if isinstance(self.numbers, pd.DataFrame):
            frame = self.numbers if columns is None else self.numbers.iloc[:, _as_slice(columns)]
            return recognise_frame(frame, f"View {self.name!r}", declared)
        codings = travelling(self.codings or {}, columns)
        for j, name in enumerate(self.labels(columns) if declared else ()):
            if declared.get(name) == "key":
                codings[j] = KEY
            elif declared.get(name) in ITEMS and j in codings and codings[j].kind == "category":
                codings[j] = Coding(str(declared[name]), codings[j].levels)
        return codings

    def matrix(self, columns: np.ndarray | None, codings: Codings) -> Matrix | LazyMatrix:
        """These columns (None for all) under these codings. A large table is never copied."""
        what = f"View {self.name!r}"
        if isinstance(self.numbers, pd.DataFrame):
            rows = _FrameRows(
                self.numbers, slice(None) if columns is None else _as_slice(columns), what, codings
            )
            return rows if len(self.numbers) > CHUNK_ROWS else rows[:]
        matrix, own = self._pick(columns), travelling(self.codings or {}, columns)
        # Columns without names or codings can only be taken to hold the fit's codes.
        if own == travelling(codings) or (not own and (self.codings is None or self.columns is None)):
            return matrix
        recoded = _Recoded(matrix, own, codings, what)
        return recoded[:] if in_memory(matrix) else recoded

    def _pick(self, columns: np.ndarray | None) -> Matrix | LazyMatrix:
        numbers = self.numbers
        if columns is None:
            return numbers
        picked = _as_slice(columns)
        if isinstance(numbers, np.ndarray) and isinstance(picked, slice):
            return numbers[:, picked]
        if (array := dask_array(numbers)) is not None:
            return Backed(array[:, picked])
        return ColumnSubset(numbers, columns)


class _FrameRows:
    """A lazy matrix over a DataFrame, whose columns need not lie together in memory."""

    def __init__(self, frame: pd.DataFrame, columns: Rows, what: str, codings: Codings) -> None:
        self.frame, self.columns, self.what, self.codings = frame, columns, what, codings
        first = self[0:1]
        self.shape, self.dtype = (len(frame), first.shape[1]), first.dtype

    def __getitem__(self, rows: Rows) -> Any:
        block = self.frame.iloc[rows].iloc[:, self.columns]
        return as_matrix(frame_matrix(block, self.what, self.codings), self.what)


class _Recoded:
    """A lazy matrix of another's values under other codings."""

    dtype = np.dtype(np.float64)

    def __init__(self, source: Matrix | LazyMatrix, given: Codings, wanted: Codings, what: str) -> None:
        self.source, self.given, self.wanted, self.what = source, given, wanted, what
        self.shape = source.shape

    def __getitem__(self, rows: Rows) -> Matrix:
        block = to_dense(self.source[rows]).astype(self.dtype)
        for j in {*self.given, *self.wanted}:
            try:
                block[:, j] = recode(block[:, j], self.given.get(j), self.wanted.get(j))
            except StrayValueError as stray:
                raise InputError(f"{self.what}: column {j + 1} {stray}, as it was at fit.") from None
        return block


def _as_slice(positions: np.ndarray) -> Rows:
    return slice(positions[0], positions[-1] + 1) if (np.diff(positions) == 1).all() else positions


def is_view_list(X: object) -> bool:
    """Whether X is a list of views. A list of 1-D rows is one matrix."""
    if not isinstance(X, list | tuple):
        return False
    first = next((item for item in X if item is not None), None)
    if _is_text_column(first) or any(len(getattr(item, "shape", ())) > 1 for item in X[:2]):
        return True
    if isinstance(first, list | tuple):
        return len(first) > 0 and np.ndim(first[0]) > 0
    return first is None or isinstance(first, str | os.PathLike) or len(getattr(first, "shape", ())) > 1


def _is_text_column(value: Any, or_empty: bool = False) -> bool:
    """Whether this is a Series, list or 1-D array of texts or paths, and gaps; `or_empty`, of gaps only."""
    if isinstance(value, pd.Series | np.ndarray):
        if value.ndim != 1 or (value.dtype.kind not in "OUT" and not pd.isna(value).all()):
            return False
    elif not isinstance(value, list | tuple):
        return False
    held = (isinstance(item, str | os.PathLike) for item in value if not is_scalar(item) or not pd.isna(item))
    return next(held, or_empty and len(value) > 0) and all(held)


def is_one_table(X: object) -> bool:
    """Whether X is a table itself and not a container of tables."""
    return not (isinstance(X, Views | Mapping) or is_a(X, "mudata", "MuData") or is_view_list(X))


def open_tables(X: Any) -> list[Table | None]:
    """The container's tables in order, with None for each view that it marks as absent."""
    if isinstance(X, Views):
        return [
            Table(name, matrix, matrix, None, columns, codings)
            for (name, matrix), columns, codings in zip(X.items(), X.columns, X.codings, strict=True)
        ]
    if is_a(X, "mudata", "MuData"):
        X = X.mod
    if isinstance(X, Mapping):
        names, values = [str(key) for key in X], list(X.values())
    else:
        values = list(X) if is_view_list(X) else [X]
        names = default_names(len(values))
    check_view_count(len(values))
    if all(value is None for value in values):
        raise InputError("There are no views.")
    return [None if value is None else _open(name, value) for name, value in zip(names, values, strict=True)]


def _open(name: str, value: Any) -> Table:
    what = f"View {name!r}"
    if isinstance(value, str | os.PathLike):
        if not os.path.isdir(value) or not len(images := list_images(Path(value))):  # noqa: PTH112
            raise InputError(
                f"{os.fspath(value)[:200]!r} is neither a table nor a folder of images. Read files with "
                "viewmend.read first, and pass texts as a Series or as one list among the views."
            )
        value = images
    if _is_text_column(value, or_empty=True):
        column = value if isinstance(value, pd.Series) else pd.Series(value, dtype=object)
        frame = column.to_frame(name if column.name is None else column.name)
        return Table(name, value, frame, column.index if column is value else None)
    if is_a(value, "dask.dataframe", "DataFrame"):
        raise InputError(f"{what} is a Dask DataFrame. Pass its .to_dask_array(lengths=True) instead.")
    if (frame := as_frame(value)) is not None:
        index = frame.index if frame is value or not _is_default(frame.index) else None
        return Table(name, value, frame, index, list(map(str, frame.columns.tolist())))
    if is_a(value, "anndata", "AnnData"):
        if value.X is None:
            raise InputError(f"{what} has no .X. Pass the layer or .obsm entry to cluster on instead.")
        return Table(name, value, as_matrix(value.X, what), value.obs_names, value.var_names.tolist())
    return Table(name, value, as_matrix(value, what))


def match_rows(X: Any, tables: list[Table]) -> tuple[Any, list[np.ndarray | None]]:
    """The samples' IDs, and for each table the row of each sample (-1 if none; None if all are in place).

    Samples come in order of first appearance; a MuData's come in the order of its `obs_names`.
    """
    if isinstance(X, Views):
        return X.sample_ids, [None] * len(tables)
    indexes = {table.name: table.index for table in tables if table.index is not None}
    order = ([X.obs_names] if is_a(X, "mudata", "MuData") else []) + list(indexes.values())
    if all(map(_is_default, order)):
        _check_key_columns(tables)
    if all(index.equals(order[0]) for index in order[1:]):
        return (order[0] if order else None), [None] * len(tables)
    if all(_is_default(index) for index in order):
        return None, [None] * len(tables)  # Unequal row counts with no IDs, which `Views` refuses.
    if len(indexes) < len(tables):
        bare = next(table.name for table in tables if table.index is None)
        raise InputError(
            f"View {bare!r} has no sample IDs, and the other views' IDs differ or come in different orders. "
            "Pass it as a DataFrame with an index."
        )
    sources = {f"View {name!r}": index for name, index in indexes.items()}
    samples, positions, notes = match_ids(
        {"The MuData": order[0]} | sources if len(order) > len(tables) else sources
    )
    for note in notes:
        warnings.warn(note, stacklevel=6)
    return samples, list(positions[-len(tables) :])


def _is_default(index: pd.Index) -> bool:
    return isinstance(index, pd.RangeIndex) and (index.start, index.step, index.name) == (0, 1, None)


def _check_key_columns(tables: list[Table]) -> None:
    """Refuse to pair rows by order where a key that the frames share says otherwise."""
    frames = [table for table in tables if isinstance(table.numbers, pd.DataFrame)]
    for first, other in combinations(frames, 2):
        for name in sorted(filter(is_key_name, set(first.columns or ()) & set(other.columns or ()))):
            ours, theirs = (
                pd.Index(t.numbers.iloc[:, (t.columns or []).index(name)]) for t in (first, other)
            )
            if ours.is_unique and ours.isin(theirs).any() and not ours.equals(theirs):
                raise InputError(
                    f"Views {first.name!r} and {other.name!r} differ in their column {name!r}, so their rows "
                    f"cannot be paired by order. Pass pandas frames with set_index({name!r})."
                )
