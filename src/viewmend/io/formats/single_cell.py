"""h5ad, h5mu, their Zarr forms, and Cell Ranger's HDF5 files."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.limits import check_column_count, check_declared_bytes
from viewmend.errors import InputError, require
from viewmend.io.contents import Block, Contents, as_ids, stem
from viewmend.io.cutting import split_by_type
from viewmend.io.formats.stores import csr_matrix, is_array, read_matrix, size_in_bytes
from viewmend.io.options import EVERY_VIEW, NONE, Options, hint, listing


def is_scverse(root: Any) -> bool:
    """Whether a store holds an AnnData or a MuData."""
    return not is_array(root) and "obs" in root and "var" in root


def add_scverse(path: Path, root: Any, options: Options, contents: Contents) -> None:
    """Add a view for each modality, or for each feature type of a single AnnData."""
    if "mod" not in root:
        block = _modality(path, root, stem(path), str(path), options, contents)
        types = None
        if block.columns is not None:
            var = _frame(path, root["var"])
            types = next((as_ids(var[key]) for key in ("feature_types", "feature_type") if key in var), None)
        contents.blocks += split_by_type(block, types, options, contents)
        return
    names = list(as_ids(root["mod"].attrs.get("mod-order", [])))
    names = names if set(names) == set(root["mod"]) else sorted(root["mod"])
    contents.offered += names
    if options.variables:
        names = [names[j] for j in contents.pick("variables", options.variables, names)]
    for name in names:
        contents.blocks.append(_modality(path, root["mod"][name], name, f"{path}, {name}", options, contents))
    if options.labels not in (None, NONE) and names:
        obs = _frame(path, root["obs"])
        if (labels := _labels(obs, "", options, contents)) is not None:
            no_features = np.empty((len(obs), 0))
            contents.blocks.append(
                Block("", str(path), no_features, as_ids(obs.index), None, labels, oriented=True)
            )


def _modality(path: Path, group: Any, name: str, source: str, options: Options, contents: Contents) -> Block:
    key = _matrix_key(group, name, source, options, contents)
    node, columns = group[key], None
    if node.attrs.get("encoding-type") == "dataframe":
        matrix = _frame(path, node).to_numpy(float)
    else:
        matrix = read_matrix(path, node.name.lstrip("/"), options.lazy)
        if node.attrs.get("encoding-type") == "csc_matrix" and options.lazy:
            contents.note(source, f"{key} is stored by column, so it was loaded whole.")
    check_column_count(matrix.shape[1], source)
    if not key.startswith("obsm/"):
        columns = list(as_ids(_frame(path, group["var"]).index))
    obs = _frame(path, group["obs"])
    contents.offered += list(obs.columns)
    ids = None if options.id_column == NONE else as_ids(obs.index)
    for j in contents.pick("id_column", [options.id_column] if options.id_column else [], list(obs.columns)):
        ids = as_ids(obs.iloc[:, j])
    return Block(name, source, matrix, ids, columns, _labels(obs, name, options, contents), oriented=True)


def _matrix_key(group: Any, name: str, source: str, options: Options, contents: Contents) -> str:
    """X, or the layer or obsm entry asked for. A choice for this view beats one for every view."""
    places = {"layer": "layers", "obsm": "obsm"}
    held = {option: sorted(group[place]) if place in group else [] for option, place in places.items()}
    for view in (name, EVERY_VIEW):
        asked = [(option, entry) for option in places if (entry := getattr(options, option).get(view))]
        if len(asked) > 1:
            raise InputError(f"{source}: give {hint('layer')} or {hint('obsm')} for it, not both.")
        for option, entry in asked:
            contents.used.add((option, view))
            if entry in held[option]:
                return f"{places[option]}/{entry}"
            if entry != "X":
                raise InputError(
                    f"{source} has no {option} {entry!r}; it has {listing(held[option]) or 'none'}. "
                    f"Set one view alone with {hint(option, 'VIEW=NAME')}."
                )
            return "X"
    others = " or ".join(
        f"{listing(entries)} with {hint(option)}" for option, entries in held.items() if entries
    )
    if "X" not in group:
        raise InputError(f"{source} has no X. Pick {others or 'another file'}.")
    if others:
        contents.note(source, f"read X; pick {others}.")
    return "X"


def _frame(path: Path, node: Any) -> pd.DataFrame:
    check_declared_bytes(size_in_bytes(node), str(path))
    return require("anndata.io", "singlecell").read_elem(node)


def _labels(obs: pd.DataFrame, modality: str, options: Options, contents: Contents) -> np.ndarray | None:
    """The obs column asked for, which MuData would call "rna:cell_type" or "cell_type"."""
    if options.labels in (None, NONE):
        return None
    contents.offered += list(obs.columns)
    keys = [*obs.columns, *(f"{modality}:{key}" for key in obs.columns)]
    found = contents.pick("labels", [str(options.labels)], keys)
    return obs.iloc[:, found[0] % obs.shape[1]].to_numpy(object) if found else None


def cell_ranger_group(root: Any) -> str | None:
    """The group of a Cell Ranger file's counts: "matrix", or before version 3 the genome's name."""
    groups = [] if is_array(root) else [key for key in root if not is_array(root[key])]
    return next((key for key in groups if {"barcodes", "indptr", "shape"} <= set(root[key])), None)


def add_cell_ranger(path: Path, group: Any, options: Options, contents: Contents) -> None:
    """Add Cell Ranger's counts, whose features-by-cells CSC matrix is a cells-by-features CSR matrix."""
    check_declared_bytes(size_in_bytes(group), str(path))
    width, count = map(int, group["shape"][...])
    matrix = csr_matrix(path, group.name.lstrip("/"), (count, width), options.lazy)
    columns = as_ids(group["features/name" if "features" in group else "gene_names"][...])
    types = as_ids(group["features/feature_type"][...]) if "features" in group else None
    block = Block(stem(path), str(path), matrix, as_ids(group["barcodes"][...]), list(columns), oriented=True)
    contents.blocks += split_by_type(block, types, options, contents)
