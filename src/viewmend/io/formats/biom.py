"""BIOM, the microbiome's format: version 2 in HDF5, and version 1 in JSON."""

from pathlib import Path

import h5py
import numpy as np
import orjson
from scipy import sparse

from viewmend.data.limits import check_declared
from viewmend.io.contents import Block, Contents, as_ids
from viewmend.io.files import open_file, stem
from viewmend.io.formats.stores import csr_matrix, size_in_bytes
from viewmend.io.options import Options


def read_biom(path: Path, options: Options, contents: Contents) -> list[Block]:
    """The counts of each sample."""
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            check_declared(path, size_in_bytes(file))
            ids, columns = (as_ids(file[f"{axis}/ids"][...]) for axis in ("sample", "observation"))
        matrix = csr_matrix(path, "sample/matrix", (len(ids), len(columns)), options.lazy)
    else:
        with open_file(path) as stream:
            table = orjson.loads(stream.read())
        ids, columns = (as_ids([entry["id"] for entry in table[axis]]) for axis in ("columns", "rows"))
        matrix = np.array(table["data"], float).T
        if table["matrix_type"] == "sparse":
            features, samples = matrix[:2].astype(int)
            matrix = sparse.csr_array((matrix[2], (samples, features)), shape=(len(ids), len(columns)))
    return [Block(stem(path), str(path), matrix, ids, list(columns))]
