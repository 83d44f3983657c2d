"""Decide which measured rows go back to their owners."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from viewmend.data.assessment import Model
from viewmend.data.blocks import gather_blocks, is_dask
from viewmend.data.streaming import assess_chunk, chunks
from viewmend.data.views import Views
from viewmend.detect.mixups import settings
from viewmend.detect.mixups.search import Doubts, Search, comparing, doubts
from viewmend.detect.mixups.stories import DUPLICATE


class Moves(NamedTuple):
    """The row now at position `source` of `view` goes to position `owner`. Owners are unique in a view."""

    view: np.ndarray
    source: np.ndarray
    owner: np.ndarray


def find_moves(model: Model, views: Views, threshold: float, keep: Collection[int] = ()) -> Moves:
    """The rows whose owner is clear, and for which a third view, or `keep`, shows that they moved.

    A duplicate stays, since its owner has the row already. No move overwrites a row that may be sound.
    """
    inner = comparing(model)
    if inner is None or inner.conflicts is None:
        return Moves(*np.empty((3, 0), np.intp))

    def doubted(block: Views, first: int) -> list[Doubts]:
        return [doubts(assess_chunk(model, matrices), start) for start, matrices in chunks(block, first)]

    blocks: list[list[Doubts]] = []
    if len(views) > settings.GATHERED:
        blocks = gather_blocks(doubted, views) if is_dask(views) else [doubted(views, 0)]
    search = Search(model, inner, views, [part for block in blocks for part in block])
    found = search.owners(keep)
    wrong = found[(1 - found["misplaced"] < threshold) & (found["blame"] >= settings.CLEAR)]
    moves = wrong[(wrong["owner"] >= 0) & (wrong["story"] != DUPLICATE) & ~wrong["view"].isin(list(keep))]
    view, source, owner = moves[["view", "sample", "owner"]].to_numpy(np.intp).T
    free = search.samples.look.cpu().numpy() < 0.5
    free[np.searchsorted(search.positions, wrong["sample"]), np.searchsorted(inner.used, wrong["view"])] = (
        True
    )
    safe = free[np.searchsorted(search.positions, owner), np.searchsorted(inner.used, view)]
    return Moves(view[safe], source[safe], owner[safe])
