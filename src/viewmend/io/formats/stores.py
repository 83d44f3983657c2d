"""HDF5 files and Zarr stores, which are both trees of groups and arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import h5py
from scipy import sparse

from viewmend.data.limits import check_declared
from viewmend.errors import InputError, require
from viewmend.io.files import Stamp
from viewmend.io.lazy import FileMatrix, SparseRows, checked, dense_matrix, stays_on_disk


@contextmanager
def open_node(path: Path, key: str = "") -> Iterator[Any]:
    """A group or an array; the root by default."""
    if path.is_dir():
        yield require("zarr", "dask").open(str(path), mode="r", path=key)
    else:
        with h5py.File(path) as file:
            yield file[key or "/"]


def is_array(node: Any) -> bool:
    return hasattr(node, "dtype")


def arrays_in(node: Any) -> dict[str, Any]:
    """Every array under a node, by its path from there. Links to other files are not followed."""
    if is_array(node):
        return {"": node}
    if isinstance(node, h5py.Group):
        keys: list[str] = []
        node.visit(keys.append)
        members = [(key, node[key]) for key in keys]
    else:
        members = sorted(node.members(max_depth=None), key=lambda member: member[0])
    return {key: member for key, member in members if is_array(member)}


def size_in_bytes(node: Any) -> int:
    """The memory that all the arrays under a node would take."""
    return sum(prod(array.shape) * array.dtype.itemsize for array in arrays_in(node).values())


def refuse_pickles(path: Path, root: Any) -> None:
    """A Zarr array may name pickle as its codec, and decoding that would run the file's code."""
    if path.is_dir() and any(
        "pickle" in repr(array.metadata.to_dict() | {"attributes": None}).lower()
        for array in arrays_in(root).values()
    ):
        raise InputError(f"{path} holds pickled data, which is never loaded.")


def read_matrix(path: Path, key: str, lazy: bool) -> Any:
    """A dense array, or a sparse matrix as AnnData stores one. It stays in the file if it is large."""
    opener = partial(open_node, path.absolute(), key)
    with opener() as node:
        if is_array(node):
            return dense_matrix(path, _stamp(path, key), opener, node, lazy)
        rows, columns = map(int, node.attrs["shape"])
        if node.attrs["encoding-type"] == "csr_matrix":
            return csr_matrix(path, key, (rows, columns), lazy)
        check_declared(path, size_in_bytes(node), rows, columns)
        parts = tuple(node[part][...] for part in ("data", "indices", "indptr"))
        return checked(sparse.csc_array(parts, shape=(rows, columns))).tocsr()


def csr_matrix(path: Path, key: str, shape: tuple[int, int], lazy: bool) -> Any:
    """The CSR matrix whose data, indices and indptr are in a group."""
    opener = partial(open_node, path.absolute(), key)
    with opener() as group:
        size = size_in_bytes(group)
        matrix = FileMatrix(_stamp(path, key), SparseRows(opener, shape[1]), shape, group["data"].dtype, size)
    return matrix if stays_on_disk(path, size, lazy, *shape) else matrix[:]


def _stamp(path: Path, key: str) -> Stamp:
    """In a Zarr store, other arrays may come and go."""
    return Stamp.of(path / key if path.is_dir() else path)
