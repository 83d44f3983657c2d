"""One view's way from raw rows to features."""

from collections.abc import Mapping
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
from viewmend.prepare.kinds import recognise
from viewmend.prepare.scaler import BAGS, Scaler
from viewmend.prepare.tensors import times

WIDTH = 64
_SPARSE_RANK = 32
_LEAST_RANK = 15
_FAINT = 1e-3  # a component with less of the variance is under the noise or the ridge of every later step
_BASIS_ROWS = 4096


@stored("reducer", 1, "scaler basis width lift link_means")
@dataclass
class Reducer:
    """A view's scaling and principal components.

    Attributes:
        width: Of the features.
        lift: A constant last coordinate. Scaling rows to unit length forgets how far a row lies from
            the centre; with few dimensions that is much of what there is to know, and the lift keeps it.
        link_means: (d, width - 1) for links: the mean description of the samples that have each link.
    """

    scaler: Scaler
    basis: Basis
    width: int
    lift: float
    link_means: Tensor | None = None

    @classmethod
    def fit(
        cls, rows: Matrix, kind: str | None, declared: Mapping[int, str], generator: torch.Generator
    ) -> Self:
        rows = algebra.compact(rows)
        if isinstance(rows, np.ndarray) and len(rows) > _BASIS_ROWS:
            rows = rows[algebra.spaced(len(rows), _BASIS_ROWS)]
        scaler = Scaler.fit(rows, kind or recognise(rows, declared), declared)
        scaled = scaler.apply(rows)
        rank = WIDTH - 1 if scaler.dense else _SPARSE_RANK
        basis = Basis.fit(scaled, min(rank, max(8, rows.shape[0] // 6)), generator)
        variances = basis.project(scaled)[0].square().mean(0).double()
        total = variances.sum().clamp_min(algebra.TINY)
        dimensions = (total.square() / variances.square().sum().clamp_min(algebra.TINY**2)).clamp_min(1)
        kept = max(int((variances >= _FAINT * total).sum()), _LEAST_RANK)
        basis.directions = basis.directions[:, :kept].contiguous()
        return cls(
            scaler, basis, WIDTH, float((total * torch.maximum(2 / dimensions, 4 / dimensions**2)).sqrt())
        )

    def transform(self, rows: Matrix) -> Tensor:
        """(n, width) of unit length, or zero where a row says nothing, as an empty document does."""
        scaled = self.scaler.apply(rows)
        if self.link_means is not None:
            features = pad(times(algebra.without_nan(scaled), self.link_means), (0, 1))
        else:
            coordinates = self.basis.project(scaled)[0]
            features = pad(coordinates, (0, self.width - coordinates.shape[1]))
            features[:, -1] = self.lift
            if self.scaler.kind in BAGS:
                features[algebra.row_counts(scaled, algebra.is_filled) == 0] = 0
        return normalize(features, eps=algebra.TINY)
