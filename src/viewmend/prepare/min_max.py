"""The papers' own preparation of a view: every column scaled to a range of 1, nothing reduced."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from viewmend.data.matrix import Matrix, to_dense
from viewmend.data.stored import stored
from viewmend.errors import InputError

MAX_CELLS = 2**30  # of the dense inputs and of the networks' outer layers
_OUTER_CELLS = 4_000  # cells a column costs in two layers of 500 with their gradients and Adam's moments


@stored("min_max", 2, "sources scales")
@dataclass
class MinMax:
    """Stands in for `FrontEnd`. A category becomes an indicator a level, and a missing cell the mean.

    Attributes:
        sources: A (2, d) array a view: the column that each input is read from, and the level that it
            indicates, which is NaN for a number.
        scales: A (2, d) tensor a view: each input's mean and range.
    """

    sources: list[np.ndarray]
    scales: list[Tensor]

    @classmethod
    def fit(
        cls,
        matrices: list[Matrix],
        trusted: np.ndarray,
        kinds: list[str | None],
        device: torch.device,
        types: list[dict[int, str]],
    ) -> Self:
        """Fit on the rows that `trusted` (n, V) marks; `types` holds the columns' declared types."""
        if any(kinds):
            raise InputError('preset="paper" scales every view alike. Drop view_kinds, or use preset="fast".')
        sources = [_sources(matrix, declared) for matrix, declared in zip(matrices, types, strict=True)]
        n, width = matrices[0].shape[0], max(source.shape[1] for source in sources)
        if len(matrices) * width * (n + _OUTER_CELLS) > MAX_CELLS:
            raise InputError(
                f'preset="paper" holds every view dense, and {n:,} samples in views of up to '
                f'{width:,} columns would take over 4 GiB. Lower max_samples, or use preset="fast".'
            )
        scales = []
        for matrix, source, rows in zip(matrices, sources, trusted.T, strict=True):
            values = _read(matrix, source, device)
            span = values.nan_to_num(-torch.inf).amax(0) - values.nan_to_num(torch.inf).amin(0)
            mean = values[np.flatnonzero(rows)].nanmean(0)
            scales.append(torch.stack([mean, span.where(span > 0, 1)]))
        return cls(sources, scales)

    @property
    def kinds(self) -> list[str]:
        return ["min_max"] * len(self.scales)

    def transform(self, matrices: list[Matrix]) -> Tensor:
        """(V, n, d) float32, centred; zero where a cell is missing, and zero padded to the widest view."""
        device, width = self.scales[0].device, max(scale.shape[1] for scale in self.scales)
        scaled = torch.zeros(len(matrices), matrices[0].shape[0], width, device=device)
        for out, matrix, source, (mean, span) in zip(
            scaled, matrices, self.sources, self.scales, strict=True
        ):
            out[:, : len(mean)] = ((_read(matrix, source, device) - mean) / span).nan_to_num()
        return scaled


def _sources(matrix: Matrix, declared: dict[int, str]) -> np.ndarray:
    categories = [column for column, kind in declared.items() if kind == "category"]
    numbers = np.delete(np.arange(matrix.shape[1]), categories)
    parts = [np.stack([numbers, np.full(len(numbers), np.nan)])]
    for column in categories:
        values = to_dense(matrix[:, [column]])
        levels = np.unique(values[~np.isnan(values)])
        parts.append(np.stack([np.full(len(levels), column), levels]))
    return np.hstack(parts)


def _read(matrix: Matrix, source: np.ndarray, device: torch.device) -> Tensor:
    """(n, d) unscaled inputs in float64; NaN where the cell is missing."""
    values = torch.tensor(to_dense(matrix)[:, source[0].astype(np.intp)], dtype=torch.float64, device=device)
    levels = values.new_tensor(source[1])
    return values.where(levels.isnan() | values.isnan(), values == levels)
