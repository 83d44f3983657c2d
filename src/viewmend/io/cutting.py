"""Drop columns of a block, and cut one block into several views."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from viewmend.data.codings import ITEMS
from viewmend.data.cutting import by_feature_type, cut_columns
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents
from viewmend.io.options import EVERY_VIEW, Options, hint, listing, switch
from viewmend.io.tables.parsed import column_names


def drop_columns(block: Block, patterns: list[str], contents: Contents) -> Block:
    """The block without the named columns that its reader has not dropped already."""
    dropped = contents.pick("drop", patterns, block.columns or [])
    if len(dropped) == block.matrix.shape[1]:
        raise InputError(f"{block.source}: {hint('drop')} leaves no column.")
    kept = np.delete(np.arange(block.matrix.shape[1]), dropped)
    return block.take_columns(kept, block.name) if dropped else block


def cut_views(blocks: list[Block], view_columns: Mapping[str, Any], contents: Contents) -> list[Block]:
    """Cut the only block into the views that `view_columns` describes."""
    if len(blocks) > 1:
        raise InputError(f"{hint('view_columns')} cuts up one table, but there are {len(blocks)}.")
    if EVERY_VIEW in view_columns:
        raise InputError(f"Each view in {hint('view_columns')} needs a name, as in audio=v1_*.")
    (block,) = blocks
    names = column_names(block.columns, block.matrix.shape[1])
    cuts = cut_columns(view_columns, names, len(names), f"{block.source}: {hint('view_columns')}")
    for name, positions in cuts.items():
        span = f"{names[positions[0]]!r} to {names[positions[-1]]!r}"
        contents.note(block.source, f"view {name!r} has {len(positions):,} column(s), {span}.")
    if left := [names[j] for j in np.delete(np.arange(len(names)), np.concatenate(list(cuts.values())))]:
        contents.note(
            block.source, f"left out {listing(left)}, which no view in {hint('view_columns')} takes."
        )
    return [block.take_columns(positions, name) for name, positions in cuts.items()]


def split_texts(block: Block, contents: Contents) -> list[Block]:
    """Each column of free text is a view of its own, named after it."""
    texts, width = [j for j, coding in block.codings.items() if coding.kind in ITEMS], block.matrix.shape[1]
    if not texts or width == 1:
        return [block]
    names = column_names(block.columns, width)
    contents.note(
        block.source, f"made a view of each column of free text: {listing([names[j] for j in texts])}."
    )
    rest = [block.take_columns(np.delete(np.arange(width), texts), block.name)] if len(texts) < width else []
    return rest + [block.take_columns([j], names[j]) for j in texts]


def split_by_type(
    block: Block, types: np.ndarray | None, options: Options, contents: Contents
) -> list[Block]:
    """One view for each feature type of single-cell data, such as Gene Expression and Antibody Capture."""
    columns = {} if types is None or not options.split_types else by_feature_type(types)
    kinds = list(columns)
    if len(kinds) < 2:
        return [block]
    contents.offered += kinds
    if options.variables:
        kinds = [kinds[j] for j in contents.pick("variables", options.variables, kinds)]
    contents.note(block.source, f"split into {listing(kinds)}; override with {switch('split_types', False)}.")
    return [block.take_columns(columns[kind], kind) for kind in kinds]
