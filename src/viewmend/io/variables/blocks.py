"""Turn a file's named arrays (MATLAB, HDF5, npz, Zarr) into blocks."""

import re
from collections import Counter
from typing import Any

import numpy as np

from viewmend.data.limits import check_column_count, check_declared, check_view_count
from viewmend.data.matrix import reindex_rows, row_slices
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents, as_ids
from viewmend.io.files import stem
from viewmend.io.options import NONE, Options, hint, listing
from viewmend.io.variables.inventory import VariableRoles
from viewmend.io.variables.variable import NamedArrays, Variable

_OF_COLUMNS = re.compile("col|fea|gene|var", re.IGNORECASE)


def variable_blocks(arrays: NamedArrays, options: Options, contents: Contents) -> list[Block]:
    """A block for each variable that is a view, with the labels, IDs and names that others hold."""
    path = arrays.path
    roles = VariableRoles(path, arrays.variables, options, contents)
    check_view_count(len(roles.views))
    check_declared(path, samples=roles.count)
    texts = [v for v in roles.free if v.is_text]
    ids = None if roles.ids is None else as_ids(roles.ids.value)
    labels = None if roles.labels is None else roles.labels.classes(roles.count)
    widths = [v.size // roles.count for v in roles.views]
    blocks = []
    for v, name, axis, width in zip(roles.views, _names(roles, texts), _axes(roles), widths, strict=True):
        source = f"{path}, {v.name}" if len(roles.views) > 1 else str(path)
        check_column_count(width, source)
        fitting = [text for text in texts if text.shape == (width,) and _OF_COLUMNS.search(text.name)]
        columns = list(as_ids(fitting[0].value)) if len(fitting) == widths.count(width) == 1 else None
        blocks.append(Block(name, source, v.as_matrix(axis), ids, columns, labels))
    if roles.mask is not None:
        _apply_mask(roles.mask, blocks, roles)
    return blocks


def _names(roles: VariableRoles, texts: list[Variable]) -> list[str]:
    views = roles.views
    for v in texts:
        if "view" in v.word.lower() and len(set(v.value)) == len(v.value) == len(views):
            return list(as_ids(v.value))
    if len(views) == 1 and not (roles.options.variables and len(roles.variables) > 1):
        return [stem(roles.path)]
    names = [v.numbered_name if v.cell else v.word for v in views]
    return names if len(set(names)) == len(names) else [v.name for v in views]


def _axes(roles: VariableRoles) -> list[int]:
    """For each view, the axis that runs over the samples. A square view follows the others."""
    count = roles.count
    votes = Counter(v.shape[0] != count for v in roles.views if v.shape.count(count) == 1)
    axes = []
    for v in roles.views:
        asked, last = roles.transposes(v), len(v.shape) - 1
        if asked is None:
            axes.append(
                last if votes[True] > votes[False] and v.shape[last] == count else v.shape.index(count)
            )
        else:
            axes.append(last if asked else 0)
        if v.shape[axes[-1]] != count:
            raise InputError(
                f"{roles.path}: with this {hint('transpose')}, {v} does not have {count:,} samples."
            )
    turned = [v.name for v, axis in zip(roles.views, axes, strict=True) if axis]
    wide = all(v.shape[-1] == roles.views[0].shape[-1] > count for v in roles.views)
    doubtful = wide and roles.labels is None and roles.ids is None
    if not roles.options.transpose and turned:
        roles.contents.note(
            roles.path,
            f"read the columns of {listing(turned)} as samples; override with {hint('transpose')}.",
        )
    elif not roles.options.transpose and doubtful:
        roles.contents.note(
            roles.path, f"read its {count:,} rows as samples; override with {hint('transpose')}."
        )
    return axes


def _apply_mask(mask: Variable, blocks: list[Block], roles: VariableRoles) -> None:
    """Mark absent rows. The rows that hold nothing tell whether 0 or 1 stands for absent."""
    marks = mask.by_sample(roles.count) != 0
    held = np.column_stack([_holds_values(block.matrix) for block in blocks])
    fitting = [absent for absent in (~marks, marks) if absent.any() and not (absent & held).any()]
    if fitting or roles.options.mask:
        absent = fitting[0] if fitting else ~marks
        for block, rows in zip(blocks, absent.T, strict=True):
            block.matrix = reindex_rows(block.matrix, np.where(rows, -1, np.arange(roles.count)))
        sentence = f"marks {absent.sum():,} rows as missing; override with {hint('mask', NONE)}."
    else:
        sentence = f"looks like a mask but matches no empty rows; {hint('mask', mask.name)} applies it."
    roles.contents.note(roles.path, f"{mask.name} {sentence}")


def _holds_values(matrix: Any) -> np.ndarray:
    return np.concatenate([(abs(matrix[rows]) > 0).sum(axis=1) > 0 for rows in row_slices([matrix])])
