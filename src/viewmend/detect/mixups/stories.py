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
        adjacent: (m, k) where the two are on neighbouring lines, 1, or less if neighbours are alike anyway.
        copied: (m, k) where their two rows are equal, the share of rows that equal no other; else 0.
        covered: (m,) the probability that an owner found by fit alone is among the k.
        own_fit: (n,) the likelihood ratio that a sample's row is its own.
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
    covered: np.ndarray
    own_fit: np.ndarray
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
    claim, anywhere = found.odds[rows, None] * found.fit, 1 / found.total
    place = (1 - settings.NEIGHBOURS) * anywhere + settings.NEIGHBOURS / 2 * found.adjacent
    odds, vacant, others = found.odds.copy(), found.vacant.copy(), found.odds[owners]
    line = np.full(len(odds), -1)
    line[rows] = np.arange(len(rows))
    returned = (owners[line[owners]] == rows[:, None, None]) & (line[owners] >= 0)[..., None]
    shares = np.full(len(STORIES) + 1, 1 / (len(STORIES) + 1))  # the last is that of rows with no owner here
    claimed, vacant_share = np.zeros_like(claim), max(vacant.sum(), 1) / found.total
    # Two neighbours that fit each other's samples are a swap, which is far rarer than a run's two steps.
    one_way = found.adjacent / np.maximum(found.fit_back * found.own_fit[owners], 1)
    for _ in range(_PASSES):
        taken = np.bincount(owners.ravel(), claimed.ravel(), len(odds))
        free = vacant[owners] * (1 - taken[owners] + claimed).clip(0, 1)
        unclaimed = vacant @ (1 - taken).clip(0, 1) + (vacant[owners] * claimed).sum(1, keepdims=True)
        swap = shares[SWAP] * claim * place * found.fit_back / (1 + others)
        shift = shares[SHIFT] * claim * one_way / 2 * vacant[owners] / vacant_share
        move = shares[MOVE] * claim * free / np.maximum(unclaimed, 1)
        duplicate = shares[DUPLICATE] * claim * (place + found.copied)
        by_story, no_owner = np.stack([swap, shift, move, duplicate], 2), shares[-1] * found.odds[rows]
        unswapped = no_owner + (shift + move + duplicate).sum(1)
        odds[rows] = unswapped + swap.sum(1)
        vacant[rows] = unswapped / (1 + odds[rows])
        # The owner's odds without its swap with this row, summed anew: the difference would lose all digits.
        rest = unswapped[line[owners]] + (swap[line[owners]] * ~returned).sum(2)
        others = np.where(line[owners] >= 0, rest, found.odds[owners])
        claimed = (shift + move) / (1 + odds[rows, None])
        counts = 1 + (1 / (1 + odds[rows])) @ np.c_[by_story.sum(1), no_owner]
        shares = counts / counts.sum()
    # A run's first row is as likely the one that its last sample lacks as it is anyone else's.
    closes = owners == _ends_of_runs(rows, owners, shift / (1 + odds[rows, None]), len(odds))[:, None]
    by_story[..., MOVE] += shares[MOVE:].sum() * claim * closes
    total = no_owner + by_story.sum((1, 2))
    # A sample whose own row has turned up elsewhere holds a wrong one, however well that fits.
    misplaced = np.maximum(total / (1 + total), taken[rows].clip(0, 1))
    chances = by_story * (misplaced / total)[:, None, None]
    chances *= np.where(found.adjacent + found.copied + closes > 0, 1, found.covered[:, None])[..., None]
    # A sample has one row of its own, so rows that claim the same place share it.
    taken = np.bincount(owners.ravel(), chances[..., :DUPLICATE].sum(2).ravel(), len(odds))
    chances[..., :DUPLICATE] /= np.maximum(taken[owners], 1)[..., None]
    best = np.arange(len(rows)), chances.sum(2).argmax(1)
    clear = chances[best].sum(1) >= settings.CLEAR
    owner, story = np.where(clear, owners[best], -1), np.where(clear, chances[best].argmax(1), -1)
    # A swap that is clear from one side is so from both; half of it given back would leave a duplicate.
    sure = np.flatnonzero((story == SWAP) & (line[owner] >= 0))
    sure = sure[owner[line[owner[sure]]] < 0]
    partner = line[owner[sure]]
    owner[partner], story[partner] = rows[sure], SWAP
    misplaced[partner] = np.maximum(misplaced[partner], misplaced[sure])
    return rows, misplaced, owner, story


def _ends_of_runs(rows: np.ndarray, owners: np.ndarray, shifted: np.ndarray, n: int) -> np.ndarray:
    """For each row, the sample at which its run ends: where following each own row leads."""
    row, candidate = np.nonzero(shifted > 0.5)
    end = np.arange(n)
    end[owners[row, candidate]] = rows[row]
    for _ in range(n.bit_length()):
        end = end[end]
    return end[rows]
