"""Belief propagation between a sample's rows: from each tie's likelihood ratio to which row is misplaced."""

from typing import NamedTuple

import torch
from torch import Tensor

from viewmend.detect.mixups import settings

_PASSES = 3
_LARGEST_LOG = 30.0


class Beliefs(NamedTuple):
    """What is believed of each row, given its own sample.

    Attributes:
        sound: (n, V) the probability that it is neither garbage nor misplaced.
        misplaced: (n, V) the probability that it is another sample's.
        evidence: (n, V) the log likelihood ratio that the sample's other rows give it.
        witnesses: (n, 2T) along each of `directed`, the witness's log odds of being sound without that tie.
    """

    sound: Tensor
    misplaced: Tensor
    evidence: Tensor
    witnesses: Tensor


def directed(pairs: Tensor) -> Tensor:
    """(2, 2T) the judged view and its witness: each of the (T, 2) ties as it stands, then each reversed."""
    return torch.cat([pairs, pairs.flip(1)]).T


def propagate(
    ratios: Tensor, pairs: Tensor, look: Tensor, heard: Tensor, shares: Tensor, alike: Tensor
) -> Beliefs:
    """A row's witness counts as far as it is sound itself, going by its look and by its other ties.

    Args:
        ratios: (n, T) each tie's log likelihood ratio.
        pairs: (T, 2) each tie's views.
        look: (n, V) the probability that the row is no garbage.
        heard: (n, V) True where a row can be compared with others.
        shares: (V,) each view's share of misplaced rows.
        alike: (V,) the correlation between what a view's witnesses say.
    """
    judged, witness = directed(pairs)
    to_view = torch.eye(look.shape[1], device=look.device)[judged]
    ratios = ratios.repeat(1, 2) * heard[:, judged]
    prior = (look * (1 - shares)).logit(1e-6)
    evidence, messages = torch.zeros_like(prior), torch.zeros_like(ratios)
    for _ in range(_PASSES if len(pairs) > 1 else 1):
        odds = (prior + evidence).masked_fill(~heard, -torch.inf)[:, witness] - messages.roll(len(pairs), 1)
        messages = testimony(ratios, odds) * redundancy(odds.sigmoid() @ to_view, alike)[:, judged]
        evidence = messages @ to_view
    belief = prior + evidence
    misplaced = (-belief).sigmoid() * look * shares / (1 - look * (1 - shares))
    return Beliefs(belief.sigmoid(), misplaced, evidence, odds)


def testimony(ratio: Tensor, odds: Tensor) -> Tensor:
    """What a log likelihood ratio is worth from a witness with these log odds of being sound."""
    return (odds.sigmoid() * ratio.clamp_max(_LARGEST_LOG).exp() + (-odds).sigmoid()).log()


def redundancy(witnesses: Tensor, alike: Tensor) -> Tensor:
    """What one of so many witnesses counts, given their correlation: one over the design effect."""
    return 1 / (1 + (witnesses - 1).clamp_min(0) * alike)


def rivals(misplaced: Tensor, pairs: Tensor) -> Tensor:
    """(n, V) for each row, the highest `misplaced` among the rows that it is tied to."""
    judged, witness = directed(pairs)
    at = judged.expand(len(misplaced), -1)
    return torch.zeros_like(misplaced).scatter_reduce(1, at, misplaced[:, witness], "amax")


def verdict(beliefs: Beliefs, pairs: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's clean probability, and whether it is in a conflict that nothing resolves; both (n, V).

    Two rows that cannot both be right are each half as likely to be the wrong one. Such a conflict counts in
    full against both, so a row also bears its rival's blame, up to as much as its own.
    """
    own, rival = beliefs.misplaced, rivals(beliefs.misplaced, pairs)
    clean = beliefs.sound * (1 - torch.minimum(own, rival) / (1 - own).clamp_min(own))
    unresolved = (clean < 0.5) & (beliefs.sound > 1 - settings.CLEAR) & (rival > 1 - settings.CLEAR)
    return clean, unresolved & (own > 1 - beliefs.sound - own)
