"""Compare two views directly where they have the same columns: genes, words or one embedding space."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.matrix import Matrix, to_dense
from viewmend.data.stored import stored
from viewmend.detect.mixups import settings
from viewmend.prepare import algebra
from viewmend.prepare.tensors import tensor

Names = list[str] | None
_TRIAL_ROWS = 128


@stored("standard_columns", 1, "positions unit mean scale")
@dataclass
class StandardColumns:
    """Some columns of one view, with their tails drawn in and standardised."""

    positions: np.ndarray
    unit: Tensor
    mean: Tensor
    scale: Tensor

    @classmethod
    def fit(cls, rows: Matrix, positions: np.ndarray, device: torch.device) -> Self:
        values = _read(rows, positions, device)
        unit = 2 * values.abs().nanmean(0).nan_to_num() + algebra.TINY
        values = _drawn_in(values, unit)
        mean = values.nanmean(0).nan_to_num()
        spread = (values - mean).square().nanmean(0).nan_to_num().sqrt()
        return cls(positions, unit, mean, torch.where(spread > 1e-6, 1 / spread, 0))

    def __call__(self, rows: Matrix) -> Tensor:
        """A missing cell counts 0."""
        values = _drawn_in(_read(rows, self.positions, self.unit.device), self.unit)
        return values.sub_(self.mean).mul_(self.scale).nan_to_num_(0, 0, 0)


def weigh_columns(
    sides: list[StandardColumns], matrices: list[Matrix], weight: Tensor
) -> tuple[list[StandardColumns], list[Tensor]]:
    """Weigh each column by its correlation between the two views. Also the rows, weighed out of fold."""
    values = [side(matrix) for side, matrix in zip(sides, matrices, strict=True)]
    products = values[0] * values[1]
    folds = torch.arange(len(weight), device=weight.device) % settings.FOLDS
    taught = weight * (folds != torch.arange(settings.FOLDS + 1, device=weight.device)[:, None])
    count = taught.sum(1, keepdim=True)
    rho = taught @ products / count
    # A column's correlation is drawn toward the mean of all as far as it is uncertain (empirical Bayes).
    noise = (taught @ products.square() / count - rho.square()).clamp_min(1) / count
    mean = rho.mean(1, keepdim=True)
    spread = ((rho - mean).square() - noise).mean(1, keepdim=True).clamp_min(0)
    rho = (mean + (rho - mean) * spread / (spread + noise)).clamp(0, settings.HIGHEST_CORRELATION)
    roots = (rho / (1 - rho.square())).sqrt()
    return [replace(side, scale=side.scale * roots[-1]) for side in sides], [
        rows * roots[folds] for rows in values
    ]


def without_overlap(sides: list[StandardColumns], matrices: list[Matrix], weight: Tensor) -> float:
    """The share of sound samples whose rows fill no column in common, as a short title and its text may not.

    They look like strangers. Their number is extrapolated from those with one such column and with two.
    """
    a, b = (
        _read(m, side.positions, weight.device).abs() > 0 for side, m in zip(sides, matrices, strict=True)
    )
    overlap = (a & b).sum(1)
    one, two = (float(weight[overlap == count].sum()) for count in (1, 2))
    return one**2 / (two + 1) / float(weight.sum())


def _drawn_in(values: Tensor, unit: Tensor) -> Tensor:
    return tensor(
        algebra.arcsinh((values / unit).clamp_(-algebra.LARGEST_VALUE, algebra.LARGEST_VALUE).cpu().numpy()),
        unit.device,
    )


def _read(rows: Matrix, positions: np.ndarray, device: torch.device) -> Tensor:
    return tensor(to_dense(rows[:, positions]), device)


def same_columns(
    a: Matrix, b: Matrix, names_a: Names, names_b: Names
) -> tuple[np.ndarray, np.ndarray] | None:
    """The positions in `a` and in `b` of the columns that may be the same: by name, or else by width."""
    fewest, most = settings.SHARED_COLUMNS
    left = right = np.arange(a.shape[1] if a.shape[1] == b.shape[1] else 0)
    if names_a and names_b:
        named = np.intersect1d(
            pd.Index(names_a, dtype=str), pd.Index(names_b, dtype=str), return_indices=True
        )
        left, right = named[1:] if len(named[0]) >= fewest else (left, right)
    if len(left) > most:
        filled = np.minimum(algebra.column_counts(a)[left], algebra.column_counts(b)[right])
        left, right = (side[np.argsort(-filled, kind="stable")[:most]] for side in (left, right))
    return (left, right) if len(left) >= fewest else None


def shared_columns(
    matrices: list[Matrix], names: list[Names], rows: np.ndarray, device: torch.device
) -> list[StandardColumns]:
    """Both views' side of their shared columns, or neither, if these `rows` do not correlate in them."""
    trial = [matrix[rows[:_TRIAL_ROWS]] for matrix in matrices]
    if (positions := same_columns(trial[0], trial[1], *names)) is None:
        return []
    a, b = (StandardColumns.fit(side, at, device)(side) for side, at in zip(trial, positions, strict=True))
    # Rows are centred, or two long texts would correlate in any columns.
    correlations = normalize(a - a.mean(1, keepdim=True)) @ normalize(b - b.mean(1, keepdim=True)).T
    excess = correlations.diagonal().mean() - correlations.mean()
    if excess * len(a) ** 0.5 <= settings.TIE_Z * correlations.std():
        return []
    return [StandardColumns.fit(m[rows], at, device) for m, at in zip(matrices, positions, strict=True)]
