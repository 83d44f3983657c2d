"""The papers' own preparation of a view: every column scaled to [0, 1], nothing reduced."""

from dataclasses import dataclass

import torch
from torch import Tensor

from viewmend.data.matrix import Matrix, to_dense
from viewmend.data.stored import stored
from viewmend.errors import InputError

MAX_CELLS = 2**30  # of the dense inputs and of the networks' outer layers
_OUTER_CELLS = 4_000  # cells a column costs in two layers of 500 with their gradients and Adam's moments


@stored("min_max", 1, "columns")
@dataclass
class MinMax:
    """Stands in for `FrontEnd`. A missing cell takes its column's mean.

    Attributes:
        columns: A (3, d) tensor a view: each column's minimum, range and scaled mean.
    """

    columns: list[Tensor]

    @classmethod
    def fit(cls, matrices: list[Matrix], kinds: list[str | None], device: torch.device) -> "MinMax":
        if any(kinds):
            raise InputError('preset="paper" scales every view alike. Drop view_kinds, or use preset="fast".')
        n, width = matrices[0].shape[0], max(matrix.shape[1] for matrix in matrices)
        if len(matrices) * width * (n + _OUTER_CELLS) > MAX_CELLS:
            raise InputError(
                f'preset="paper" holds every view dense, and {n:,} samples in views of up to '
                f'{width:,} columns would take over 4 GiB. Lower max_samples, or use preset="fast".'
            )
        columns = []
        for matrix in matrices:
            values = torch.tensor(to_dense(matrix), dtype=torch.float64)
            low = values.nan_to_num(torch.inf).amin(0).nan_to_num(posinf=0)
            span = values.nan_to_num(-torch.inf).amax(0) - low
            span = span.where(span > 0, 1)
            mean = ((values.nanmean(0) - low) / span).nan_to_num()
            columns.append(torch.stack([low, span, mean]).to(device))
        return cls(columns)

    @property
    def kinds(self) -> list[str]:
        return ["min_max"] * len(self.columns)

    def transform(self, matrices: list[Matrix]) -> Tensor:
        """(V, n, d) float32, zero padded to the widest view and zero where a row is missing."""
        device, width = self.columns[0].device, max(columns.shape[1] for columns in self.columns)
        scaled = torch.zeros(len(matrices), matrices[0].shape[0], width, device=device)
        for out, matrix, (low, span, mean) in zip(scaled, matrices, self.columns, strict=True):
            values = (torch.tensor(to_dense(matrix), device=device) - low) / span
            gaps = values.isnan()
            out[:, : len(low)] = mean.where(gaps, values) * ~gaps.all(1, True)
        return scaled
