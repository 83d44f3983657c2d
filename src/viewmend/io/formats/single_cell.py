"""h5ad, h5mu, their Zarr forms, and Cell Ranger's HDF5 files."""

from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from viewmend.data.limits import check_declared
from viewmend.errors import InputError, require
from viewmend.io.contents import Block, Contents, as_ids
from viewmend.io.cutting import split_by_type
from viewmend.io.files import stem
from viewmend.io.formats.stores import csr_matrix, is_array, read_matrix, size_in_bytes
from viewmend.io.options import EVERY_VIEW, NONE, Options, hint, listing
from viewmend.io.tables.parsed import column_names


def is_scverse(root: Any) -> bool:
    """Whether a store holds an AnnData or a MuData."""
    return not is_array(root) and "obs" in root and "var" in root


def scverse_blocks(path: Path, root: Any, options: Options, contents: Contents) -> list[Block]:
    """A view for each modality, or for each feature type of a single AnnData."""
    if "mod" not in root:
        block = _modality(path, root, stem(path), str(path), options, contents)
        types = None
        if block.columns is not None:
            var = read_frame(path, root["var"])
            types = next((as_ids(var[key]) for key in ("feature_types", "feature_type") if key in var), None)
        if types is not None and "protein_coding" in types:  # CELLxGENE's kinds of gene are no modalities.
            types = None
        return split_by_type(block, types, options, contents)
    names = list(as_ids(root["mod"].attrs.get("mod-order", [])))
    names = names if set(names) == set(root["mod"]) else sorted(root["mod"])
    contents.offered += names
    if options.variables:
        names = [names[j] for j in contents.pick("variables", options.variables, names)]
    blocks = [
        _modality(path, root["mod"][name], name, f"{path}, {name}", options, contents) for name in names
    ]
    if root.attrs.get("axis") == 1 and len(blocks) > 1:
        blocks = [_stacked(path, blocks, contents)]
    if options.labels not in (None, NONE) and names:
        obs = read_frame(path, root["obs"])
        if (labels := _labels(obs, "", options, contents)) is not None:
            blocks.append(Block("", str(path), np.empty((len(obs), 0)), as_ids(obs.index), None, labels))
    return blocks


def _stacked(path: Path, blocks: list[Block], contents: Contents) -> Block:
    """With axis=1, a MuData's parts are different samples of the same features, and so one view."""
    names = [pd.Index(column_names(block.columns, block.matrix.shape[1])) for block in blocks]
    shared = reduce(lambda kept, other: kept[kept.isin(other)], names)
    if shared.empty:
        raise InputError(f"{path}: its parts share no feature. Pick one with {hint('variables')}.")
    parts = [
        block.matrix[:] if own.equals(shared) else block.matrix[:][:, own.get_indexer(shared)]
        for block, own in zip(blocks, names, strict=True)
    ]
    matrix = (
        sparse.vstack(list(map(sparse.csr_array, parts)))
        if any(map(sparse.issparse, parts))
        else np.vstack(parts)
    )
    lost = len(reduce(pd.Index.union, names)) - len(shared)
    contents.note(
        path,
        f"stacked {listing([block.name for block in blocks])}, which are samples of the same features"
        + f", and left out {lost:,} feature(s) that some of them lack" * bool(lost)
        + ".",
    )
    ids, labels = (
        None if any(part is None for part in held) else np.concatenate(held)
        for held in ([getattr(block, field) for block in blocks] for field in ("ids", "labels"))
    )
    return Block(stem(path), str(path), matrix, ids, blocks[0].columns and list(shared), labels)


def _modality(path: Path, group: Any, name: str, source: str, options: Options, contents: Contents) -> Block:
    key = _matrix_key(group, name, source, options, contents)
    node, columns = group[key], None
    if node.attrs.get("encoding-type") == "dataframe":
        matrix = read_frame(path, node).to_numpy(float)
    else:
        matrix = read_matrix(path, node.name.lstrip("/"), options.lazy)
        if node.attrs.get("encoding-type") == "csc_matrix" and options.lazy:
            contents.note(source, f"{key} is stored by column, so it was loaded whole.")
    check_declared(path, 0, *matrix.shape)
    if not key.startswith("obsm/"):
        columns = list(as_ids(read_frame(path, group["var"]).index))
    obs = read_frame(path, group["obs"])
    contents.offered += list(obs.columns)
    ids = None if options.id_column == NONE else as_ids(obs.index)
    for j in contents.pick("id_column", [options.id_column] if options.id_column else [], list(obs.columns)):
        ids = as_ids(obs.iloc[:, j])
    return Block(name, source, matrix, ids, columns, _labels(obs, name, options, contents))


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


def read_frame(path: Path, node: Any) -> pd.DataFrame:
    check_declared(path, size_in_bytes(node))
    return require("anndata.io", "singlecell").read_elem(node)


def _labels(obs: pd.DataFrame, modality: str, options: Options, contents: Contents) -> np.ndarray | None:
    """The obs column asked for, which MuData would call "rna:cell_type" or "cell_type"."""
    if options.labels in (None, NONE):
        return None
    contents.offered += list(obs.columns)
    keys = [*obs.columns, *(f"{modality}:{key}" for key in obs.columns)]
    found = contents.pick("labels", [str(options.labels)], keys)
    return obs.iloc[:, found[0] % obs.shape[1]].to_numpy(object) if found else None


def cell_ranger_groups(root: Any) -> list[Any]:
    """The groups of a Cell Ranger file's counts: "matrix", or before version 3 one for each genome."""
    groups = [] if is_array(root) else [root[key] for key in root if not is_array(root[key])]
    return [group for group in groups if {"barcodes", "indptr", "shape"} <= set(group)]


def cell_ranger_blocks(path: Path, groups: list[Any], options: Options, contents: Contents) -> list[Block]:
    """Cell Ranger's counts, whose features-by-cells CSC matrix is a cells-by-features CSR matrix."""
    keys = [group.name.lstrip("/") for group in groups]
    picked = list(range(len(keys)))
    if len(keys) > 1:
        contents.offered += keys
        contents.note(path, f"has a view for each genome: {listing(keys)}; pick with {hint('variables')}.")
        picked = contents.pick("variables", options.variables, keys) or picked
    blocks = []
    for key, group in ((keys[j], groups[j]) for j in picked):
        check_declared(path, size_in_bytes(group))
        width, count = map(int, group["shape"][...])
        matrix = csr_matrix(path, key, (count, width), options.lazy)
        columns = as_ids(group["features/name" if "features" in group else "gene_names"][...])
        types = as_ids(group["features/feature_type"][...]) if "features" in group else None
        name, source = (key, f"{path}, {key}") if len(keys) > 1 else (stem(path), str(path))
        block = Block(name, source, matrix, as_ids(group["barcodes"][...]), list(columns))
        blocks += split_by_type(block, types, options, contents)
    return blocks
