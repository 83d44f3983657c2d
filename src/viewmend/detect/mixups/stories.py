"""Weigh the ways in which a row can have come to its place: a swap, a shift, a move or a duplicate."""

from typing import NamedTuple

import numpy as np

from viewmend.detect.mixups import settings

STORIES = ("swap", "shift", "move", "duplicate")
SWAP, SHIFT, MOVE, DUPLICATE = range(len(STORIES))
_PASSES = 6


class Candidates(NamedTuple):
    """One view's m doubted rows among n gathered samples, and k possible owners of each.

    Attributes:
        rows, owners: (m,) and (m, k) positions among the gathered samples.
        fit: (m, k) the likelihood ratio that the row belongs to the owner; 0 for a mere filler.
        fit_back: (m, k) the same for the owner's row and this sample, over that for the owner's own sample.
        adjacent: (m, k) the two are on neighbouring lines.
        copied: (m, k) where their two rows are equal, the share of rows that equal no other; else 0.
        odds: (n,) that a sample's row is misplaced, going by that sample alone.
        vacant: (n,) the probability that a sample lacks its own row.
        total: The number of all samples, gathered or not.
    """

    rows: np.ndarray
    owners: np.ndarray
    fit: np.ndarray
    fit_back: np.ndarray
    adjacent: np.ndarray
    copied: np.ndarray
    odds: np.ndarray
    vacant: np.ndarray
    total: int


def weigh_stories(found: Candidates) -> tuple[np.ndarray, ...]:
    """The rows, the probability that each is misplaced, and its owner and story, or -1 where not clear.

    A swap needs the owner's row to fit here, a shift or a move needs the owner to lack its row, and a
    duplicate needs neither. An owner that a better story accounts for is not free for another, so the stories
    are weighed in a few passes.
    """
    rows, owners = found.rows, found.owners
    prior = (1 - settings.NEIGHBOURS) / found.total + settings.NEIGHBOURS / 2 * found.adjacent
    claim = found.odds[rows, None] * found.fit / 4
    duplicate = claim * (prior + found.copied)
    odds, vacant, swap = found.odds.copy(), found.vacant.copy(), np.zeros_like(claim)
    line = np.full(len(odds), -1)
    line[rows] = np.arange(len(rows))
    returned = (owners[line[owners]] == rows[:, None, None]) & (line[owners] >= 0)[..., None]
    unsure = found.odds[rows] * settings.NO_OWNER
    others = odds[owners]
    for _ in range(_PASSES):
        swap = claim * prior * found.fit_back / (1 + others)
        move = claim * prior * vacant[owners] * found.total / max(found.vacant.sum(), 1)
        unswapped = unsure + (move + duplicate).sum(1)
        odds[rows] = unswapped + swap.sum(1)
        vacant[rows] = unswapped / (1 + odds[rows])
        # The owner's odds without its swap with this row, summed anew: the difference would lose all digits.
        rest = unswapped[line[owners]] + (swap[line[owners]] * ~returned).sum(2)
        others = np.where(line[owners] >= 0, rest, found.odds[owners])
    by_story = np.stack([swap, move * found.adjacent, move * ~found.adjacent, duplicate], 2)
    chances = by_story / (1 + odds[rows, None, None])
    # A sample has one row of its own, so rows that claim the same place share it.
    taken = np.bincount(owners.ravel(), chances[..., :DUPLICATE].sum(2).ravel(), len(odds))
    chances[..., :DUPLICATE] /= np.maximum(taken[owners], 1)[..., None]
    best = np.arange(len(rows)), chances.sum(2).argmax(1)
    clear = chances[best].sum(1) >= settings.CLEAR
    owner, story = np.where(clear, owners[best], -1), np.where(clear, chances[best].argmax(1), -1)
    return rows, odds[rows] / (1 + odds[rows]), owner, story
