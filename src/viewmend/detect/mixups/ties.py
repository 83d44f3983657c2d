"""What ties two views' rows together, and which pairs of views are compared."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.matrix import Matrix
from viewmend.data.stored import stored
from viewmend.detect.mixups import settings
from viewmend.detect.mixups.calibration import Calibration
from viewmend.detect.mixups.canonical import Canonical
from viewmend.detect.mixups.columns import StandardColumns, weigh_columns, without_overlap

_TRIAL_ROWS = 1024


class Side(NamedTuple):
    """Some rows of one view as a tie sees them: canonical variates, and shared columns if there are any."""

    variates: Tensor
    columns: Tensor

    def take(self, rows: Tensor | slice) -> Side:
        return Side(self.variates[rows], self.columns[rows])


@stored("tie", 1, "views canonical columns calibration")
@dataclass
class Tie:
    """How well a row of one view and a row of another fit the same sample.

    Attributes:
        views: The two views' positions.
        columns: Each view's side of the columns that they share; empty if they share none.
    """

    views: list[int]
    canonical: Canonical
    columns: list[StandardColumns]
    calibration: Calibration

    @classmethod
    def fit(
        cls,
        views: list[int],
        features: list[Tensor],
        matrices: list[Matrix],
        columns: list[StandardColumns],
        look: Tensor,
        sound: Tensor,
    ) -> tuple[Self, Tensor] | None:
        """The tie and each sample's out-of-fold log likelihood ratio, or None if the views are not tied.

        Args:
            features, matrices: The two views' kernel features and raw rows.
            look: (n,) the probability that neither row is garbage.
            sound: (n,) that they also belong together, as far as is known. Only such pairs teach.
        """
        if sound.sum() < settings.FEWEST_PAIRS:
            return None
        canonical, *variates = Canonical.fit(features[0], features[1], sound)
        shared = [side[:, :0] for side in variates]
        if columns:
            columns, shared = weigh_columns(columns, matrices, sound)
        a, b = map(Side, variates, map(normalize, shared), strict=False)
        first, second = _shuffle_within_folds(look)
        matched, shuffled = (
            _statistics(canonical, a, b),
            _statistics(canonical, a.take(first), b.take(second)),
        )
        weight = look / look.sum()
        excess = [
            (weight @ own - null.mean()) / null.std() for own, null in zip(matched, shuffled, strict=True)
        ]
        if not (torch.stack(excess[1:]) * look.sum().sqrt() > settings.TIE_Z).any():
            return None
        blind = without_overlap(columns, matrices, look) if columns else 0.0
        calibration = Calibration.fit(torch.stack(matched, 1), look, torch.stack(shuffled, 1), blind)
        return cls(views, canonical, columns, calibration), calibration(matched)

    def sides(self, features: list[Tensor], matrices: list[Matrix]) -> tuple[Side, Side]:
        """From all views' kernel features and raw rows."""
        a, b = [
            _side(features[view] @ self.canonical.axes[side], matrices[view], self.columns, side)
            for side, view in enumerate(self.views)
        ]
        return a, b

    def statistics(self, a: Side, b: Side, crossed: bool = False) -> list[Tensor]:
        """(n,) each, row by row; or if `crossed`, (n, m) for every row of `a` with every row of `b`."""
        return _statistics(self.canonical, a, b, crossed)


def _side(variates: Tensor, matrix: Matrix, columns: list[StandardColumns], side: int) -> Side:
    return Side(variates, normalize(columns[side](matrix)) if columns else variates[:, :0])


def _statistics(canonical: Canonical, a: Side, b: Side, crossed: bool = False) -> list[Tensor]:
    statistics = canonical.statistics(a.variates, b.variates, crossed)
    if a.columns.shape[1]:
        statistics.append(a.columns @ b.columns.T if crossed else (a.columns * b.columns).sum(1))
    return statistics


def _shuffle_within_folds(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Pairs of different samples of one fold, each drawn in proportion to its weight."""
    rng, chances = np.random.default_rng(0), weight.double().cpu().numpy() + 1e-9
    pairs = []
    for fold in range(settings.FOLDS):
        rows = np.arange(fold, len(chances), settings.FOLDS)
        size = (2, settings.SHUFFLED // settings.FOLDS)
        pairs.append(rng.choice(rows, size, p=chances[rows] / chances[rows].sum()))
    first, second = torch.as_tensor(np.concatenate(pairs, 1), device=weight.device)
    return first[first != second], second[first != second]


def choose_pairs(features: Tensor, look: Tensor) -> set[tuple[int, int]]:
    """Each view with the PARTNERS views whose (V, n, d) features correlate most with its own."""
    n_views, _, width = features.shape
    rows, weight = features[:, :_TRIAL_ROWS], look.T[:, :_TRIAL_ROWS, None]
    rows = weight * (rows - (weight * rows).sum(1, keepdim=True) / (weight.sum(1, keepdim=True) + 1e-9))
    ridged = rows.mT @ rows + settings.RIDGE * torch.eye(width, device=rows.device)
    white = torch.linalg.solve_triangular(torch.linalg.cholesky(ridged), rows.mT, upper=False)
    stacked, leverage = white.flatten(0, 1), white.square().sum(1)
    # The sum of the squared canonical correlations, less what unrelated views would show.
    strength = (stacked @ stacked.T).square().view(n_views, width, n_views, width).sum((1, 3))
    strength -= leverage @ leverage.T
    best = strength.fill_diagonal_(-torch.inf).topk(min(settings.PARTNERS, n_views - 1)).indices.tolist()
    return {(min(u, v), max(u, v)) for u in range(n_views) for v in best[u]}
