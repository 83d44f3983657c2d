"""What is known about the samples beside their views: a table of its own, or a single-cell file's `obs`."""

from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from viewmend.data.batches import observations
from viewmend.data.codings import MISSING
from viewmend.data.ids import match_ids, shared_ids
from viewmend.errors import InputError, require
from viewmend.io.files import blaming
from viewmend.io.formats.single_cell import is_scverse, read_frame
from viewmend.io.labels import read_label_grid
from viewmend.io.options import Options, listing
from viewmend.io.scverse import CLUSTER_KEY
from viewmend.io.vocabulary import ID_NAME, ROW_INDEX_NAME


def read_metadata(path: Path, ids: np.ndarray | None, count: int, encoding: str | None) -> pd.DataFrame:
    """A row a sample, found by ID, or by order where either side has no IDs. Numbers become numbers."""
    grid = read_label_grid(path, Options(encoding=encoding))
    shared = [0] if ids is None or grid.shape[1] < 2 else [shared_ids(ids, column) for column in grid.T]
    key = int(np.argmax(shared))
    headed = grid[0, key] not in ids if shared[key] and ids is not None else len(grid) == count + 1
    names = [name if headed and name else f"column {j + 1}" for j, name in enumerate(grid[0])]
    if len(set(names)) < len(names):
        raise InputError(f"{path} has two columns of one name among {listing(names)}.")
    table = pd.DataFrame(grid[int(headed) :], columns=names).drop_duplicates() if shared[key] else None
    if table is not None:
        table = _by_id(table.set_index(names[key]), path, ids)
    elif ids is not None and grid.shape[1] > 1 and (not grid[0, 0] or ID_NAME.fullmatch(grid[0, 0])):
        raise InputError(
            f"{path} (IDs such as {grid[-1, 0]!r}) has none in common with the data ({ids[0]!r})."
        )
    elif len(grid) - headed != count:
        raise InputError(f"{path} has {len(grid):,} rows for {count:,} samples, and no IDs to match by.")
    else:
        table = pd.DataFrame(grid[int(headed) :], columns=names)
        numbering = headed and (not grid[0, 0] or ROW_INDEX_NAME.fullmatch(grid[0, 0])) and len(names) > 1
        table = table.iloc[:, int(bool(numbering)) :]
    return table.mask(table.isin(["", *MISSING])).apply(_numbers)


def read_observations(paths: Sequence[Path], ids: np.ndarray | None, count: int) -> pd.DataFrame:
    """The `obs` columns of those files that are h5ad, h5mu or Zarr, but for earlier results."""
    tables = [pd.DataFrame(index=range(count))]
    for path in paths:
        if (obs := _observations(path)) is None:
            continue
        if ids is None or np.array_equal(obs.index, ids):
            tables += [obs.reset_index(drop=True)] * (len(obs) == count)
        elif obs.index.is_unique and shared_ids(ids, obs.index):
            tables.append(_by_id(obs, path, ids))
    columns: dict[str, pd.Series] = {}
    for name, values in (item for table in tables for item in table.items()):
        if not str(name).startswith(CLUSTER_KEY):
            earlier = columns.get(str(name))
            columns[str(name)] = values if earlier is None else earlier.astype(object).combine_first(values)
    return pd.DataFrame(columns, index=range(count))


def _observations(path: Path) -> pd.DataFrame | None:
    with blaming(path):
        if path.suffix.lower() == ".zarr":
            return _of_store(path, require("zarr", "dask").open(path, mode="r"))
        if path.is_file() and h5py.is_hdf5(path):
            with h5py.File(path) as file:
                return _of_store(path, file)
    return None


def _of_store(path: Path, root: h5py.Group) -> pd.DataFrame | None:
    if not is_scverse(root):
        return None
    parts = {name: read_frame(path, root["mod"][name]["obs"]) for name in root.get("mod", ())}
    return observations(read_frame(path, root["obs"]), parts)


def _by_id(table: pd.DataFrame, path: Path, ids: np.ndarray | None) -> pd.DataFrame:
    indexes = {"the data": pd.Index(ids, dtype=object), str(path): table.index}
    rows = match_ids(indexes, "Give each sample one row.").positions[1][: len(indexes["the data"])]
    return table.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def _numbers(column: pd.Series) -> pd.Series:
    """Only where that keeps different values apart, as it would not with "1.1" and "1.10"."""
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if numbers.count() == column.count() and numbers.nunique() == column.nunique() else column
