"""One view's way from raw rows to features, and to a few numbers on how each row looks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from viewmend.data.matrix import Matrix
from viewmend.data.stored import stored
from viewmend.prepare import algebra
from viewmend.prepare.basis import Basis
from viewmend.prepare.coherence import Coherence
from viewmend.prepare.kinds import Scaler, recognise

WIDTH = 64
N_LOOKS = 8
SEEN, NEGATIVES, MAGNITUDE, DISTANCE, COHERENCE = 0, 2, 3, 4, 7  # positions among the looks
_SPARSE_RANK = 32
_BASIS_ROWS = 4096


@stored("reducer", 1, "scaler basis coherence variances lift magnitude link_means")
@dataclass
class Reducer:
    """A view's scaling and principal components.

    Attributes:
        variances: (r + 1,) of the trusted rows along each component, then all that is left over.
        lift: A constant last coordinate. Scaling rows to unit length forgets how far a row lies from
            the centre; with few dimensions that is much of what there is to know, and the lift keeps it.
        magnitude: The mean size of a filled cell.
        link_means: (d, WIDTH - 1) for links: the mean description of the samples that have each link.
    """

    scaler: Scaler
    basis: Basis
    coherence: Coherence
    variances: Tensor
    lift: float
    magnitude: float
    link_means: Tensor | None = None

    @classmethod
    def fit(cls, rows: Matrix, kind: str | None, generator: torch.Generator) -> Self:
        rows = algebra.compact(rows)
        if isinstance(rows, np.ndarray) and len(rows) > _BASIS_ROWS:
            rows = rows[algebra.spaced(len(rows), _BASIS_ROWS)]
        scaler = Scaler.fit(rows, kind or recognise(rows))
        scaled = scaler.apply(rows)
        rank = WIDTH - 1 if scaler.dense else _SPARSE_RANK
        basis = Basis.fit(scaled, min(rank, max(8, rows.shape[0] // 6)), generator)
        variances = _energies(*basis.project(scaled)).mean(0)
        total = variances[:-1].double().sum().clamp_min(algebra.TINY)
        dimensions = total.square() / variances[:-1].double().square().sum().clamp_min(algebra.TINY**2)
        dimensions = dimensions.clamp_min(1)
        lift = float((total * torch.maximum(2 / dimensions, 4 / dimensions**2)).sqrt())
        sizes = algebra.row_sizes(rows) / np.maximum(algebra.row_counts(rows, algebra.is_filled), 1)
        magnitude = float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0
        return cls(scaler, basis, Coherence.fit(scaled, scaler.dense, generator), variances, lift, magnitude)

    def describe(self, rows: Matrix) -> tuple[Tensor, Tensor]:
        """Each row's features (n, WIDTH) and looks (n, N_LOOKS).

        Features have unit length, or are zero where a row says nothing, as an empty row of a sparse
        view does. The looks are logarithms: of the share of cells that are there, the cells filled,
        the negative counts, the mean size of a filled cell, the distance from the centre, the part of it
        outside the leading components, and the Mahalanobis distance. The last is
        the row's coherence, with its tails drawn in.
        """
        rows = algebra.compact(rows) if not self.scaler.dense else rows
        scaled = self.scaler.apply(rows)
        coordinates, energy = self.basis.project(scaled)
        filled = algebra.row_counts(rows, algebra.is_filled)
        if self.link_means is not None:
            features = pad(algebra.times(algebra.without_nan(scaled), self.link_means), (0, 1))
        else:
            features = pad(coordinates, (0, WIDTH - coordinates.shape[1]))
            features[:, -1] = self.lift
            if self.scaler.kind in ("sparse_counts", "links"):
                features[filled == 0] = 0
        seen = np.maximum(1 - algebra.row_counts(rows, np.isnan) / rows.shape[1], 1e-3)
        impossible = (
            0 * filled if self.scaler.kind == "continuous" else algebra.row_counts(rows, lambda x: x < 0)
        )
        size = np.where(filled, algebra.row_sizes(rows) / np.maximum(filled, 1) / self.magnitude, 1)
        traits = [seen, filled / seen + 1, impossible + 1, size.clip(1e-4, 1e4)]
        counts = algebra.tensor(np.stack(traits, 1), features.device)
        distances = self._distances(_energies(coordinates, energy))
        coherence = (3 * self.coherence(scaled)).asinh()[:, None]
        return normalize(features, eps=algebra.TINY), torch.cat([counts.log(), distances.log(), coherence], 1)

    def _distances(self, energies: Tensor) -> Tensor:
        rank, total = len(self.variances) - 1, self.variances.sum().clamp_min(algebra.TINY)
        energies, variances = (energies / total).clamp_max(1e12), self.variances / total
        whole, outside = energies.sum(1) + 1e-2, energies[:, min(16, rank // 2) :].sum(1) + 1e-3
        freedom = torch.ones_like(variances)
        freedom[-1] = min(len(self.basis.centre) - rank, rank)
        surprise = energies @ (freedom / variances.clamp_min(1e-5)) / freedom.sum().clamp_min(1)
        return torch.stack([whole, outside / (whole - outside + 1e-3), surprise + 1e-2], 1)


def _energies(coordinates: Tensor, energy: Tensor) -> Tensor:
    """(n, r + 1) squared lengths along each component, then outside them all."""
    along = coordinates.square()
    return torch.cat([along, (energy - along.sum(1)).clamp_min(0)[:, None]], 1)
