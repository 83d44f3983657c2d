"""Each group's share of sound rows: its look raises a suspicion, and the other views try it."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from viewmend.data.matrix import Matrix
from viewmend.detect.looks import families
from viewmend.detect.readings import Repeats
from viewmend.detect.texture import examine
from viewmend.prepare import algebra
from viewmend.prepare.reducer import COHERENCE, DISTANCE, MAGNITUDE, NEGATIVES

_OTHER_SCALE, _FAR, _LONELY = 0.8, 1.2, -1.4  # log size, squared distance and density, less their medians
_INCOHERENT = 0.5  # a sixth of the usual coherence, on the looks' scale
_CHANCE = 0.02  # the least share of a group that leaves the other views room to speak for a row


class Look(IntEnum):
    """What a view's own evidence says of a group."""

    USUAL = 0
    INCOHERENT = 1  # its cells do not go together, which is also so near a cloud's centre
    ODD = 2  # far out, nearly a point, or a much repeated reading
    WHITE = 3  # wide, with independent columns
    STRANGE = 4  # unlike all other rows, each other included
    RUINED = 5  # drowned, rescaled, frozen, or with negative counts


class Suspicion(NamedTuple):
    """A view's groups.

    Attributes:
        look: (groups,) each one's `Look`.
        member: (n, groups) the rows to decide on: the group's, or its family's where that was examined.
        family: (n, groups) the rows of each group's family.
    """

    look: Tensor
    member: Tensor
    family: Tensor


def suspect(
    matrix: Matrix,
    member: Tensor,
    looks: Tensor,
    density: Tensor,
    repeats: Repeats,
    witnesses: Tensor,
    first: bool,
) -> Suspicion:
    """Examine the groups of one view.

    Args:
        matrix: The view.
        member: (n, groups) from `Screen.memberships`; zero where a row is missing.
        looks, density: What the groups were found by.
        repeats: The readings that the last groups stand for.
        witnesses, first: See `examine`.
    """
    n_groups = member.shape[1] - len(repeats.readings) - 1
    own, others = member[:, :n_groups], member[:, n_groups:]
    family = families(own)
    kin = own @ algebra.tensor(np.eye(family.max() + 1)[family], own.device)
    traits = torch.stack([looks[:, MAGNITUDE], looks[:, DISTANCE], density], 1)
    size, distance, _ = _beside_median(kin, traits, member.any(1))
    weight, group = kin.max(1)
    groups = group.where(weight > 0.6, -1).cpu().numpy()
    found = examine(matrix, groups, distance > _FAR, np.abs(size) > _OTHER_SCALE, witnesses, first)

    # Where noise is most of the view, it is the sound rows that lie far from the median.
    rest = kin @ algebra.tensor(~found.ruined & ~found.white, kin.device) > 0.5
    _, distance, crowding = _beside_median(kin, traits, rest if rest.any() else member.any(1))
    negatives, coherence = _means(own, looks[:, [NEGATIVES, COHERENCE]]).T
    causes = {
        Look.RUINED: found.ruined[family] | (negatives > 0.5),
        Look.WHITE: found.white[family],
        Look.STRANGE: ((distance > _FAR) & (crowding < _LONELY))[family],
        Look.ODD: found.odd[family],
        Look.INCOHERENT: coherence < _INCOHERENT,
    }
    readings = np.select([repeats.certain, repeats.odd], [Look.RUINED, Look.ODD])
    look = np.r_[np.select(list(causes.values()), list(causes)), Look.STRANGE, readings]
    whole = torch.cat([kin[:, family], others], 1)
    verdicts = torch.as_tensor(look, device=own.device)
    return Suspicion(verdicts, whole.where(verdicts >= Look.ODD, member), whole)


def sound_shares(
    suspicion: Suspicion, agreement: Tensor, witnesses: Tensor, look: Tensor, points: Tensor
) -> Tensor:
    """(groups,) each group's share of sound rows, by its agreement with the other views beside the usual.

    Sound groups, such as short documents, can agree half as well as the rest. So a usual group loses trust
    only where it is surely below that. The worse its look, the less benefit of the doubt it gets.

    Args:
        suspicion: One view's groups.
        agreement: (n, V) of each of its rows with the sample's other rows.
        witnesses: (n, V) how far those other rows are trusted.
        look: (n,) how far its own rows are.
        points: (V, n, d) all views in the anchors' space.
    """
    member, family = suspicion.member, suspicion.family
    agreement = agreement * witnesses
    usual = (look @ agreement / (look @ witnesses).clamp_min(1)).clamp_min(0)
    expected, found = witnesses @ usual.square(), agreement @ usual
    total = (expected @ member).clamp_min(1e-9)
    ratio = found @ member / total
    error = ((found[:, None] - ratio * expected[:, None]) * member).square().sum(0).sqrt() / total
    margin = 1.5 * error + 2 / (witnesses.amax(1) @ member).clamp_min(1)
    # Classes that this view merges agree poorly. But noise strikes at random, and they do not.
    of_family = (found @ family / (expected @ family).clamp_min(1e-9)).clamp(_CHANCE, 1)
    at_most = (ratio + margin) / of_family.where(_foretold(family, witnesses, points), 1)

    heard = (usual.max() > 0.03) & (total > 1e-6)
    clear = ((usual.max() - 0.07) / 0.08).clamp(0, 1)
    general = 1 - (clear * (0.5 - at_most) / 0.4).clamp(0, 0.99) * heard
    shares = {
        Look.USUAL: general,
        Look.INCOHERENT: (at_most / 0.8).clamp(_CHANCE, 1).where(heard, 1),
        Look.ODD: general.minimum((5 * at_most - 4).clamp_min(0.01).where(heard, 1)),
        Look.WHITE: ((ratio - margin) * heard).clamp(_CHANCE, 1),
        Look.STRANGE: torch.full_like(general, 0.1),
    }
    return torch.stack([share * (suspicion.look == look) for look, share in shares.items()]).sum(0)


def _means(member: Tensor, values: Tensor) -> np.ndarray:
    return (member.T @ values / member.sum(0).clamp_min(1)[:, None]).cpu().numpy()


def _beside_median(member: Tensor, values: Tensor, rows: Tensor) -> np.ndarray:
    """(traits, groups) each group's mean, less the median of some rows."""
    return _means(member, values - values[rows].quantile(0.5, dim=0)).T


def _foretold(member: Tensor, witnesses: Tensor, points: Tensor) -> Tensor:
    """(groups,) whether the samples in a group differ from the others in one of the witnessing views."""
    weights = torch.stack([member, 1 - member]).mT[:, None] * witnesses.T[:, None]
    counts = weights.sum(3).clamp_min(1e-3)
    inside, outside = weights @ points / counts[..., None]
    return ((inside - outside).square().sum(2) - 3 * (1 / counts).sum(0) > 0.15).any(0)
