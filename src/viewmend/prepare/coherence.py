"""Whether a row's cells go together as those of the view's other rows do."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from viewmend.data.matrix import Matrix
from viewmend.data.stored import stored
from viewmend.prepare import algebra
from viewmend.prepare.basis import Basis

_RANK = 16
_ROWS = 2048
_COMMON = 20  # a column that fewer rows fill counts less


@stored("coherence", 1, "dense centre loadings own usual")
@dataclass
class Coherence:
    """A row's products of different standardised cells, weighed by the columns' correlations.

    It is 0 on average where each cell is drawn by itself. In a sparse view a cell is only filled or not.

    Attributes:
        loadings: (d, r) from centred cells to the correlations' leading factors.
        own: (d, 2) from squared centred cells to what each adds to those factors alone, and to the
            row's squared length.
        usual: The trusted rows' mean.
    """

    dense: bool
    centre: Tensor
    loadings: Tensor
    own: Tensor
    usual: float = 1.0

    @classmethod
    def fit(cls, scaled: Matrix, dense: bool, generator: torch.Generator) -> Self:
        scaled = scaled[algebra.spaced(scaled.shape[0], _ROWS)]
        cells = scaled if dense else _filled(scaled)
        mean, deviation = algebra.column_moments(cells)
        weights = np.minimum(algebra.column_counts(cells) / min(_COMMON, cells.shape[0]), 1)
        factors = (weights * (deviation > 1e-6) / np.maximum(deviation, 1e-6)).astype(np.float32)
        standard = algebra.scale_columns(cells, factors)
        basis = Basis.fit(standard, _RANK, generator, passes=2)
        loadings = basis.directions * basis.project(standard)[0].square().mean(0).sqrt()
        scale = algebra.tensor(factors, generator.device)[:, None]
        own = torch.cat([loadings.square().sum(1, keepdim=True), torch.ones_like(scale)], 1) * scale.square()
        coherence = cls(dense, algebra.tensor(mean, generator.device), loadings * scale, own)
        coherence.usual = max(float(coherence(scaled).mean()), 0.3)
        return coherence

    def __call__(self, scaled: Matrix) -> Tensor:
        """(n,) in units of `usual`."""
        if self.dense:
            centred = (algebra.tensor(np.asarray(scaled), self.centre.device) - self.centre).nan_to_num_()
            factors, squares = centred @ self.loadings, centred.square_() @ self.own
        else:  # a cell is its own square, so the matrix need not be centred
            cells, centre = _filled(scaled), self.centre
            factors = algebra.times(cells, self.loadings) - centre @ self.loadings
            squares = algebra.times(cells, self.own * (1 - 2 * centre[:, None])) + centre.square() @ self.own
        return ((factors.square().sum(1) - squares[:, 0]) / (squares[:, 1] + 1e-6) / self.usual).nan_to_num(
            0, 0, 0
        )


def _filled(matrix: Matrix) -> Matrix:
    return algebra.entrywise(matrix, lambda x: algebra.is_filled(x).astype(np.float32))
