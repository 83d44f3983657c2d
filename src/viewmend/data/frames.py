"""A DataFrame of any column types as a matrix of numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from viewmend.data.codings import NUMBER, Coding, Codings, StrayValueError, encode
from viewmend.data.matrix import Matrix
from viewmend.data.recognition import is_key_name, recognise
from viewmend.errors import InputError

Declared = Mapping[str, str | Coding]
"""Types that the user gave, by column name."""


def as_frame(value: object) -> pd.DataFrame | None:
    """A table of pandas, polars, pyarrow or their like as a pandas DataFrame; None for anything else."""
    if isinstance(value, pd.DataFrame):
        return value
    table = nw.from_native(value, eager_only=True, pass_through=True)
    return table.to_pandas() if isinstance(table, nw.DataFrame) else None


def with_changes(table: Any, before: pd.DataFrame, after: pd.DataFrame) -> Any:
    """`table`, which `as_frame` turned into `before`, with the cells that differ in `after`."""
    result = nw.from_native(table, eager_only=True)
    if len(after) > len(before):  # Only a pyarrow Table with a pandas index can gain samples.
        return type(table).from_pandas(after, schema=table.schema)
    for name, old in before.items():
        new = after[name]
        rows = np.flatnonzero(~(old.astype(object) == new.astype(object)) & (new.notna() | old.notna()))
        if not len(rows):
            continue
        column, backend = result[str(name)], result.implementation
        if isinstance(new.dtype, pd.CategoricalDtype):
            cells = nw.from_arrow(nw.from_native(new.to_frame()), backend=backend)[column.name]
            column = cells.cast(column.dtype) if isinstance(column.dtype, nw.Enum) else cells
        else:  # Only the changed cells, as pandas holds large integers beside gaps as floats.
            cells = nw.new_series(
                column.name, [None if pd.isna(cell) else cell for cell in new.iloc[rows]], backend=backend
            )
            column = column.scatter(rows.tolist(), cells.cast(column.dtype))
        result = result.with_columns(column)
    return result.to_native()


def is_plain(dtype: object) -> bool:
    """Whether this is one of NumPy's numeric types."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biufc"


def recognise_frame(frame: pd.DataFrame, what: str, declared: Declared | None = None) -> Codings:
    """The coding of each column that does not simply hold numbers."""
    declared, codings = declared or {}, {}
    for j, (name, dtype) in enumerate(zip(map(str, frame.columns.tolist()), frame.dtypes, strict=True)):
        numeric = is_plain(dtype) or pd.api.types.is_numeric_dtype(dtype)
        if numeric and name not in declared and not is_key_name(name):
            continue
        try:
            coding = recognise(frame.iloc[:, j], name, declared.get(name), alone=frame.shape[1] == 1)
        except TypeError as error:
            raise InputError(
                f"{what}: column {name!r} holds lists or the like, not single values."
            ) from error
        if coding != NUMBER:
            codings[j] = coding
    return codings


def frame_matrix(frame: pd.DataFrame, what: str, codings: Codings | None = None) -> Matrix:
    """The frame's numbers. A column without a coding must hold numbers, as such or as text."""
    codings, dtypes = codings or {}, set(frame.dtypes)
    if not codings and dtypes and all(isinstance(t, pd.SparseDtype) and t.fill_value == 0 for t in dtypes):
        return sparse.csr_array(frame.sparse.to_coo())
    if not codings and all(is_plain(t) and t.kind != "b" for t in dtypes):
        return frame.to_numpy()
    plain = np.array([is_plain(t) and j not in codings for j, t in enumerate(frame.dtypes)])
    matrix = np.empty(frame.shape, np.result_type(np.float64, *filter(is_plain, dtypes)))
    matrix[:, plain] = frame.iloc[:, plain].to_numpy(matrix.dtype)
    for j in np.flatnonzero(~plain).tolist():
        try:
            matrix[:, j] = encode(frame.iloc[:, j], codings.get(j, NUMBER))
        except StrayValueError as stray:
            raise InputError(
                f"{what}: column {frame.columns[j]!r} {stray}, in row {frame.index.tolist()[stray.row]!r}. "
                'Correct it, make it NaN, or give the column the type "category" in column_types.'
            ) from None
    return matrix


def left_out_note(what: str, names: Sequence[str]) -> str:
    """The note on columns of names or keys."""
    return (
        f"{what}: left out {', '.join(map(repr, names))} as names or keys. "
        'To use such a column, give it the type "category" or "text" in column_types.'
    )


def travelling(codings: Codings, positions: Sequence[int] | np.ndarray | None = None) -> Codings:
    """The codings that a matrix of these columns (None for all) still needs, by position among them."""
    if positions is not None and codings:
        codings = {i: codings[j] for i, j in enumerate(np.asarray(positions).tolist()) if j in codings}
    return {j: coding for j, coding in codings.items() if coding.kind not in ("number", "key")}
