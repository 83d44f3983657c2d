"""Line up the rows of all blocks: by sample ID where there are IDs, else by order."""

from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.ids import match_ids
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents
from viewmend.io.options import NONE, hint, listing
from viewmend.io.tables.roles import is_counter


def match_samples(blocks: list[Block], contents: Contents) -> np.ndarray | None:
    """Reorder every block in place. Returns the sample IDs, in order of first appearance."""
    _forget_unrelated_counters(blocks, contents)
    if all(block.ids is not None for block in blocks) or _lend_ids(blocks, contents):
        return _match_by_id(blocks, contents)
    return None


def _forget_unrelated_counters(blocks: list[Block], contents: Contents) -> None:
    """pandas counts rows from 0 and R from 1, so a saved index can only be matched with its like."""
    for block in sorted(blocks, key=lambda block: not block.counted):
        others: list[Any] = [other.ids for other in blocks if other is not block and other.ids is not None]
        if block.counted and block.ids is not None and others:
            own = set(block.ids)
            shifted = [is_counter(list(ids[:1000])) and ids[0] != block.ids[0] for ids in others]
            if all(shift or own.isdisjoint(ids) for shift, ids in zip(shifted, others, strict=True)):
                block.ids = None
                contents.note(block.source, "its row index fits no other file's IDs and was not used.")


def _lend_ids(blocks: list[Block], contents: Contents) -> bool:
    """Match by order where IDs are lacking. Returns whether every block now has IDs."""
    named = [block for block in blocks if block.ids is not None]
    unnamed = [block for block in blocks if block.ids is None]
    _settle_blank_rows(blocks, contents)
    for block in blocks:
        reference = unnamed[0]
        if len(block) != len(reference):
            raise InputError(
                f"{reference.source} has {len(reference):,} rows and no sample IDs, but {block.source} has "
                f"{len(block):,}. Name the IDs with {hint('id_column')}; for samples in columns, "
                f"use {hint('transpose')}."
            )
    for block in named[1:]:
        if not np.array_equal(np.asarray(block.ids), np.asarray(named[0].ids)):
            raise InputError(
                f"{unnamed[0].source} has no sample IDs, and its order is unknown, as {named[0].source} "
                f"and {block.source} list samples differently. Name its IDs with {hint('id_column')}."
            )
    if (
        len({block.path for block in blocks}) > 1
        or len({id(b.origin and b.origin.source) for b in blocks}) > 1
    ):
        sources = listing([block.source for block in unnamed])
        contents.note(sources, f"no sample IDs, so rows were matched by order; see {hint('id_column')}.")
    for block in unnamed:
        block.ids = named[0].ids if named else None
    return bool(named)


def _settle_blank_rows(blocks: list[Block], contents: Contents) -> None:
    """A blank row is a missing view where that makes the row counts agree, and otherwise padding."""
    filled = [
        np.arange(len(block)) if block.blank is None else np.flatnonzero(~block.blank) for block in blocks
    ]
    count = max(rows[-1] + 1 for rows in filled)
    if all(len(block) >= count for block in blocks):
        filled = [np.arange(count)] * len(blocks)
    elif len(set(map(len, filled))) > 1:
        return
    for block, rows in zip(blocks, filled, strict=True):
        if len(rows) < len(block):
            contents.note(block.source, f"left out {len(block) - len(rows):,} empty row(s) without an ID.")
            block.reindex(rows)


def _match_by_id(blocks: list[Block], contents: Contents) -> np.ndarray:
    advice = (
        f"Pick other IDs with {hint('id_column')}, where {NONE!r} matches rows by order, "
        f"or use {hint('transpose')} for samples in columns."
    )
    views = [block for block in blocks if block.matrix.shape[1]]
    ordered = views + [block for block in blocks if block not in views]
    indexes: dict[str, pd.Index] = {}
    for block in ordered:
        index = pd.Index(block.ids, dtype=object)
        if (empty := index == "").any():
            raise InputError(f"{block.source}, data row {empty.argmax() + 1:,} has no sample ID. {advice}")
        indexes[f"{block.source} ({len(indexes) + 1})" if block.source in indexes else block.source] = index
    samples, positions, notes = match_ids(indexes, advice)
    contents.notes += notes
    count = max(np.flatnonzero(rows >= 0)[-1] for rows in positions[: len(views)]) + 1
    samples = samples[:count]  # Those that only have a label come last.
    for block, rows in zip(ordered, positions, strict=True):
        block.reindex(rows[:count])
        if block in views and len(lacking := samples[rows[:count] < 0]):
            contents.note(
                block.source,
                f"lacks {len(lacking):,} of the {count:,} samples, such as {listing(list(lacking[:3]))}; "
                "this view is missing for them.",
            )
    return samples.to_numpy()
