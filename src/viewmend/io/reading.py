"""`viewmend.read`: files in, one `Views` out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.limits import check_view_count
from viewmend.data.views import Views
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents, stem
from viewmend.io.cutting import cut_views, drop_columns
from viewmend.io.formats import CELL_READERS, READERS, find_reader, is_label_file
from viewmend.io.labels import label_grid, match_labels, tidy_labels
from viewmend.io.lazy import blaming
from viewmend.io.matching import match_samples
from viewmend.io.options import ALL, NONE, Options, as_list, as_pairs, hint, listing
from viewmend.io.tables.orientation import orient

Strings = str | Sequence[str]


def read(
    *paths: str | PathLike[str],
    names: Strings | None = None,
    labels: str | PathLike[str] | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    variables: Strings | None = None,
    view_columns: Strings | Mapping[str, Any] | None = None,
    drop: Strings | None = None,
    transpose: bool | Strings | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    encoding: str | None = None,
    missing_values: Strings | None = None,
    mask: str | None = None,
    layer: Strings | Mapping[str, str] | None = None,
    obsm: Strings | Mapping[str, str] | None = None,
    split_types: bool = True,
    lazy: bool = True,
) -> Views:
    """Read files into views whose rows are matched by sample ID.

    An option left at None is worked out from the files, and `views.notes` records each guess.
    Every option also takes the strings of a command line.

    Args:
        paths: CSV, TSV or TXT (also gzipped), Excel, Parquet, MATLAB, npy, npz, HDF5, Matrix Market,
            Cell Ranger, h5ad, h5mu or Zarr.
        names: one name a view. By default the file's stem, or the sheet, variable or modality.
        labels: the column, variable or obs column that holds known classes, a file of them, or "none".
        label_column: the column to take from a file of labels that has several.
        id_column: the column or variable that holds sample IDs; "none" matches rows by order.
        variables: the variables, sheets, modalities or feature types to read as views.
        view_columns: cuts one table into views, as {"audio": "v1_*"} or ["audio=v1_*"]. A view takes names,
            patterns, "first:last" by name, "1-36" counting feature columns from 1, positions or a slice.
        drop: columns or variables to leave out, by name or pattern.
        transpose: the views or files whose samples are in columns; True or "all"; False or "none".
        header: whether tables have a row of column names. Without one, options call columns "1", "2", ...
        skip_rows: the number of rows above the header.
        delimiter: one character, or "tab", "space", "comma", "semicolon" or "bar".
        decimal: the decimal mark.
        thousands: the mark between thousands.
        encoding: the encoding of text files.
        missing_values: words that mean missing in a table, besides empty, NA, NaN and their like.
        mask: a samples-by-views variable that is 0 where a view is absent, or "none".
        layer: the layer to read instead of X: "counts", {"rna": "counts"} or ["rna=counts"].
        obsm: the obsm entry to read instead of X, in the same forms.
        split_types: whether single-cell data gives one view for each of its `feature_types`.
        lazy: whether large npy, Parquet, HDF5, h5ad, h5mu and Zarr matrices stay on disk.

    Raises:
        InputError: a file is unreadable or ambiguous. The message names the option that settles it.
    """
    if not paths:
        raise InputError("Name at least one file to read.")
    check_view_count(len(paths))
    label_file = Path(labels) if labels and (isinstance(labels, PathLike) or is_label_file(labels)) else None
    if isinstance(transpose, bool):
        transpose = ALL if transpose else NONE
    options = Options(
        labels=None if label_file or labels is None else str(labels),
        id_column=id_column,
        variables=as_list(variables),
        drop=as_list(drop),
        transpose=as_list(transpose) or None,
        header=header,
        skip_rows=skip_rows,
        delimiter=delimiter,
        decimal=decimal,
        thousands=thousands,
        encoding=encoding,
        missing_values=as_list(missing_values),
        mask=mask,
        layer=as_pairs(layer, "layer"),
        obsm=as_pairs(obsm, "obsm"),
        split_types=split_types,
        lazy=lazy,
    )
    if label_column and not label_file:
        raise InputError(f"{hint('label_column')} needs a file in {hint('labels')}.")
    contents = Contents()
    _read_files([Path(path) for path in paths], options, contents)
    grid = None if label_file is None else _read_label_file(label_file, options, contents)
    orient(options, contents, [] if grid is None or grid.shape[1] < 2 else grid[:, 0].tolist())
    blocks = [block for block in contents.blocks if block.matrix.shape[1]]
    if not blocks:
        raise InputError(f"{listing(paths)}: there are labels, but no features.")
    ids = match_samples(contents)
    blocks = [drop_columns(block, options.drop, contents) for block in blocks]
    _check_options_used(paths, options, contents)
    if cuts := as_pairs(view_columns, "view_columns"):
        blocks = cut_views(blocks, cuts, contents)
    classes = _merge_labels(contents.blocks)
    if grid is not None and label_file is not None:
        classes = match_labels(grid, label_file, label_column, ids, len(blocks[0]), contents)
    return Views(
        [block.matrix for block in blocks],
        _view_names(blocks, as_list(names)),
        ids,
        None if classes is None else tidy_labels(classes, contents),
        [block.columns for block in blocks],
        contents.notes,
    )


def _read_files(paths: list[Path], options: Options, contents: Contents) -> None:
    """Read each file. Views of different files that share a name get their file's or folder's as well."""
    for path in paths:
        reader, before = find_reader(path, READERS), len(contents.blocks)
        with blaming(path):
            reader(path, options, contents)
        for block in contents.blocks[before:]:
            block.path = path
    counts = Counter(block.name for block in contents.blocks if block.matrix.shape[1])
    for block in contents.blocks:
        if not len(block):
            raise InputError(f"{block.source} has no rows of data.")
        if counts[block.name] > 1:
            home = block.path.absolute().parent.name if block.name == stem(block.path) else stem(block.path)
            block.name = f"{home}_{block.name}"


def _read_label_file(path: Path, options: Options, contents: Contents) -> np.ndarray:
    reader = find_reader(path, CELL_READERS)
    with blaming(path):
        return label_grid(reader(path, replace(options, skip_rows=None, delimiter=None), contents), path)


def _check_options_used(paths: Sequence[object], options: Options, contents: Contents) -> None:
    """A misspelt name must not pass for an option that was obeyed."""
    asked = {
        "labels": as_list(options.labels),
        "id_column": as_list(options.id_column),
        "mask": as_list(options.mask),
        "variables": options.variables,
        "drop": options.drop,
        "transpose": [name for name in options.transpose or [] if name != ALL],
        "layer": list(options.layer),
        "obsm": list(options.obsm),
    }
    for option, values in asked.items():
        for value in values:
            if value != NONE and (option, value) not in contents.used:
                of_views = option in ("transpose", "layer", "obsm")
                there = [block.name for block in contents.blocks] if of_views else contents.offered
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
