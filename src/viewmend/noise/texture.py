"""Whether a group of rows looks like noise: wide, with columns that say nothing about each other."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.matrix import Matrix, to_dense
from viewmend.features import algebra
from viewmend.noise.looks import MIN_GROUP

_ROWS = 160  # of each group
_COLUMNS = 2048
_SMALLEST_REFERENCE = 0.025
_FEW_CELLS = 10  # rows of a wide view that fill fewer cells are too short to show structure
_RESCUE = 0.02  # leaves the other views room to speak for a row
_NARROW = 5  # fewer columns than this can look independent by chance


class Texture(NamedTuple):
    """A group's typical squared distance from its centre, and how much its columns go together.

    Attributes:
        structure: The sum of squared covariances between different columns, at unit row length.
        correlation: That sum over the same one for single columns; 0 for independent columns.
    """

    variance: float
    structure: float
    correlation: float


def texture(rows: Tensor) -> Texture:
    """Sums run over pairs of different rows, so that few rows and many columns cause no bias."""
    rows = rows - rows.mean(0)
    unit = normalize(rows)
    n_pairs = max(len(rows) * (len(rows) - 1), 1)
    squares = unit.square()
    single = float(squares.sum(0).square().sum() - squares.square().sum()) / n_pairs
    structure = float(_cosines(unit).square().sum()) / n_pairs - single
    return Texture(float(rows.square().sum(1).median()), structure, structure / max(single, 1e-9))


class Findings(NamedTuple):
    """For each group: its share of sound rows if it is noise (else NaN), and whether it is merely odd."""

    shares: np.ndarray
    odd: np.ndarray


def examine(matrix: Matrix, groups: np.ndarray, far: np.ndarray, witnesses: Tensor, first: bool) -> Findings:
    """Judge groups of rows by their texture. The other views can vouch for a suspect.

    A group is noise where it is wider than the tighter ones and hardly structured, or about as wide as the
    structured ones and not structured at all. It is odd where it lies far out or is nearly a point, and
    is neither a cluster nor a batch, which would be as wide as the rest and follow the other views.

    Args:
        matrix: The view.
        groups: (n,) each row's group, or -1.
        far: For each group, whether it lies far from the view's centre.
        witnesses: (V - 1, n, d) the other views' trusted features, zero elsewhere.
        first: The witnesses have not been screened yet, and may share this view's noise.
    """
    shares, odd = np.full(len(far), np.nan), np.zeros(len(far), bool)
    sizes = np.bincount(groups[groups >= 0], minlength=len(far))
    if np.sum(sizes >= MIN_GROUP) < 2:
        return Findings(shares, odd)
    line_up = _LineUp(matrix, groups, sizes, witnesses)
    accepted: list[int] = []
    for group, own in sorted(line_up.textures.items(), key=lambda item: item[1].variance):
        if tighter := line_up.pooled(accepted):
            width = own.variance / max(tighter.variance, 1e-12)
            drowned = (width > 4 and own.correlation < 1) or (
                width > 2.5 and own.correlation < 6 / sizes[group]
            )
            suspect = drowned or (width > 1.9 and _white(own, sizes[group]))
            if suspect and not line_up.vouched_for(
                group, accepted, keeps_signal=drowned, may_be_cluster=not first
            ):
                shares[group] = 0 if drowned else _RESCUE
                continue
        accepted.append(group)

    white = [group for group in accepted if _white(line_up.textures[group], sizes[group])]
    structured = [group for group in accepted if group not in white]
    if white and (rest := line_up.pooled(structured)) and rest.correlation > 0.25:
        for group in white:
            own = line_up.textures[group]
            # A mixture with a share s of sound rows keeps s squared of their correlation.
            share = np.sqrt(max(own.correlation - 0.02, 0) / rest.correlation)
            if (
                share < 0.3
                and own.variance > 0.45 * rest.variance
                and not line_up.vouched_for(group, structured)
            ):
                shares[group] = max(share, _RESCUE)

    near = [group for group in accepted if not far[group]]
    if len(accepted) > 1 and (rest := line_up.pooled(near)):
        for group in accepted:
            width = line_up.textures[group].variance / max(rest.variance, 1e-12)
            if far[group] or width < 0.05:
                odd[group] = not line_up.vouched_for(
                    group, near, keeps_signal=True, may_be_batch=0.4 < width < 2
                )
    return Findings(shares, odd)


class _LineUp:
    """A few rows of each group, on a common scale."""

    def __init__(self, matrix: Matrix, groups: np.ndarray, sizes: np.ndarray, witnesses: Tensor) -> None:
        rng = np.random.default_rng(0)
        chosen = np.flatnonzero(sizes >= MIN_GROUP).tolist()
        members = [rng.permutation(np.flatnonzero(groups == group))[:_ROWS] for group in chosen]
        positions = np.concatenate(members)
        rows = matrix[positions]
        self.sizes, self.width = sizes, matrix.shape[1]
        self.rows, self.witnesses = _comparable(rows), witnesses[:, positions]
        self.filled = algebra.row_counts(rows, algebra.is_filled)
        self.members = {group: np.flatnonzero(groups[positions] == group) for group in chosen}
        self.textures = {group: texture(self.rows[rows]) for group, rows in self.members.items()}

    def pooled(self, groups: list[int]) -> Texture | None:
        """The texture of these groups together, if they are rows enough to compare others with."""
        enough = self.sizes[groups].sum() >= max(_SMALLEST_REFERENCE * self.sizes.sum(), MIN_GROUP)
        return texture(self.rows[self._pool(groups)]) if enough else None

    def _pool(self, groups: list[int]) -> np.ndarray:
        counts = np.ceil(_ROWS * self.sizes[groups] / self.sizes[groups].sum()).astype(int)
        return np.concatenate(
            [self.members[group][:count] for group, count in zip(groups, counts, strict=True)]
        )

    def vouched_for(
        self,
        group: int,
        accepted: list[int],
        *,
        keeps_signal: bool = False,
        may_be_cluster: bool = True,
        may_be_batch: bool = False,
    ) -> bool:
        """Whether the other views follow the group's rows, or see a cluster in them, or nobody can tell."""
        own, rest = self.members[group], self._pool(accepted)
        support, usual = (_support(self.rows[rows], self.witnesses[:, rows]) for rows in (own, rest))
        return (
            support > max(0.12, 0.7 * usual * keeps_signal)
            or (may_be_batch and support > 0.4 * usual - 0.02)
            or (may_be_cluster and _alike(self.witnesses[:, own]) > 0.08 + 1 / len(own))
            or (self.width > 200 and np.median(self.filled[own]) < _FEW_CELLS)
            or (self.width < _NARROW and usual < 0.15)
        )


def has_structure(rows: Matrix) -> bool:
    """Whether the columns go together more than chance would have it."""
    return rows.shape[0] > 1 and texture(_comparable(rows)).correlation > 0.03 + 6 / rows.shape[0]


def _white(own: Texture, size: int) -> bool:
    """Whether there are rows enough to tell that the columns are independent."""
    return max(own.correlation, 0) + 4 / size < 0.14


def _cosines(unit: Tensor) -> Tensor:
    """(..., n, n) cosines between different rows, less their mean; 0 for a row of zeros."""
    there = unit.any(-1).float()
    both = there[..., None] * there[..., None, :] * (1 - torch.eye(unit.shape[-2]))
    cosines = unit @ unit.mT * both
    return (
        cosines - cosines.sum((-2, -1), keepdim=True) / both.sum((-2, -1), keepdim=True).clamp_min(1)
    ) * both


def _support(rows: Tensor, witnesses: Tensor) -> float:
    """How far rows that resemble each other here do so in another view too, less what chance gives."""
    if not len(witnesses):
        return 0.0
    there = witnesses.any(-1, keepdim=True)
    counts = there.sum(1, keepdim=True).clamp_min(1)
    theirs = _cosines(normalize((witnesses - witnesses.sum(1, keepdim=True) / counts) * there, dim=-1))
    own = _cosines(normalize(rows - rows.mean(0))) * (theirs != 0)
    correlations = torch.cosine_similarity(own.flatten(1), theirs.flatten(1))
    return float((correlations - 3 / counts.flatten()).max())


def _alike(witnesses: Tensor) -> float:
    """The mean cosine between these samples in the other views: high for a true cluster."""
    counts = witnesses.any(-1).sum(1)
    return float(
        (witnesses.sum(1).square().sum(1) - counts).sum() / (counts * (counts - 1)).sum().clamp_min(12)
    )


def _comparable(rows: Matrix) -> Tensor:
    """Dense standardised columns with their tails drawn in, whatever kind of view this is."""
    uses = algebra.column_counts(rows)
    if rows.shape[1] > _COLUMNS:
        kept = np.sort(np.argsort(-uses, kind="stable")[:_COLUMNS])
        rows, uses = rows[:, kept], uses[kept]
    rows = to_dense(algebra.as_float(rows))
    mean, deviation = algebra.column_moments(rows)
    factors = (uses / len(rows)) ** 0.25 / np.maximum(deviation, algebra.TINY)  # rare columns count less
    standard = (rows - mean.astype(rows.dtype)) * factors.astype(rows.dtype)
    return torch.from_numpy(np.arcsinh(standard.astype(np.float32, copy=False))).nan_to_num()
