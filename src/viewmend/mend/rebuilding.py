"""Rebuild a sample's bad rows, in their original units, from its sound ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from viewmend.data.matrix import Matrix
from viewmend.data.stored import stored
from viewmend.prepare import algebra
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.kinds import SPARSE_SHARE
from viewmend.prepare.neighbours import (
    ANCHORS,
    NEIGHBOURS,
    fill_from_neighbours,
    join,
    nearest,
    neighbour_mean,
    split,
)

_ROWS = 3000
_DECODED_CELLS = 2**23


@stored("ridge", 1, "slope intercept")
@dataclass
class Ridge:
    """A linear map whose penalty was chosen by generalised cross-validation."""

    slope: Tensor
    intercept: Tensor

    @classmethod
    def fit(cls, inputs: Tensor, targets: Tensor) -> Self:
        centre, mean = inputs.mean(0), targets.mean(0)
        inputs, targets = (inputs - centre).double(), (targets - mean).double()
        variances, axes = algebra.principal_axes(inputs.T @ inputs)
        moments = axes.T @ (inputs.T @ targets)
        penalties = torch.logspace(-3, 3, 13, device=inputs.device)[:, None]
        gains = (moments.square().sum(1) * (variances + 2 * penalties) / (variances + penalties) ** 2).sum(1)
        freedom = (len(inputs) - 1 - (variances / (variances + penalties)).sum(1)).clamp_min(1e-3)
        penalty = penalties[((targets.square().sum() - gains) / freedom**2).argmin()]
        slope = (axes @ (moments / (variances + penalty)[:, None])).float()
        return cls(slope, mean - centre @ slope)

    def __call__(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.intercept, inputs, self.slope)


@stored("decoder", 1, "centre slope mean scale non_negative filled whole")
@dataclass
class Decoder:
    """From one view's features back to its columns.

    Attributes:
        slope: (e, d) in units of `scale`, around `mean`, for the columns that the front end uses.
        non_negative: (d,) the columns in which no trusted value was negative.
        filled: How many cells a rebuilt row of a sparse view fills; None for a dense view.
        whole: Whether the trusted values were whole numbers.
    """

    centre: Tensor
    slope: Tensor
    mean: np.ndarray
    scale: np.ndarray
    non_negative: np.ndarray
    filled: int | None
    whole: bool

    @classmethod
    def fit(cls, rows: Matrix, features: Tensor) -> Self:
        rows = algebra.compact(algebra.as_float(rows))
        mean, scale = algebra.column_moments(rows)
        known = algebra.without_nan(rows)
        centred = algebra.without_nan(rows - mean) if isinstance(rows, np.ndarray) else known
        standard = algebra.scale_columns(centred, (scale > 0) / np.maximum(scale, algebra.TINY))
        centre = features.mean(0)
        features = features - centre
        gram = features.T @ features + 0.05 * torch.eye(features.shape[1], device=features.device)
        slope = torch.linalg.solve(gram, algebra.times(standard.T, features).T).contiguous()
        values = algebra.entries(known)
        negatives = algebra.column_counts(algebra.entrywise(known, lambda x: np.minimum(x, 0)))
        filled = algebra.row_counts(known, algebra.is_filled).mean()
        few = filled < (SPARSE_SHARE if isinstance(rows, np.ndarray) else 0.5) * rows.shape[1]
        whole = bool((values == np.rint(values)).all())
        return cls(centre, slope, mean, scale, negatives == 0, round(filled + 0.499) if few else None, whole)

    def __call__(self, features: Tensor) -> Matrix:
        blocks = features.split(max(1, _DECODED_CELLS // len(self.mean)))
        if self.filled is None:
            return np.vstack([self._expected(block) for block in blocks])
        return sparse.vstack([self._largest(self._expected(block)) for block in blocks], format="csr")

    def _expected(self, features: Tensor) -> np.ndarray:
        values = ((features - self.centre) @ self.slope).cpu().numpy() * self.scale + self.mean
        return np.maximum(values, np.where(self.non_negative, 0, -np.inf), out=values)

    def _largest(self, expected: np.ndarray) -> sparse.csr_array:
        """Keep as many cells as a sound row fills; a count that is kept is at least 1."""
        columns = torch.from_numpy(np.abs(expected)).topk(self.filled or 0).indices.sort().values.numpy()
        values = np.take_along_axis(expected, columns, 1)
        values = np.sign(values) * np.maximum(np.rint(np.abs(values)), 1) if self.whole else values
        starts = np.arange(len(values) + 1) * columns.shape[1]
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=expected.shape)


@stored("mender", 1, "front_end anchors predictors decoders widths")
@dataclass
class Mender:
    """Predicts a view's features from a sample's sound views and its nearest anchors, then decodes them.

    Attributes:
        anchors: (V, m, e) the rectified features of at most `ANCHORS` samples.
    """

    front_end: FrontEnd
    anchors: Tensor
    predictors: list[Ridge]
    decoders: list[Decoder]
    widths: list[int]

    @classmethod
    def fit(cls, matrices: list[Matrix], trusted: np.ndarray, front_end: FrontEnd, seed: int) -> Self:
        """Learn from the rows that `trusted` (n, V) marks."""
        order = np.random.default_rng(seed).permutation(len(trusted))
        order = order[np.argsort(-trusted[order].sum(1), kind="stable")][:_ROWS]
        matrices, trusted = [matrix[order] for matrix in matrices], trusted[order]
        features = front_end.transform(matrices)
        sound = algebra.tensor(trusted, features.device)
        anchors = fill_from_neighbours(features, sound, torch.ones_like(sound[0]))[:, :ANCHORS].contiguous()
        mender = cls(front_end, anchors, [], [], [matrix.shape[1] for matrix in matrices])
        for view, matrix in enumerate(matrices):
            rows = np.flatnonzero(trusted[:, view]) if trusted[:, view].any() else np.arange(len(trusted))
            others = sound[rows].index_fill(1, torch.tensor(view, device=sound.device), 0)
            itself = torch.as_tensor(rows.clip(max=anchors.shape[1] - 1), device=sound.device)
            inputs = mender._completed(features[:, rows], others, itself)
            mender.predictors.append(Ridge.fit(inputs, features[view, rows]))
            columns = front_end.reducers[view].scaler.columns
            own = matrix[rows] if columns is None else matrix[rows][:, columns]
            mender.decoders.append(Decoder.fit(own, features[view, rows]))
        return mender

    def _completed(self, features: Tensor, sound: Tensor, skip: Tensor | None = None) -> Tensor:
        """The joined features, with the nearest anchors' mean in place of each row that is not sound."""
        known, anchors = features * sound.T[..., None], join(self.anchors)
        closeness = torch.cat([join(known), -0.5 * sound], 1)
        keys = torch.cat([anchors, self.anchors.square().sum(2).T], 1)
        guess = neighbour_mean(anchors, nearest(closeness, keys, NEIGHBOURS, skip))
        return join(known + split(guess, len(features)) * (1 - sound.T[..., None]))

    def rebuild(self, matrices: list[Matrix], sound: np.ndarray) -> list[Matrix]:
        """For each view, its rows that `sound` (n, V) does not mark, rebuilt."""
        features = self.front_end.transform(matrices)
        completed = self._completed(features, algebra.tensor(sound, features.device))
        return [
            self._widened(view, self.decoders[view](predictor(completed[~sound[:, view]])))
            for view, predictor in enumerate(self.predictors)
        ]

    def _widened(self, view: int, rows: Matrix) -> Matrix:
        """Put back, as zeros, the rarely filled columns that the front end leaves out of a very wide view."""
        columns = self.front_end.reducers[view].scaler.columns
        if columns is None:
            return rows
        rows = sparse.csr_array(rows)
        shape = (rows.shape[0], self.widths[view])
        return sparse.csr_array((rows.data, columns[rows.indices], rows.indptr), shape=shape)
