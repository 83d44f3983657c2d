"""Put new rows into a copy of a matrix, leaving every other value as it was."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from viewmend.data.matrix import LazyMatrix, Matrix, Rows, to_dense


class Patch(NamedTuple):
    """New values for some rows of a matrix, in all columns or in those listed."""

    rows: np.ndarray
    values: Matrix
    columns: np.ndarray | None = None


def stack(blocks: list[Matrix]) -> Matrix:
    """The blocks one under another; sparse if any is."""
    if all(isinstance(block, np.ndarray) for block in blocks):
        return np.concatenate(blocks)
    return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")


def cast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The nearest values that `dtype` holds; a plain cast would truncate them and wrap around."""
    if dtype.kind == "b":
        return values > 0.5
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        # The largest 64-bit integers round up, out of range, as floats.
        top = min(limits.max, np.nextafter(float(limits.max + 1), 0))
        values = np.clip(np.rint(values.astype(np.float64)), limits.min, top)
    return values.astype(dtype, copy=False)


def patched(matrix: Matrix, patches: list[Patch]) -> Matrix:
    """A copy with the patches in place, of the same dtype. Rows past the end extend it."""
    n = max([matrix.shape[0], *(int(patch.rows.max(initial=-1)) + 1 for patch in patches)])
    if isinstance(matrix, np.ndarray):
        dense = np.zeros((n, matrix.shape[1]), matrix.dtype)
        dense[: len(matrix)] = matrix
        for rows, values, columns in patches:
            cells = rows if columns is None else np.ix_(rows, columns)
            values = to_dense(values)
            new = cast(values, dense.dtype)
            # A large integer that was only carried along has lost digits as a float: keep the original.
            dense[cells] = (
                np.where(dense[cells] == values, dense[cells], new) if dense.dtype.kind in "iu" else new
            )
        return dense
    matrix = matrix.copy()
    matrix.resize((n, matrix.shape[1]))
    for rows, values, columns in patches:
        old = np.repeat(np.isin(np.arange(n), rows), np.diff(matrix.indptr))
        matrix.data[old if columns is None else old & np.isin(matrix.indices, columns)] = 0
        new = sparse.coo_array(values)
        at = (rows[new.row], new.col if columns is None else columns[new.col])
        at = tuple(axis.astype(matrix.indices.dtype) for axis in at)
        matrix = matrix + sparse.csr_array((cast(new.data, matrix.dtype), at), shape=matrix.shape)
    return matrix


@dataclass(frozen=True, eq=False)
class Patched:
    """A lazy matrix with patches in place, so that only the new rows are held in memory."""

    source: Matrix | LazyMatrix
    patches: list[Patch]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    @property
    def dtype(self) -> np.dtype:
        return self.source.dtype

    def __getitem__(self, rows: Rows) -> Matrix:
        wanted = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        local = []
        for patch in self.patches:  # each patch's rows are increasing
            found = np.searchsorted(patch.rows, wanted)
            hit = np.searchsorted(patch.rows, wanted, side="right") > found
            local.append(Patch(np.flatnonzero(hit), patch.values[found[hit]], patch.columns))
        return patched(self.source[rows], local)
