"""Principal components of a dense or sparse matrix, with missing cells allowed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from viewmend.data.matrix import Matrix
from viewmend.data.stored import stored
from viewmend.prepare.algebra import entries, row_squares, without_nan
from viewmend.prepare.tensors import principal_axes, product, tensor, times

EXACT_COLUMNS = 300  # up to here the covariance is decomposed whole
_OVERSAMPLING = 16
_FILL_STEPS = 12


@stored("basis", 1, "centre directions")
@dataclass
class Basis:
    """A centre (d,) and orthonormal directions (d, r), the widest first."""

    centre: Tensor
    directions: Tensor

    @classmethod
    def fit(cls, matrix: Matrix, rank: int, generator: torch.Generator, passes: int = 5) -> Self:
        """Find `rank` directions or fewer; wide matrices by `passes` rounds of subspace iteration."""
        device, (n, d) = generator.device, matrix.shape
        if isinstance(matrix, np.ndarray):
            rows = tensor(matrix, device)
            centre = rows.nanmean(0).nan_to_num()
            centred = (rows - centre).nan_to_num_()

            def spread(block: Tensor) -> Tensor:
                return product(centred.T, product(centred, block))
        else:
            matrix = without_nan(matrix)
            centre, transposed = tensor(matrix.sum(0) / n, device), matrix.T.tocsr()

            def spread(block: Tensor) -> Tensor:
                return times(transposed, times(matrix, block) - centre @ block)

        if d <= EXACT_COLUMNS:
            block = torch.eye(d, device=device)
        else:
            block = torch.randn(d, rank + _OVERSAMPLING, generator=generator, device=device)
            for _ in range(passes):
                block = torch.linalg.qr(spread(block)).Q
        variances, rotation = principal_axes(block.T @ spread(block))
        kept = min(rank, int((variances > 1e-6 * variances[0].clamp_min(1e-12)).sum()))
        return cls(centre, (block @ rotation[:, :kept].float()).contiguous())

    def project(self, matrix: Matrix) -> tuple[Tensor, Tensor]:
        """Each row's coordinates (n, r) and its squared distance from the centre (n,).

        A missing cell is taken to lie where the rest of its row points.
        """
        device = self.centre.device
        gaps = np.isnan(entries(matrix))
        if not isinstance(matrix, np.ndarray):
            matrix = without_nan(matrix)
            coordinates = times(matrix, self.directions) - self.centre @ self.directions
            energy = tensor(row_squares(matrix), device) - 2 * times(matrix, self.centre)
            return coordinates, (energy + self.centre.square().sum()).clamp_min(0)
        centred = tensor(matrix, device) - self.centre
        if gaps.any():
            rows = np.flatnonzero(gaps.any(1))
            centred[rows] = self._fill(centred[rows])
        return centred @ self.directions, torch.linalg.vector_norm(centred, dim=1).square()

    def _fill(self, centred: Tensor) -> Tensor:
        gaps, filled = centred.isnan(), centred.nan_to_num()
        leading = self.directions[:, : max(1, min(16, len(self.centre) // 8))]
        for _ in range(_FILL_STEPS):
            filled = torch.where(gaps, filled @ leading @ leading.T, filled)
        return filled
