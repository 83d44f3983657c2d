"""Line up the rows of all blocks: by sample ID where there are IDs, else by order."""

from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.matrix import reindex_rows
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents, as_ids
from viewmend.io.labels import take_labels
from viewmend.io.options import NONE, hint, listing
from viewmend.io.tables.roles import is_counter
from viewmend.io.vocabulary import NUMBERED_NAME


def match_samples(contents: Contents) -> np.ndarray | None:
    """Reorder every block in place. Returns the sample IDs, in order of first appearance."""
    blocks = contents.blocks
    _adopt_numeric_ids(blocks, contents)
    _forget_unrelated_counters(blocks, contents)
    if all(block.ids is not None for block in blocks) or _lend_ids(blocks, contents):
        return _match_by_id(blocks, contents)
    return None


def _adopt_numeric_ids(blocks: list[Block], contents: Contents) -> None:
    """A first column of different whole numbers holds IDs if another table has that column too."""
    heads = [block.id_header or (block.columns or [""])[0] for block in blocks]
    for block, head in zip(blocks, heads, strict=True):
        if block.ids is not None or not block.may_lead_with_ids:
            continue
        first = block.matrix[:, 0]
        if len(first) < 2 or (first != first.round()).any() or not pd.Index(first).is_unique:
            continue
        if head and heads.count(head) > 1 and not NUMBERED_NAME.fullmatch(head) and block.columns:
            block.ids, block.blank = as_ids(first), None
            block.matrix, block.columns = block.matrix[:, 1:], block.columns[1:]
            contents.note(block.source, f"took {head!r} as IDs; override with {hint('id_column')}.")
        else:
            contents.note(
                block.source, f"read its first column as a feature; {hint('id_column')} makes it the IDs."
            )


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
    if len({block.path for block in blocks}) > 1 or (len(blocks) > 1 and not blocks[0].oriented):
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
            block.matrix = block.matrix[rows]


def _match_by_id(blocks: list[Block], contents: Contents) -> np.ndarray:
    indexes: dict[Block, pd.Index] = {}
    for block in blocks:
        same = (index for index in indexes.values() if np.array_equal(index, np.asarray(block.ids)))
        indexes[block] = found if (found := next(same, None)) is not None else _checked_index(block)
    views = [block for block in blocks if block.matrix.shape[1]]
    samples = indexes[views[0]]
    for block in views[1:]:
        if indexes[block] is not samples:
            samples = samples.append(indexes[block][samples.get_indexer(indexes[block]) < 0])
    positions = {
        block: np.arange(len(index)) if index is samples else index.get_indexer(samples)
        for block, index in indexes.items()
    }
    views_held = sum(positions[block] >= 0 for block in views)
    for block, rows in positions.items():
        present = rows >= 0
        others = [other for other in views if other is not block]
        if others and not (present & (views_held > (block in views))).any():
            raise InputError(
                f"{block.source} (IDs such as {indexes[block][0]!r}) and {others[0].source} "
                f"({indexes[others[0]][0]!r}) have no sample ID in common.\n"
                f"Pick the IDs with {hint('id_column')}, or use {hint('transpose')} for samples in columns."
            )
        if block in views and not present.all():
            lacking = listing(list(samples[~present][:3]))
            contents.note(
                block.source,
                f"lacks {(~present).sum():,} of the {len(samples):,} samples, such as {lacking}; "
                "this view is missing for them.",
            )
        block.matrix = reindex_rows(block.matrix, rows) if block in views else block.matrix
        if block.labels is not None and indexes[block] is not samples:
            block.labels = take_labels(block.labels, rows)
    return samples.to_numpy()


def _checked_index(block: Block) -> pd.Index:
    index = pd.Index(block.ids, dtype=object)
    fix = f"Correct it, or pick other IDs with {hint('id_column')}; {NONE!r} matches rows by order."
    if (empty := index == "").any():
        raise InputError(f"{block.source}, data row {empty.argmax() + 1:,} has no sample ID. {fix}")
    if not index.is_unique:
        raise InputError(
            f"{block.source} has the duplicate sample ID {index[index.duplicated()][0]!r}. {fix}"
        )
    return index
