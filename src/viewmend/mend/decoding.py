"""From a view's features back to valid values in its columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from viewmend.data.matrix import Matrix, to_dense
from viewmend.data.stored import stored
from viewmend.detect.cells.copula import commonest
from viewmend.mend.domains import Domain
from viewmend.prepare import algebra
from viewmend.prepare.kinds import SPARSE_SHARE
from viewmend.prepare.tensors import times

LEVELS = 32  # of a category, the commonest, among which a rebuilt row chooses
_DECODED_CELLS = 2**23


@stored("view_decoder", 1, "centre slope mean scale levels form")
@dataclass
class Decoder:
    """A linear map to the view's columns and its categories' indicators.

    Attributes:
        slope: (e, d + indicators) in units of `scale`, around `mean`.
        levels: Each category's levels, by column.
        form: Turns expected values into valid ones.
    """

    centre: Tensor
    slope: Tensor
    mean: np.ndarray
    scale: np.ndarray
    levels: dict[int, np.ndarray]
    form: Domain | SparseForm

    @classmethod
    def fit(cls, rows: Matrix, features: Tensor, categories: list[int]) -> Self:
        rows = to_dense(rows) if categories else algebra.compact(algebra.as_float(rows))
        filled = algebra.row_counts(algebra.without_nan(rows), algebra.is_filled).mean()
        few = filled < (SPARSE_SHARE if isinstance(rows, np.ndarray) else 0.5) * rows.shape[1]
        form = SparseForm.fit(rows, filled) if few and not categories else Domain.fit(to_dense(rows))
        levels = {j: commonest(rows[:, j], LEVELS)[0] for j in categories}
        if levels:
            indicators = [
                np.where(np.isnan(rows[:, [j]]), np.nan, rows[:, [j]] == own) for j, own in levels.items()
            ]
            rows = np.hstack([rows, *indicators])
        mean, scale = algebra.column_moments(rows)
        centred = algebra.without_nan(rows - mean if isinstance(rows, np.ndarray) else rows)
        standard = algebra.scale_columns(centred, (scale > 0) / np.maximum(scale, algebra.TINY))
        centre = features.mean(0)
        features = features - centre
        gram = features.T @ features + 0.05 * torch.eye(features.shape[1], device=features.device)
        slope = torch.linalg.solve(gram, times(standard.T, features).T).contiguous()
        return cls(centre, slope, mean, scale, levels, form)

    def __call__(self, features: Tensor) -> Matrix:
        blocks = [
            self.form.nearest(self._expected(part))
            for part in features.split(max(1, _DECODED_CELLS // len(self.mean)))
        ]
        return np.vstack(blocks) if isinstance(self.form, Domain) else sparse.vstack(blocks, format="csr")

    def _expected(self, features: Tensor) -> np.ndarray:
        values = ((features - self.centre) @ self.slope).cpu().numpy() * self.scale + self.mean
        start = width = len(self.mean) - sum(map(len, self.levels.values()))
        for j, levels in self.levels.items():
            values[:, j] = levels[values[:, start : start + len(levels)].argmax(1)]
            start += len(levels)
        return values[:, :width]


@stored("sparse_form", 1, "filled whole non_negative unmeasured")
@dataclass
class SparseForm:
    """What the rows of a view that is mostly zeros look like.

    Attributes:
        filled: How many cells a row fills.
        whole: Whether the values are whole numbers.
        non_negative: (d,) the columns in which no sound value was negative.
        unmeasured: The columns that were always missing.
    """

    filled: int
    whole: bool
    non_negative: np.ndarray
    unmeasured: np.ndarray

    @classmethod
    def fit(cls, rows: Matrix, filled: float) -> Self:
        values = algebra.entries(algebra.without_nan(rows))
        negatives = algebra.column_counts(algebra.entrywise(rows, lambda x: (x < 0).astype(np.float32)))
        gaps = algebra.column_counts(algebra.entrywise(rows, lambda x: np.isnan(x).astype(np.float32)))
        whole = bool((values == np.rint(values)).all())
        return cls(round(filled + 0.499), whole, negatives == 0, np.flatnonzero(gaps == rows.shape[0]))

    def nearest(self, expected: np.ndarray) -> sparse.csr_array:
        """Keep as many cells as a sound row fills; a count that is kept is at least 1."""
        expected = np.maximum(expected, np.where(self.non_negative, 0, -np.inf))
        expected[:, self.unmeasured] = np.nan  # which counts as the largest
        count = min(self.filled + len(self.unmeasured), expected.shape[1])
        columns = torch.from_numpy(np.abs(expected)).topk(count).indices.sort().values.numpy()
        values = np.take_along_axis(expected, columns, 1)
        values = np.sign(values) * np.maximum(np.rint(np.abs(values)), 1) if self.whole else values
        starts = np.arange(len(values) + 1) * count
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=expected.shape)
