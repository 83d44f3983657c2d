"""Whether a group of rows looks like noise: wide, with columns that say nothing about each other."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.matrix import Matrix, to_dense
from viewmend.detect.looks import MIN_GROUP
from viewmend.prepare import algebra

_ROWS = 160  # of each group
_COLUMNS = 2048
_SMALLEST_REFERENCE = 0.025
_FEW_CELLS = 10  # rows of a wide view that fill fewer cells are too short to show structure
_PIECE = 50
_WHITE = 0.14  # columns that go together less than this are independent
_WHITENED = -0.6  # rows this much less alike than chance were whitened together, and are not noise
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
    """For each group, whether it is ruined, white or odd; see `examine`."""

    ruined: np.ndarray
    white: np.ndarray
    odd: np.ndarray


def examine(
    matrix: Matrix, groups: np.ndarray, far: np.ndarray, scaled: np.ndarray, witnesses: Tensor, first: bool
) -> Findings:
    """Judge groups of rows by their texture. The other views can vouch for a suspect.

    A group is ruined where it is the sound rows on another scale, or far wider and hardly structured. It is
    white where it is at least about as wide and not structured at all. It is odd where it lies far out or is
    nearly a point, and is neither a cluster nor a batch, which would follow the other views.

    Args:
        matrix: The view.
        groups: (n,) each row's group, or -1.
        far: For each group, whether it lies far from the view's centre.
        scaled: For each group, whether its values are much larger or smaller than the view's.
        witnesses: (V - 1, n, d) the other views' trusted features, zero elsewhere.
        first: The witnesses have not been screened yet, and may share this view's noise.
    """
    ruined, white, odd = np.zeros((3, len(far)), bool)
    sizes = np.bincount(groups[groups >= 0], minlength=len(far))
    if np.sum(sizes >= MIN_GROUP) < 2:
        return Findings(ruined, white, odd)
    line_up = _LineUp(matrix, groups, sizes, witnesses)
    by_width = sorted(line_up.textures, key=lambda group: line_up.textures[group].variance)
    usual = [group for group in by_width if not scaled[group]]
    for group in by_width:
        ruined[group] = scaled[group] and line_up.differs_only_in_scale(group, usual)

    # Noise may be most of the view, so the tightest groups set the standard. One tight cluster would
    # condemn all others, so a suspect is heard again beside all that were accepted.
    accepted: list[int] = []
    suspects = [group for group in by_width if not ruined[group]]
    for _ in range(2):
        for group in [group for group in suspects if group not in accepted]:
            drowned, wide = line_up.too_wide(group, accepted, first)
            noise = wide and line_up.surrounds(group, accepted)
            # Much noise among the anchors can seem to agree, so it is set aside before it is heard.
            drowned = drowned or (first and sizes[group] > 0.1 * sizes.sum())
            ruined[group], white[group] = noise and drowned, noise and not drowned
            accepted += [] if wide else [group]

    everyone = line_up.pooled(accepted)
    plain = [group for group in accepted if _white(line_up.textures[group], sizes[group], everyone)]
    structured = [
        group for group in accepted if line_up.textures[group].correlation > _WHITE + 6 / sizes[group]
    ]
    for group in plain:
        white[group] = line_up.lacks_structure(group, structured)

    # The mixture can split off a piece of the noise that is too small to convict by itself.
    convicted = [group for group in suspects if ruined[group] or white[group]]
    for group in [group for group in accepted if sizes[group] < _PIECE and not white[group]]:
        rest = [other for other in accepted if other != group and not white[other]]
        white[group] = line_up.is_piece_of(group, convicted, rest)

    near = [group for group in accepted if not far[group]]
    if len(suspects) > 1 and (pooled := line_up.pooled(near)):
        for group in suspects:
            if ruined[group] or white[group]:
                continue
            width = line_up.textures[group].variance / max(pooled.variance, 1e-12)
            if far[group] or width < 0.05:
                batch = 0.4 < width < 2
                odd[group] = not line_up.vouched_for(group, near, keeps_signal=True, may_be_batch=batch)
    return Findings(ruined, white, odd)


class _LineUp:
    """A few rows of each group, on a common scale."""

    def __init__(self, matrix: Matrix, groups: np.ndarray, sizes: np.ndarray, witnesses: Tensor) -> None:
        rng = np.random.default_rng(0)
        chosen = np.flatnonzero(sizes >= MIN_GROUP).tolist()
        members = [rng.permutation(np.flatnonzero(groups == group))[:_ROWS] for group in chosen]
        positions = np.concatenate(members)
        rows = matrix[positions]
        self.sizes, self.width = sizes, matrix.shape[1]
        self.raw, self.witnesses = _most_used(rows), witnesses[:, positions]
        self.rows, self.any_alike = _comparable(self.raw), _alike(witnesses)
        self.alike = {group: _alike(witnesses[:, np.flatnonzero(groups == group)]) for group in chosen}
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

    def too_wide(self, group: int, accepted: list[int], first: bool) -> tuple[bool, bool]:
        """Whether the group is far wider than the accepted ones, and whether it is too wide at all."""
        if not (rest := self.pooled(accepted)):
            return False, False
        own, size = self.textures[group], self.sizes[group]
        width = own.variance / max(rest.variance, 1e-12)
        if rest.correlation < 0.25 and width < 1 + 30 / self.width:  # the core of one cloud is that tight
            return False, False
        drowned = (width > 4 and own.correlation < 1) or (width > 2.5 and own.correlation < 6 / size)
        drowned = drowned and own.correlation > _WHITENED
        wide = drowned or (width > 1.9 and _white(own, size, rest))
        return drowned, wide and not self.vouched_for(
            group, accepted, keeps_signal=drowned, may_be_cluster=not first
        )

    def lacks_structure(self, group: int, structured: list[int]) -> bool:
        """Whether the group spreads as the structured ones do, but with its columns drawn one by one."""
        own, rest = self.textures[group], self.pooled(structured)
        return bool(
            rest
            and rest.correlation > max(1, 11 * (own.correlation - 0.02))
            and own.variance > 0.45 * rest.variance
            and self.surrounds(group, structured)
            and not self.vouched_for(group, structured)
        )

    def is_piece_of(self, group: int, convicted: list[int], others: list[int]) -> bool:
        """Whether the group is as wide as the convicted, unlike the others, and shows no structure."""
        own, noise, rest = self.textures[group], self.pooled(convicted), self.pooled(others)
        return bool(
            noise
            and rest
            and own.variance > max(1.4 * rest.variance, 0.7 * noise.variance)
            and own.correlation < 0.1 + 6 / self.sizes[group]
            and not self.vouched_for(group, others)
        )

    def surrounds(self, group: int, others: list[int]) -> bool:
        """Whether the others' values lie within the group's range. A cluster lies beside them instead."""
        own, rest = self.raw[self.members[group]], self.raw[self._pool(others)]
        low, high = np.fmin.reduce(own), np.fmax.reduce(own)
        margin = (high - low) * (0.02 + 4 / len(own))
        return bool(np.mean((rest < low - margin) | (rest > high + margin)) < 0.04 + 1 / len(own))

    def differs_only_in_scale(self, group: int, others: list[int]) -> bool:
        """Whether the rows point as the others do, as after a fault of gain, and are no cluster."""
        if not self.pooled(others):
            return False
        sides = self.members[group], self._pool(others)
        fills = sorted(np.median(self.filled[rows]) for rows in sides)
        own, rest = (_directions(self.raw[rows]) for rows in sides)
        ours, theirs = (texture(_comparable(rows)).correlation for rows in (own, rest))
        if fills[1] > 2 * fills[0] or ours > 3 * theirs + 0.1:  # it is the others that are drowned
            return False
        spread = rest.var(0).sum()
        apart = np.square(own.mean(0) - rest.mean(0)).sum() - spread * (1 / len(own) + 1 / len(rest))
        return bool(apart < 0.12 * spread) and not self._is_cluster(group, 0.03)

    def _is_cluster(self, group: int, likeness: float = 0.08) -> bool:
        """Whether the other views find these samples alike, and more so than they find any samples."""
        least = max(likeness, self.any_alike + likeness / 2) + 1 / len(self.members[group])
        return self.alike[group] > least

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
            or (may_be_cluster and self._is_cluster(group))
            or (self.width > 200 and np.median(self.filled[own]) < _FEW_CELLS)
            or (self.width < _NARROW and usual < 0.15)
        )


def has_structure(rows: Matrix) -> bool:
    """Whether the columns go together more than chance would have it."""
    return rows.shape[0] > 1 and texture(_comparable(_most_used(rows))).correlation > 0.03 + 6 / rows.shape[0]


def _white(own: Texture, size: int, beside: Texture | None) -> bool:
    """Whether there are rows enough to tell that the columns are independent.

    Fewer rows will do `beside` rows whose columns go together strongly.
    """
    most = max(beside.correlation / 11 if beside else 0, _WHITE)
    return _WHITENED < own.correlation < _WHITE and max(own.correlation, 0) + 4 / size < most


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


def _most_used(rows: Matrix) -> np.ndarray:
    if rows.shape[1] > _COLUMNS:
        rows = rows[:, np.sort(np.argsort(-algebra.column_counts(rows), kind="stable")[:_COLUMNS])]
    return to_dense(algebra.as_float(rows))


def _directions(rows: np.ndarray) -> np.ndarray:
    rows = np.nan_to_num(rows.astype(np.float64))
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-100)


def _comparable(rows: np.ndarray) -> Tensor:
    """Dense standardised columns with their tails drawn in, whatever kind of view this is."""
    uses = algebra.column_counts(rows)
    mean, deviation = algebra.column_moments(rows)
    factors = (uses / len(rows)) ** 0.25 / np.maximum(deviation, algebra.TINY)  # rare columns count less
    standard = (rows - mean.astype(rows.dtype)) * factors.astype(rows.dtype)
    return torch.from_numpy(np.arcsinh(standard.astype(np.float32, copy=False))).nan_to_num()
