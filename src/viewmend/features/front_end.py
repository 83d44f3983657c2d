"""From raw views to features of one width and unit length."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from viewmend.data.matrix import Matrix, missing_rows
from viewmend.data.stored import stored
from viewmend.features import algebra
from viewmend.features.basis import Basis
from viewmend.features.kinds import KINDS, Scaler, recognise

__all__ = ["KINDS", "WIDTH", "FrontEnd"]

WIDTH = 64
_SPARSE_RANK = 32
_BASIS_ROWS = 4096


@stored
@dataclass
class Reducer:
    """One view's scaling and principal components.

    Attributes:
        lift: A constant last coordinate. Scaling rows to unit length forgets how far a row lies from
            the centre; with few dimensions that is much of what there is to know, and the lift keeps it.
        link_means: (d, r) for links: the mean features, in the other views, of the rows with each link.
    """

    scaler: Scaler
    basis: Basis
    lift: float
    link_means: Tensor | None = None

    @classmethod
    def fit(cls, rows: Matrix, kind: str | None, generator: torch.Generator) -> Self:
        rows = algebra.compact(rows)
        scaler = Scaler.fit(rows, kind or recognise(rows))
        if isinstance(rows, np.ndarray):
            rows = rows[algebra.spaced(len(rows), _BASIS_ROWS)]
        scaled = scaler.apply(rows)
        rank = WIDTH - 1 if scaler.dense else _SPARSE_RANK
        basis = Basis.fit(scaled, min(rank, max(8, rows.shape[0] // 6)), generator)
        variances = basis.project(scaled)[0].square().mean(0).double()
        total = variances.sum().clamp_min(algebra.TINY)
        dimensions = total.square() / variances.square().sum().clamp_min(algebra.TINY**2)
        return cls(scaler, basis, float((total * (2 / dimensions).clamp_max(1)).sqrt()))

    def reduce(self, scaled: Matrix) -> Tensor:
        coordinates = self.basis.project(scaled)[0]
        padded = pad(coordinates, (0, WIDTH - coordinates.shape[1]))
        padded[:, -1] = self.lift
        return normalize(padded, eps=algebra.TINY)

    def transform(self, rows: Matrix) -> Tensor:
        scaled = self.scaler.apply(rows)
        features = self.reduce(scaled)
        if self.link_means is None:
            return features
        linked = algebra.times(algebra.without_nan(scaled), self.link_means)
        return normalize(pad(normalize(linked), (0, 1), value=0.1))


@stored
@dataclass
class FrontEnd:
    """A reducer a view, fitted on trusted rows only."""

    reducers: list[Reducer]

    @classmethod
    def fit(
        cls, matrices: list[Matrix], trusted: np.ndarray, kinds: list[str | None], seed: int, device: torch.device
    ) -> Self:
        """Fit on the rows that `trusted` (n, V) marks; a kind of None is recognised from them."""
        generator = torch.Generator(device).manual_seed(seed)
        chosen = [matrix if rows.all() else matrix[rows] for matrix, rows in zip(matrices, trusted.T, strict=True)]
        front_end = cls([Reducer.fit(rows, kind, generator) for rows, kind in zip(chosen, kinds, strict=True)])
        if "links" in front_end.kinds:
            front_end._smooth_over_links(matrices, trusted, generator)
        return front_end

    def _smooth_over_links(self, matrices: list[Matrix], trusted: np.ndarray, generator: torch.Generator) -> None:
        """Describe each link by the samples that have it: a few links a row say too little alone."""
        features = self.transform(matrices)[..., :-1] * algebra.tensor(trusted.T, generator.device)[..., None]
        content = torch.tensor([1.0 if kind != "links" else 0.0 for kind in self.kinds], device=features.device)
        if not content.any():
            return
        joined = (features * content[:, None, None]).transpose(0, 1).flatten(1)
        joined = joined @ torch.linalg.eigh(joined.T @ joined).eigenvectors[:, 1 - WIDTH :]
        for reducer, matrix, rows in zip(self.reducers, matrices, trusted.T, strict=True):
            if reducer.scaler.kind == "links":
                links = algebra.without_nan(reducer.scaler.apply(matrix[rows]))
                uses = algebra.column_counts(links)
                share = algebra.tensor((uses > 1) / np.maximum(uses, 1), joined.device)
                reducer.link_means = algebra.times(links.T, joined[rows]) * share[:, None]

    @property
    def kinds(self) -> list[str]:
        return [reducer.scaler.kind for reducer in self.reducers]

    def transform(self, matrices: list[Matrix]) -> Tensor:
        """(V, n, WIDTH) rows of unit length; zero where a row is missing."""
        device = self.reducers[0].basis.centre.device
        features = torch.zeros(len(matrices), matrices[0].shape[0], WIDTH, device=device)
        for view, (reducer, matrix) in enumerate(zip(self.reducers, matrices, strict=True)):
            present = ~missing_rows(matrix)
            if present.all():
                features[view] = reducer.transform(matrix)
            elif present.any():
                features[view, present] = reducer.transform(matrix[present])
        return features
