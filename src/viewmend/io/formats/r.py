"""R's .rds and .RData files. Each data frame, and each matrix with names, is a table."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from viewmend.data.limits import check_declared
from viewmend.errors import InputError, require
from viewmend.io.contents import Block, Contents, as_ids
from viewmend.io.files import stem, uncompressed
from viewmend.io.formats import Part
from viewmend.io.lazy import checked
from viewmend.io.options import Options, as_list, hint, listing
from viewmend.io.tables.parsed import from_frame
from viewmend.io.variables.variable import NamedArrays, flatten


def read_r(path: Path, options: Options, contents: Contents) -> list[Part]:
    """The tables at any depth of lists; without any, the plain arrays."""
    rdata = require("rdata", "r")
    with warnings.catch_warnings(action="ignore"):  # about R's classes, which come as their fields
        single = uncompressed(path).suffix.lower() == ".rds"
        tree = {stem(path): rdata.read_rds(path)} if single else rdata.read_rda(path)
    objects = dict(_walk("", tree))
    tables = [name for name, value in objects.items() if _is_table(value)]
    if not tables:
        arrays = {name: np.asarray(v) for name, v in objects.items() if hasattr(v, "__array__")}
        return [NamedArrays(flatten(arrays))]
    contents.offered += list(objects)
    if options.variables and not (tables := _pick("variables", options.variables, tables, contents)):
        raise InputError(f"{path} holds {listing(list(objects))}. Pick among them with {hint('variables')}.")
    words = [name.rpartition("$")[2] for name in tables]
    names = [stem(path)] if len(tables) == 1 else words if len(set(words)) == len(words) else tables
    parts = [
        _part(path, name, f"{path}, {key}" if len(tables) > 1 else str(path), objects[key], options, contents)
        for name, key in zip(names, tables, strict=True)
    ]
    others = [name for name in objects if name not in tables]
    for name in _pick("labels", as_list(options.labels), others, contents)[:1]:
        labels = as_ids(np.asarray(objects[name], object))
        parts.append(Block("", f"{path}, {name}", np.empty((len(labels), 0)), labels=labels))
        others.remove(name)
    if others and not options.variables:
        contents.note(path, f"left out {listing(others)}, which are no tables; see {hint('labels')}.")
    return parts


def _walk(prefix: str, tree: Any) -> Iterator[tuple[str, Any]]:
    """Every object, named as R would reach it."""
    for key, value in tree.items() if isinstance(tree, Mapping) else enumerate(tree, 1):
        if isinstance(value, Mapping | list):
            yield from _walk(f"{prefix}{key}$", value)
        else:
            yield f"{prefix}{key}", value


def _pick(option: str, wanted: list[str], names: list[str], contents: Contents) -> list[str]:
    """An option names an object in full or by its last part, or a list around it."""
    keys = [(key, name) for name in names for key in (name, *name.split("$"))]
    return list(dict.fromkeys(keys[j][1] for j in contents.pick(option, wanted, [key for key, _ in keys])))


def _is_table(value: Any) -> bool:
    named_matrix = hasattr(value, "to_pandas") and value.ndim == 2
    return isinstance(value, pd.DataFrame) or named_matrix or all(hasattr(value, f) for f in ("i", "p", "x"))


def _part(path: Path, name: str, source: str, value: Any, options: Options, contents: Contents) -> Part:
    if isinstance(value, pd.DataFrame) or hasattr(value, "to_pandas"):
        frame = value if isinstance(value, pd.DataFrame) else value.to_pandas()
        return from_frame(name, source, frame.rename_axis(index=None))
    features, samples = map(int, value.Dim)
    check_declared(path, samples=samples, columns=features)
    matrix = checked(sparse.csr_array((value.x, value.i, value.p), shape=(samples, features)))
    columns, ids = (None if names is None else as_ids(names) for names in value.Dimnames)
    contents.pick("transpose", options.transpose, [name, source])
    if options.transposes(name, source) is False:
        matrix, ids, columns = matrix.T.tocsr(), columns, ids
    else:
        contents.note(source, f"read its columns as samples, as R's packages do; see {hint('transpose')}.")
    return Block(name, source, matrix, ids, None if columns is None else list(columns))
