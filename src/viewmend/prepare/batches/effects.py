"""One view's batch effects, as a map of each column that can be undone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from viewmend.data.matrix import Matrix, float_dtype, reindex_rows, to_dense
from viewmend.data.stored import stored
from viewmend.prepare import algebra


@stored("batch_effects", 1, "gain offset lacking")
@dataclass
class Effects:
    """A value x of batch b and column j becomes `x * gain[b, j] + offset[b, j]`.

    Attributes:
        offset: None where zero stays zero, which keeps a sparse view sparse.
        lacking: (B, d) the batch did not measure the column, so that a zero there is a gap.
    """

    gain: np.ndarray
    offset: np.ndarray | None
    lacking: np.ndarray

    def apply(self, matrix: Matrix, batch: np.ndarray) -> Matrix:
        """The corrected rows, as floats. `batch` has a code a row."""
        dtype = float_dtype(matrix.dtype)
        whole = np.asarray(self.lacking.all(1))
        if self.offset is not None or self.lacking[~whole].any():
            matrix = to_dense(matrix)
        if not isinstance(matrix, np.ndarray):
            places = np.repeat(batch.astype(np.intp) * matrix.shape[1], np.diff(matrix.indptr))
            gains = self.gain.take(np.add(places, matrix.indices, out=places))
            matrix = algebra.with_entries(matrix, (matrix.data * gains).astype(dtype, copy=False))
            if not whole.any():
                return matrix
            empty = whole[batch] & (algebra.row_counts(matrix, algebra.is_filled) == 0)
            return reindex_rows(matrix, np.where(empty, -1, np.arange(len(batch))))
        values = matrix * self.gain[batch]
        if self.offset is not None:
            values = values + self.offset[batch]
        if self.lacking.any():
            values[self.lacking[batch] & (matrix == 0)] = np.nan
        return values.astype(dtype, copy=False)

    def undo(self, values: np.ndarray, batch: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Corrected cells in their batches' own units. The three arrays broadcast together."""
        offset = 0 if self.offset is None else self.offset[batch, columns]
        return (values.astype(np.float64) - offset) / self.gain[batch, columns]

    def joined(self, others: list[Self]) -> Self:
        """These batches, and then the others."""
        parts = [self, *others]
        offset = None if self.offset is None else np.vstack([np.asarray(part.offset) for part in parts])
        return type(self)(
            np.vstack([part.gain for part in parts]), offset, np.vstack([part.lacking for part in parts])
        )


def sums_by(members: sparse.csr_array, matrix: Matrix) -> np.ndarray:
    """The column sums of each set of `members`, without the missing cells."""
    sums = members @ algebra.without_nan(matrix)
    return sums if isinstance(sums, np.ndarray) else sums.toarray()
