"""`viewmend.read`: files in, one `Views` out."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields, replace
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.limits import check_view_count
from viewmend.data.views import Views
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents
from viewmend.io.cutting import cut_views, drop_columns, split_texts
from viewmend.io.files import blaming, stem
from viewmend.io.formats import is_label_file, read_parts
from viewmend.io.labels import match_labels, read_label_grid, tidy_labels
from viewmend.io.matching import match_samples
from viewmend.io.options import ALL, NONE, Options, as_list, hint, listing
from viewmend.io.origin import Origin
from viewmend.io.tables.blocks import table_blocks
from viewmend.io.tables.parsed import ParsedTable
from viewmend.io.variables.blocks import variable_blocks
from viewmend.io.variables.variable import NamedArrays


def read(*paths: str | os.PathLike[str], **options: Any) -> Views:
    """Read files into views whose rows are matched by sample ID.

    An option left at None is worked out from the files, and `views.notes` records each guess.
    Every option also takes the strings of a command line.

    Raises:
        InputError: a file is unreadable or ambiguous. The message names the option that settles it.

    Args:
        paths: tables, workbooks, files of arrays, single-cell data or folders of images.
    """
    return read_with_origins(*paths, **options)[0]


read.__signature__ = signature(read).replace(  # type: ignore[attr-defined]
    parameters=[
        signature(read).parameters["paths"],
        *(
            Parameter(option.name, Parameter.KEYWORD_ONLY, default=option.default)
            for option in fields(Options)
        ),
    ]
)
read.__doc__ = (read.__doc__ or "").rstrip() + "".join(
    f"\n        {option.name}: {option.metadata['help']}" for option in fields(Options) if option.metadata
)


def read_with_origins(*paths: str | os.PathLike[str], **given: Any) -> tuple[Views, list[Origin | None]]:
    """As `read`, and where each view's cells lie in its file, if that is a table of plain cells."""
    if not paths:
        raise InputError("Name at least one file to read.")
    check_view_count(len(paths))
    options, contents, label_file = Options(**given), Contents(), None
    if options.labels and (isinstance(given["labels"], os.PathLike) or is_label_file(options.labels)):
        label_file, options = Path(options.labels), replace(options, labels=None)
    elif options.label_column:
        raise InputError(f"{hint('label_column')} needs a file in {hint('labels')}.")
    grid = None if label_file is None else read_label_grid(label_file, options)
    labelled = [] if grid is None or grid.shape[1] < 2 else grid[:, 0].tolist()
    found = _read_blocks([Path(path) for path in paths], labelled, options, contents)
    blocks = [block for block in found if block.matrix.shape[1]]
    if not blocks:
        raise InputError(f"{listing(paths)}: there are labels, but no features.")
    ids = match_samples(found, contents)
    blocks = [drop_columns(block, options.drop, contents) for block in blocks]
    _check_options_used(paths, blocks, options, contents)
    if options.view_columns:
        blocks = cut_views(blocks, options.view_columns, contents)
    blocks = [view for block in blocks for view in split_texts(block, contents)]
    classes = _merge_labels(found)
    if grid is not None and label_file is not None:
        classes = match_labels(grid, label_file, options.label_column, ids, len(blocks[0]), contents)
    views = Views(
        [block.matrix for block in blocks],
        [_valid_text(name) for name in _view_names(blocks, options.names)],
        ids,
        None if classes is None else tidy_labels(classes, contents),
        [block.columns for block in blocks],
        map(_valid_text, contents.notes),
        codings=[block.codings for block in blocks],
    )
    return views, [block.origin for block in blocks]


def _read_blocks(paths: list[Path], labelled: list[str], options: Options, contents: Contents) -> list[Block]:
    """The blocks of all files. Tables come last, as the others' IDs help to tell their orientation."""
    parts = [part for path in paths for part in read_parts(path, options, contents)]
    made: dict[Any, list[Block]] = {part: [part] for part in parts if isinstance(part, Block)}
    for part in parts:
        if isinstance(part, NamedArrays):
            with blaming(part.path):
                made[part] = variable_blocks(part, options, contents)
    known = [labelled, *(list(b.ids) for blocks in made.values() for b in blocks if b.ids is not None)]
    made |= table_blocks(
        [part for part in parts if isinstance(part, ParsedTable)], [*known], options, contents
    )
    blocks = [replace(block, path=part.path) for part in parts for block in made[part]]
    counts = Counter(block.name for block in blocks if block.matrix.shape[1])
    for block in blocks:
        if not len(block):
            raise InputError(f"{block.source} has no rows of data.")
        if (
            counts[block.name] > 1
        ):  # Views of different files that share a name get their file's or folder's too.
            home = block.path.absolute().parent.name if block.name == stem(block.path) else stem(block.path)
            block.name = f"{home}_{block.name}"
    return blocks


def _valid_text(text: str) -> str:
    """Python keeps the bytes of a file name that is no UTF-8 as surrogates. They are most likely Latin-1."""
    return text.translate({0xDC00 + byte: byte for byte in range(128, 256)})


def _check_options_used(
    paths: Sequence[object], blocks: list[Block], options: Options, contents: Contents
) -> None:
    """A misspelt name must not pass for an option that was obeyed."""
    asked = {
        "labels": as_list(options.labels),
        "id_column": as_list(options.id_column),
        "mask": as_list(options.mask),
        "variables": options.variables,
        "drop": options.drop,
        "transpose": [name for name in options.transpose if name != ALL],
        "layer": list(options.layer),
        "obsm": list(options.obsm),
    }
    for option, values in asked.items():
        for value in values:
            if value != NONE and (option, value) not in contents.used:
                of_views = option in ("transpose", "layer", "obsm")
                there = [block.name for block in blocks] if of_views else contents.offered
                raise InputError(
                    f"{hint(option)} asks for {value!r}, which is not in {listing(paths)}. "
                    f"There are: {listing([name for name in dict.fromkeys(there) if name], 12)}."
                )


def _merge_labels(blocks: list[Block]) -> np.ndarray | None:
    """Each sample's class, from the first block that knows it."""
    merged = None
    for block in blocks:
        if merged is None:
            merged = block.labels
        elif block.labels is not None and (unknown := pd.isna(merged)).any():
            merged = np.where(unknown, block.labels.astype(object), merged)
    return merged


def _view_names(blocks: list[Block], names: list[str]) -> list[str]:
    found = [block.name for block in blocks]
    if len(names) == 1 < len(blocks):
        names = names[0].split(",")
    if names and len(names) != len(blocks):
        raise InputError(f"{hint('names')} gives {len(names)} name(s) for the views {listing(found)}.")
    if not names and len(set(found)) < len(found):
        return [f"{name}_{number}" for number, name in enumerate(found, 1)]
    return names or found
