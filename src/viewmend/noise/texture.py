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
DEBUG=False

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


def sound_shares(matrix: Matrix, groups: np.ndarray, n_groups: int, witnesses: Tensor, first: bool) -> np.ndarray:
    """The share of sound rows in each group that is noise, NaN for the others; `groups` (n,) is -1 for none.

    A group is suspect where it is far wider than the tighter ones and hardly structured (a drowned
    signal), or about as wide as the structured ones and not structured at all. The other views'
    trusted features, `witnesses` (V - 1, n, d), can vouch for a suspect.
    """
    rng = np.random.default_rng(0)
    sizes = np.bincount(groups[groups >= 0], minlength=n_groups)
    members = {g: rng.permutation(np.flatnonzero(groups == g))[:_ROWS] for g in np.flatnonzero(sizes >= MIN_GROUP)}
    shares = np.full(n_groups, np.nan)
    if len(members) < 2:
        return shares
    rows, counts = matrix[np.concatenate(list(members.values()))], [len(m) for m in members.values()]
    blocks = dict(zip(members, _comparable(rows).split(counts), strict=True))
    filled = dict(zip(members, torch.tensor(algebra.row_counts(rows, algebra.is_filled)).split(counts), strict=True))
    textures = {group: texture(block) for group, block in blocks.items()}

    def pooled(chosen: list[int]) -> tuple[Texture, float] | None:
        if sizes[chosen].sum() < max(_SMALLEST_REFERENCE * sizes.sum(), MIN_GROUP):
            return None
        counts = {group: int(np.ceil(_ROWS * sizes[group] / sizes[chosen].sum())) for group in chosen}
        block = torch.cat([blocks[group][:count] for group, count in counts.items()])
        positions = np.concatenate([members[group][:count] for group, count in counts.items()])
        return texture(block), _support(block, witnesses[:, positions])

    def condemned(group: int, usual_support: float, why) -> bool:
        seen = witnesses[:, members[group]]
        if filled[group].median() < _FEW_CELLS and matrix.shape[1] > 200:
            return False
        if DEBUG: print('     g',group,sizes[group],why,'W %.2f sup %.2f/%.2f alike %.2f'%(textures[group].correlation,_support(blocks[group], seen),usual_support,_alike(seen)))
        return _support(blocks[group], seen) < max(0.12, usual_support) and ((first and why[:2]!='wh') or _alike(seen) < 0.35)

    accepted: list[int] = []
    for group, own in sorted(textures.items(), key=lambda item: item[1].variance):
        if tighter := pooled(accepted):
            width = own.variance / max(tighter[0].variance, 1e-12)
            if width > 4 and own.correlation < 1 and condemned(group, 0.7 * tighter[1],'drowned %.1f'%width):
                shares[group] = 0
            elif width > 1.9 and _white(own, sizes[group]) and condemned(group, 0,'wide %.1f'%width):
                shares[group] = _RESCUE
        if np.isnan(shares[group]):
            accepted.append(group)
    white = [group for group in accepted if _white(textures[group], sizes[group])]
    if white and (rest := pooled([group for group in accepted if group not in white])):
        for group in white:
            own = textures[group]
            # A mixture with a share s of sound rows keeps s squared of their correlation.
            share = np.sqrt(max(own.correlation - 0.02, 0) / max(rest[0].correlation, 1e-9))
            bare = share < 0.3 and rest[0].correlation > 0.25
            if bare and own.variance > 0.45 * rest[0].variance and condemned(group, 0,'white %.1f %.2f'%(own.variance/rest[0].variance,rest[0].correlation)):
                shares[group] = max(share, _RESCUE)
    return shares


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
    return (cosines - cosines.sum((-2, -1), keepdim=True) / both.sum((-2, -1), keepdim=True).clamp_min(1)) * both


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
    return float((witnesses.sum(1).square().sum(1) - counts).sum() / (counts * (counts - 1)).sum().clamp_min(12))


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
