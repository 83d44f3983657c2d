"""Three numbers on how a row looks beside its view's trusted rows."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from viewmend.data.matrix import Matrix, to_dense
from viewmend.data.stored import stored
from viewmend.detect import settings
from viewmend.prepare import algebra
from viewmend.prepare.basis import Basis
from viewmend.prepare.tensors import tensor, times

_FILL_STEPS = 8
_FLOOR = 1e-3

# Each row's scores, weighted sums of squared cells, squares filled into gaps, and count of cells.
Sums = tuple[Tensor, Tensor, Tensor | int, Tensor | int]


@stored("looks", 1, "columns low high centre factors loadings unit")
@dataclass
class Looks:
    """A factor model of a view's standardised cells, which are clipped so that no single cell decides.

    A row's **spread** is the log of its mean squared cell. Its **misfit** compares what the factors leave
    unexplained with what they would leave if its cells were independent: about 0 for noise, and negative for
    a row whose cells go together as usual. Its **fine misfit** is the same after the first factor is taken
    off, since plentiful noise has an offset of its own, which becomes that factor.

    There are two sets of factors, each fitted on half of the rows. A row's fingerprint picks the half that
    did not hold it, so rows of the fit are judged as new ones are.

    Attributes:
        columns: Those in use, or None for all.
        low, high, centre, factors: (d,) cells are clipped, centred and multiplied.
        loadings: (2, d, r).
        unit: Twice the deviation of the misfit among rows of shuffled cells.
    """

    columns: np.ndarray | None
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    factors: np.ndarray
    loadings: Tensor
    unit: float

    @classmethod
    def fit(cls, rows: Matrix, prints: np.ndarray, device: torch.device) -> tuple[Self, np.ndarray]:
        """The model of these trusted rows, and the null: the (m, 3) looks of rows of their shuffled cells."""
        rows = algebra.compact(algebra.as_float(rows))
        generator, halves = torch.Generator(device).manual_seed(0), _halves(prints)
        mean, deviation = algebra.column_moments(rows)
        low, high = mean - settings.CLIP * deviation, mean + settings.CLIP * deviation
        mostly_zero = algebra.column_counts(rows) < rows.shape[0] / 2
        low, high = (
            np.where(mostly_zero, np.minimum(low, 0), low),
            np.where(mostly_zero, np.maximum(high, 0), high),
        )
        factors = np.where(deviation > 1e-12 * np.abs(mean), 1 / np.maximum(deviation, algebra.TINY), 0)
        looks = cls(None, low, high, mean, factors, torch.empty(0, device=generator.device), 1.0)
        looks.centre = algebra.column_moments(looks._clipped(rows))[0]
        cells = looks._standard(rows)
        sets = [_loadings(cells[np.flatnonzero(halves != half)], generator) for half in (0, 1)]
        looks.loadings = torch.stack(sets)
        drawn = np.arange(settings.NULL_ROWS) % len(halves)
        shuffled = algebra.shuffled(cells[drawn], np.random.default_rng(0))
        null = looks._measure(shuffled, halves[drawn])
        looks.unit = max(2 * float(null[:, 1].std()), 1e-3)
        null[:, 1:] = np.arcsinh(null[:, 1:] / looks.unit)
        return looks, null

    def __call__(self, rows: Matrix, prints: np.ndarray) -> np.ndarray:
        """(n, 3) spread, misfit and fine misfit; the last two in `unit`s, with their tails drawn in."""
        rows = algebra.compact(algebra.as_float(rows if self.columns is None else rows[:, self.columns]))
        looks = self._measure(self._standard(rows), _halves(prints))
        looks[:, 1:] = np.arcsinh(looks[:, 1:] / self.unit)
        return looks

    def _clipped(self, rows: Matrix) -> Matrix:
        if not isinstance(rows, np.ndarray) and (self.low <= 0).all() and (self.high >= 0).all():
            columns = rows.indices.astype(np.intp)
            low, high = (limit.astype(rows.dtype).take(columns) for limit in (self.low, self.high))
            return algebra.with_entries(rows, algebra.clipped(rows.data, low, high))
        return algebra.clipped(to_dense(rows), self.low, self.high)

    def _standard(self, rows: Matrix) -> Matrix:
        """Sparse rows are left uncentred, and so stay sparse."""
        cells = self._clipped(rows)
        if isinstance(cells, np.ndarray):
            cells -= self.centre.astype(cells.dtype)
        factors = self.factors.astype(cells.dtype)
        return algebra.scale_columns(cells, factors).astype(np.float32, copy=False)

    def _measure(self, cells: Matrix, halves: np.ndarray) -> np.ndarray:
        looks, width = np.zeros((cells.shape[0], 3), np.float32), cells.shape[1]
        centre = tensor(self.centre * self.factors, self.loadings.device)
        for half, loadings in enumerate(self.loadings):
            rows = np.flatnonzero(halves == half)
            alone = 1 - loadings.square().sum(1)  # what the factors leave of a cell that has no partner
            weights = torch.stack([torch.ones_like(alone), alone], 1)
            sums = _dense_sums if isinstance(cells, np.ndarray) else partial(_sparse_sums, centre)
            scores, squares, filled, seen = sums(cells[rows], loadings, weights)
            total, chance = (squares.clamp_min(0) + _FLOOR).T
            left = (total + filled - scores.square().sum(1)).clamp_min(_FLOOR)
            fine = (1 - scores[:, 0].square() / total).clamp_min(_FLOOR) * width / (width - 1)
            ratios = torch.stack([total / seen + _FLOOR, left / chance, left / (chance * fine)], 1)
            looks[rows] = ratios.log().cpu().numpy()
        return looks


def _halves(prints: np.ndarray) -> np.ndarray:
    return np.bitwise_count(prints) % 2


def _loadings(cells: Matrix, generator: torch.Generator) -> Tensor:
    """(d, r) probabilistic PCA: each direction, shrunk by the share of its variance that is noise."""
    n, d = cells.shape
    loadings = torch.zeros(d, min(settings.FACTORS, d), device=generator.device)
    if n < 2:
        return loadings
    squares = algebra.row_squares(algebra.without_nan(cells))
    cells = algebra.scale_rows(
        cells, (squares + 0.1 * squares.mean() + 1e-6) ** -0.5
    )  # far rows count no more
    basis = Basis.fit(cells, loadings.shape[1], generator, passes=2)
    coordinates, energy = basis.project(cells)
    variances, total = coordinates.square().mean(0), energy.mean()
    noise = torch.maximum(
        (total - variances.sum()) / max(min(n, d) - len(variances), 1), settings.NOISE_FLOOR * total / d
    )
    loadings[:, : len(variances)] = basis.directions * (variances / (variances + noise)).sqrt()
    return loadings


def _dense_sums(rows: np.ndarray, loadings: Tensor, weights: Tensor) -> Sums:
    """A gap is filled with what the factors expect, so that it adds no misfit."""
    cells = tensor(rows, loadings.device)
    if not np.isnan(rows).any():
        return cells @ loadings, cells.square() @ weights, 0, rows.shape[1]
    gaps, known = cells.isnan(), cells.nan_to_num()
    filled = known
    for _ in range(_FILL_STEPS):
        filled = torch.where(gaps, filled @ loadings @ loadings.T, known)
    return (
        filled @ loadings,
        known.square() @ weights,
        (filled - known).square().sum(1),
        (~gaps).sum(1).clamp_min(1),
    )


def _sparse_sums(centre: Tensor, rows: Matrix, loadings: Tensor, weights: Tensor) -> Sums:
    rows = algebra.without_nan(rows)
    squares = times(algebra.entrywise(rows, np.square), weights) + centre.square() @ weights
    squares -= 2 * times(rows, centre[:, None] * weights)
    return times(rows, loadings) - centre @ loadings, squares, 0, rows.shape[1]
