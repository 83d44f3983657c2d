"""MATLAB files, from version 4 to 7.3."""

import io
import struct
import warnings
import zlib
from math import prod
from pathlib import Path

import h5py
from pymatreader import read_mat
from scipy import sparse
from scipy.io.matlab import matfile_version, whosmat

from viewmend.data.limits import check_declared
from viewmend.errors import InputError
from viewmend.io.contents import Contents
from viewmend.io.formats.stores import arrays_in
from viewmend.io.lazy import checked
from viewmend.io.options import Options
from viewmend.io.variables.variable import NamedArrays, flatten, in_name_order

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15


def read_matlab(path: Path, options: Options, contents: Contents) -> list[NamedArrays]:
    """The variables of a .mat file."""
    names = None
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            check_declared(path, sum(array.nbytes for array in arrays_in(file).values()))
    else:
        names = _checked_names(path, contents)
    with warnings.catch_warnings(action="ignore"):  # about MATLAB objects, which are never views
        tree = read_mat(path, variable_names=names, ignore_fields=["#subsystem#"])
    variables = flatten(in_name_order(tree) if names is None else tree)
    for variable in variables:
        if sparse.issparse(variable.value) and variable.value.format == "csc":
            checked(variable.value)
    return [NamedArrays(variables)]


def _checked_names(path: Path, contents: Contents) -> list[str]:
    """The variables to ask for. Asking by name stops the parser before any junk at the file's end."""
    source: Path | io.BytesIO = path
    if matfile_version(path)[0] == 1 and (end := _end_of_variables(path)) < path.stat().st_size:
        contents.note(path, f"ignored {path.stat().st_size - end:,} bytes at its end that are no variable.")
        with path.open("rb") as stream:
            source = io.BytesIO(stream.read(end))
    found = whosmat(source)
    check_declared(
        path, sum(prod(shape) * 8 for _, shape, kind in found if kind in ("cell", "struct", "double"))
    )
    return [name for name, _, _ in found]


def _end_of_variables(path: Path) -> int:
    """Walk a version 5 file's elements, adding up the sizes that they declare."""
    size, position, declared = path.stat().st_size, _HEADER_BYTES, 0
    with path.open("rb") as stream:
        tag = struct.Struct("<II" if stream.read(_HEADER_BYTES).endswith(b"IM") else ">II")
        while position + tag.size <= size:
            stream.seek(position)
            kind, length = tag.unpack(stream.read(tag.size))
            if kind not in (_MATRIX, _COMPRESSED):
                break
            position += tag.size + length
            if position > size:
                raise InputError(f"{path} is cut off in the middle of a variable.")
            if kind == _COMPRESSED:
                length = tag.unpack(zlib.decompressobj().decompress(stream.read(1024), tag.size))[1]
            declared += length
    check_declared(path, declared)
    return position
