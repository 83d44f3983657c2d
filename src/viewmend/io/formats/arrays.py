"""npy, npz, plain HDF5 and plain Zarr: arrays with names and no header."""

import zipfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from viewmend.data.limits import check_declared
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents, as_ids
from viewmend.io.files import Stamp, stem
from viewmend.io.formats import Part
from viewmend.io.formats.single_cell import cell_ranger_blocks, cell_ranger_groups, is_scverse, scverse_blocks
from viewmend.io.formats.stores import arrays_in, open_node, read_matrix, refuse_pickles
from viewmend.io.lazy import checked, dense_matrix
from viewmend.io.options import Options
from viewmend.io.variables.variable import NamedArrays, flatten, in_name_order


def read_npy(path: Path, options: Options, contents: Contents) -> Sequence[Part]:
    """A .npy file's array; a large one is memory-mapped a chunk at a time."""
    with path.open("rb") as stream:
        size = _declared_bytes(stream, path)
    if size > path.stat().st_size:
        check_declared(path, size)
        raise InputError(f"{path} is cut off: it declares {size:,} bytes.")
    with _mapped(path) as array:
        values = dense_matrix(path, Stamp.of(path), partial(_mapped, path.absolute()), array, options.lazy)
    return [NamedArrays(flatten({"array": values}))]


def _mapped(path: Path) -> AbstractContextManager[np.ndarray]:
    return nullcontext(np.load(path, mmap_mode="r", allow_pickle=False))


def _declared_bytes(stream: IO[bytes], path: Path) -> int:
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(f"{path} holds pickled Python objects, which are never loaded. Save plain arrays.")
    return prod(shape) * dtype.itemsize


def read_npz(path: Path, options: Options, contents: Contents) -> Sequence[Part]:
    """The arrays of a .npz file, or the one sparse matrix that SciPy saved in it."""
    with zipfile.ZipFile(path) as archive:
        size = sum(_declared_bytes(archive.open(name), path) for name in archive.namelist())
    check_declared(path, size)
    with np.load(path, allow_pickle=False) as arrays:
        if not {"format", "shape", "data"} <= set(arrays):
            return [NamedArrays(flatten(dict(arrays)))]
        check_declared(path, samples=int(arrays["shape"].max()))
        ids, columns = (as_ids(arrays[key]) if key in arrays else None for key in ("sample_ids", "columns"))
    matrix = sparse.load_npz(path)
    matrix = sparse.csr_array(checked(matrix) if hasattr(matrix, "indptr") else matrix)
    if ids is None and columns is None:
        return [NamedArrays(flatten({"array": matrix}))]
    return [Block(stem(path), str(path), matrix, ids, None if columns is None else list(columns))]


def read_store(path: Path, options: Options, contents: Contents) -> Sequence[Part]:
    """An HDF5 file or a Zarr store: scverse data, Cell Ranger output or plain arrays."""
    with open_node(path) as root:
        refuse_pickles(path, root)
        if is_scverse(root):
            return scverse_blocks(path, root, options, contents)
        if genomes := cell_ranger_groups(root):
            return cell_ranger_blocks(path, genomes, options, contents)
        return [NamedArrays(flatten(_plain_arrays(path, root, options)))]


def _plain_arrays(path: Path, root: Any, options: Options) -> dict[str, Any]:
    if "PYTABLES_FORMAT_VERSION" in root.attrs and any("pandas_type" in node.attrs for node in root.values()):
        raise InputError(
            f"{path} is a pandas HDFStore, which needs pickle. Save it with to_parquet or to_csv."
        )
    arrays = arrays_in(root)
    groups = {key.removesuffix("/indptr") for key in arrays if key.endswith("/indptr")}
    keys = [key for key in groups if "encoding-type" in root[key].attrs]
    keys += [
        key
        for key, array in arrays.items()
        if key.rpartition("/")[0] not in keys
        and array.shape
        and (array.dtype.kind != "O" or h5py.check_string_dtype(array.dtype))
    ]
    return in_name_order({key or "array": read_matrix(path, key, options.lazy) for key in keys})
