"""Drop columns of a view, and cut one view into several."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from viewmend.data.matrix import ColumnSubset, in_memory
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents, matching
from viewmend.io.options import EVERY_VIEW, Options, hint, listing, switch
from viewmend.io.tables.roles import column_names


def take_columns(block: Block, positions: Sequence[int] | np.ndarray, name: str) -> Block:
    """Some of a block's columns under a new name. A lazy matrix stays lazy."""
    subset = ColumnSubset(block.matrix, np.asarray(positions))
    columns = None if block.columns is None else [block.columns[j] for j in positions]
    return replace(block, name=name, matrix=subset[:] if in_memory(block.matrix) else subset, columns=columns)


def drop_columns(block: Block, patterns: list[str], contents: Contents) -> Block:
    """The block without the named columns that its reader has not dropped already."""
    dropped = contents.pick("drop", patterns, block.columns or [])
    if len(dropped) == block.matrix.shape[1]:
        raise InputError(f"{block.source}: {hint('drop')} leaves no column.")
    kept = np.delete(np.arange(block.matrix.shape[1]), dropped)
    return take_columns(block, kept, block.name) if dropped else block


def cut_views(blocks: list[Block], view_columns: Mapping[str, Any], contents: Contents) -> list[Block]:
    """Cut the only block into the views that `view_columns` describes."""
    if len(blocks) > 1:
        raise InputError(f"{hint('view_columns')} cuts up one table, but there are {len(blocks)}.")
    if EVERY_VIEW in view_columns:
        raise InputError(f"Each view in {hint('view_columns')} needs a name, as in audio=v1_*.")
    (block,) = blocks
    names = column_names(block.columns, block.matrix.shape[1])
    unused = np.ones(len(names), dtype=bool)
    views = []
    for name, selection in view_columns.items():
        positions = list(dict.fromkeys(_positions(selection, names, block.source)))
        if not positions:
            raise InputError(f"{block.source}: {hint('view_columns')} gives view {name!r} no column.")
        span = f"{names[positions[0]]!r} to {names[positions[-1]]!r}"
        contents.note(block.source, f"view {name!r} has {len(positions):,} column(s), {span}.")
        unused[positions] = False
        views.append(take_columns(block, positions, name))
    if unused.any():
        left = listing([names[j] for j in np.flatnonzero(unused)])
        contents.note(block.source, f"left out {left}, which no view in {hint('view_columns')} takes.")
    return views


def _positions(selection: Any, names: list[str], source: str) -> list[int]:
    everything = range(len(names))
    if isinstance(selection, slice):
        return list(everything[selection])
    if isinstance(selection, int | np.integer):
        found = [everything[selection]] if -len(names) <= selection < len(names) else []
    elif not isinstance(selection, str):
        return [j for item in selection for j in _positions(item, names, source)]
    elif not (found := matching(selection, names) or _span(selection, names)) and "," in selection:
        return _positions([part.strip() for part in selection.split(",")], names, source)
    if not found:
        raise InputError(
            f"{source}: {selection!r} in {hint('view_columns')} picks nothing from the {len(names):,} "
            f"feature columns ({listing(names)}). Give names, a pattern (v1_*) or a range (1-10)."
        )
    return found


def _span(text: str, names: list[str]) -> list[int]:
    """3-5 counts from 1 and includes both ends, as does first:last by name. 2:5 is a Python slice."""
    if counted := re.fullmatch(r"(\d+)(?:-(\d+))?", text):
        first, last = int(counted[1]), int(counted[2] or counted[1])
        return list(range(first - 1, last)) if first >= 1 and last <= len(names) else []
    start, colon, stop = text.partition(":")
    if re.fullmatch(r"\d*:\d*", text):
        end = int(stop or len(names))
        return list(range(int(start or 0), end)) if end <= len(names) else []
    if colon and start in names and stop in names:
        return list(range(names.index(start), names.index(stop) + 1))
    return []


def split_by_type(
    block: Block, types: np.ndarray | None, options: Options, contents: Contents
) -> list[Block]:
    """One view for each feature type of single-cell data, such as Gene Expression and Antibody Capture."""
    kinds = [] if types is None or not options.split_types else list(dict.fromkeys(types.tolist()))
    if len(kinds) < 2:
        return [block]
    contents.offered += kinds
    if options.variables:
        kinds = [kinds[j] for j in contents.pick("variables", options.variables, kinds)]
    contents.note(block.source, f"split into {listing(kinds)}; override with {switch('split_types', False)}.")
    return [take_columns(block, np.flatnonzero(types == kind), kind or "untyped") for kind in kinds]
