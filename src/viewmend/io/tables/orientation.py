"""Recognise tables that have features in rows and samples in columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from viewmend.data.limits import check_declared_bytes
from viewmend.io.contents import Block, Contents
from viewmend.io.options import Options, hint
from viewmend.io.vocabulary import FEATURE_NAME, NUMBERED_NAME, SAMPLE_NAME

_ENOUGH_SAMPLES = 8


def orient(options: Options, contents: Contents, labelled_ids: Sequence[str]) -> None:
    """Transpose the blocks that need it. `labelled_ids` are the names that a file of labels holds."""
    blocks = contents.blocks
    for block in blocks:
        contents.pick("transpose", options.transpose or [], [block.name, block.source])
    unsettled = [block for block in blocks if not block.oriented and block.labels is None]
    if options.transpose is not None:
        turned = [block for block in unsettled if options.transposes(block.name, block.source)]
    else:
        turned = _guess(unsettled, blocks, labelled_ids)
        for block in turned:
            contents.note(block.source, f"read its columns as samples; override with {hint('transpose')}.")
    for block in turned:
        check_declared_bytes(8 * len(block) * block.matrix.shape[1], block.source)
        block.matrix = block.matrix[:].T
        ids, columns = block.ids, block.columns
        block.ids = None if columns is None else np.array(columns, dtype=object)
        block.columns = None if ids is None else list(ids)
        block.counted, block.may_lead_with_ids, block.blank = False, False, None


def _guess(unsettled: list[Block], blocks: list[Block], labelled_ids: Sequence[str]) -> list[Block]:
    turned = []
    for block in unsettled:
        if block.columns is None or SAMPLE_NAME.fullmatch(block.id_header):
            continue
        others = [other for other in blocks if other is not block]
        rows = [labelled_ids, *(other.ids for other in others if not other.counted)]
        of_features = bool(FEATURE_NAME.fullmatch(block.id_header))
        crossed = max(_overlap(block.columns, ids) for ids in rows)
        alike = max((_overlap(block.columns, other.columns) for other in others), default=0)
        if max(crossed, alike) < 0.3:
            if of_features and not others and not _overlap(block.ids, labelled_ids):
                turned.append(block)
            continue
        straight = max(_overlap(block.ids, ids) for ids in rows)
        if crossed >= 0.3:
            # Of two tables that are each other's transpose, one has to stay as it is.
            mirrored = any(_overlap(block.ids, other.columns) >= 0.3 and other in turned for other in others)
            turn = crossed > straight and not mirrored
        else:
            # Shared column names are weak evidence: any two tables may have x1, x2 and x3.
            named = not all(map(NUMBERED_NAME.fullmatch, block.columns[:50]))
            many = len(block.columns) >= min(_ENOUGH_SAMPLES, len(block))
            turn = of_features or (not straight and named and many and block.ids is not None)
        if turn:
            turned.append(block)
    return turned


def _overlap(first: Any, second: Any) -> float:
    """The share of the shorter list of names that the longer one holds. One name may be chance."""
    if first is None or second is None or not len(first) or not len(second):
        return 0.0
    shorter, longer = sorted((first, second), key=len)
    shared = len(set(shorter).intersection(longer))
    return shared / len(shorter) if shared > 1 else 0.0
