"""Rebuild a sample's bad rows, in their original units, from its sound ones."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from viewmend.data.matrix import Matrix, absent, missing_rows, reindex_rows
from viewmend.data.stored import stored
from viewmend.mend.decoding import Decoder
from viewmend.mend.overlap import linked_views
from viewmend.prepare import algebra
from viewmend.prepare.basis import Basis
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.neighbours import (
    ANCHORS,
    NEIGHBOURS,
    fill_from_neighbours,
    join,
    nearest,
    neighbour_mean,
    split,
)
from viewmend.prepare.tensors import principal_axes, tensor

INPUTS = 256  # directions of the joined features that predict a view; more cost much and add little
_TIE = 2e-3  # beside squared distances of up to 4
_ROWS, _ROWS_OF_ALL_VIEWS = 3000, 24_000


@stored("linear_map", 1, "slope intercept")
@dataclass
class Ridge:
    """A linear map whose penalty was chosen by generalised cross-validation."""

    slope: Tensor
    intercept: Tensor

    @classmethod
    def fit(cls, inputs: Tensor, targets: Tensor) -> Self:
        centre, mean = inputs.mean(0), targets.mean(0)
        inputs, targets = (inputs - centre).double(), (targets - mean).double()
        variances, axes = principal_axes(inputs.T @ inputs)
        moments = axes.T @ (inputs.T @ targets)
        penalties = torch.logspace(-3, 3, 13, device=inputs.device)[:, None]
        gains = (moments.square().sum(1) * (variances + 2 * penalties) / (variances + penalties) ** 2).sum(1)
        freedom = (len(inputs) - 1 - (variances / (variances + penalties)).sum(1)).clamp_min(1e-3)
        penalty = penalties[((targets.square().sum() - gains) / freedom**2).argmin()]
        slope = (axes @ (moments / (variances + penalty)[:, None])).float()
        return cls(slope, mean - centre @ slope)

    def __call__(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.intercept, inputs, self.slope)


@stored("rebuilder", 1, "front_end anchors neighbours basis predictors decoders widths linked")
@dataclass
class Rebuilder:
    """Predicts a view's features from a sample's sound views and its nearest anchors, then decodes them.

    Attributes:
        anchors: (V, m, e) the rectified features of at most `ANCHORS` samples.
        basis: Reduces the joined features of many views.
        predictors, decoders: By view, for those that can be rebuilt.
        linked: (V,) a view is rebuilt only for a sample that has a sound view with the same number.
    """

    front_end: FrontEnd
    anchors: Tensor
    neighbours: int
    basis: Basis | None
    predictors: dict[int, Ridge]
    decoders: dict[int, Decoder]
    widths: list[int]
    linked: np.ndarray

    @classmethod
    def fit(
        cls,
        matrices: list[Matrix],
        trusted: np.ndarray,
        types: list[dict[int, str]],
        skipped: Collection[int],
        front_end: FrontEnd,
        seed: int,
    ) -> Self:
        """Learn all but the `skipped` views from the rows that `trusted` (n, V) marks."""
        linked = linked_views(~np.column_stack([missing_rows(matrix) for matrix in matrices]))
        order = _best_rows(trusted, min(_ROWS, max(ANCHORS, _ROWS_OF_ALL_VIEWS // len(matrices))), seed)
        matrices, trusted = [matrix[order] for matrix in matrices], trusted[order]
        features = front_end.transform(matrices)
        sound = tensor(trusted, features.device)
        filled = fill_from_neighbours(features, sound, torch.ones_like(sound[0]))
        anchors, widths, basis = filled[:, :ANCHORS].contiguous(), [m.shape[1] for m in matrices], None
        if len(features) * features.shape[2] > INPUTS:
            generator = torch.Generator(features.device).manual_seed(seed)
            basis = Basis.fit(join(filled).cpu().numpy(), INPUTS, generator, passes=2)
        rebuilder = cls(front_end, anchors, NEIGHBOURS, basis, {}, {}, widths, linked)
        for view in sorted(set(range(len(matrices))) - set(skipped)):
            rows = np.flatnonzero(trusted[:, view]) if trusted[:, view].any() else np.arange(len(trusted))
            if len(matrices) > 1:
                others = sound[rows].index_fill(1, torch.tensor(view, device=sound.device), 0)
                itself = torch.as_tensor(rows.clip(max=anchors.shape[1] - 1), device=sound.device)
                inputs = rebuilder._completed(features[:, rows], others, itself)
                rebuilder.predictors[view] = Ridge.fit(inputs, features[view, rows])
            # The columns that the front end leaves out are nearly all zeros only where the view is sparse.
            columns = front_end.reducers[view].scaler.columns if sparse.issparse(matrices[view]) else None
            own = matrices[view][rows] if columns is None else matrices[view][rows][:, columns]
            categories = [j for j, kind in types[view].items() if kind == "category" and columns is None]
            rebuilder.decoders[view] = Decoder.fit(own, features[view, rows], categories)
        return rebuilder

    def rebuild(self, matrices: list[Matrix], sound: np.ndarray) -> list[Matrix]:
        """For each view, its rows that `sound` (n, V) does not mark; missing without a linked view."""
        completed = self._completed(self.front_end.transform(matrices), tensor(sound, self.anchors.device))
        rebuilt = []
        for view, (wanted, width) in enumerate(zip(~sound.T, self.widths, strict=True)):
            if view not in self.predictors:
                rebuilt.append(absent(wanted.sum(), width))
                continue
            rows = self._decoded(view, self.predictors[view](completed[wanted]))
            rebuilt.append(
                reindex_rows(rows, np.where(self._reached(sound[wanted], view), np.arange(wanted.sum()), -1))
            )
        return rebuilt

    def fill(self, matrices: list[Matrix], sound: np.ndarray, view: int) -> Matrix:
        """A guess for a view's cells: from the row itself, or where it is mostly empty from other views."""
        features, matrix = self.front_end.transform(matrices), matrices[view]
        own, others = features[view].clone(), sound & (np.arange(len(matrices)) != view)
        thin = (algebra.row_counts(matrix, np.isnan) > matrix.shape[1] / 2) | missing_rows(matrix)
        if (thin := thin & self._reached(others, view)).any():
            completed = self._completed(features[:, thin], tensor(others[thin], features.device))
            own[thin] = self.predictors[view](completed)
        return self._decoded(view, own)

    def _reached(self, sound: np.ndarray, view: int) -> np.ndarray:
        return sound[:, self.linked == self.linked[view]].sum(axis=1) > 0

    def _completed(self, features: Tensor, sound: Tensor, skip: Tensor | None = None) -> Tensor:
        """The joined features, with the nearest anchors' mean in place of each row that is not sound."""
        known, anchors = features * sound.T[..., None], join(self.anchors)
        closeness = torch.cat([join(known), -0.5 * sound], 1)
        # Anchors that share a row tie. The earlier one wins, on every machine.
        order = _TIE * torch.arange(len(anchors), device=anchors.device)[:, None] / len(anchors)
        keys = torch.cat([anchors, self.anchors.square().sum(2).T + order], 1)
        guess = neighbour_mean(anchors, nearest(closeness, keys, self.neighbours, skip))
        joined = join(known + split(guess, len(features)) * (1 - sound.T[..., None]))
        return joined if self.basis is None else joined @ self.basis.directions

    def _decoded(self, view: int, features: Tensor) -> Matrix:
        """With zeros in the rare columns that the front end leaves out of a very wide sparse view."""
        rows, columns = self.decoders[view](features), self.front_end.reducers[view].scaler.columns
        if columns is None or rows.shape[1] == self.widths[view]:
            return rows
        rows = sparse.csr_array(rows)
        shape = (rows.shape[0], self.widths[view])
        return sparse.csr_array((rows.data, columns[rows.indices], rows.indptr), shape=shape)


def _best_rows(trusted: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The samples with the most trusted views, but some for every view, however few have it."""
    order = np.random.default_rng(seed).permutation(len(trusted))
    order = order[np.argsort(-trusted[order].sum(1), kind="stable")]
    needed = (trusted[order] & (trusted[order].cumsum(0) <= count // trusted.shape[1])).any(1)
    return order[np.sort(np.argsort(~needed, kind="stable")[:count])]
