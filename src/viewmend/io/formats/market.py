"""Matrix Market files, alone or with Cell Ranger's lists of barcodes and features beside them."""

import csv
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.io import mminfo, mmread

from viewmend.data.limits import check_declared
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents, as_ids
from viewmend.io.cutting import split_by_type
from viewmend.io.files import open_file, stem
from viewmend.io.formats import Part
from viewmend.io.options import Options, listing
from viewmend.io.variables.variable import NamedArrays, flatten

_FEATURE_LISTS = ("features.tsv", "genes.tsv", "peaks.bed", "motifs.tsv")


def read_market(path: Path, options: Options, contents: Contents) -> list[Part]:
    """A .mtx file, the only one in a folder, or one in the subfolder of each genome."""
    if not path.is_dir():
        return _read_matrix(path, options, contents)
    found = sorted(path.glob("*.mtx*"))
    if len(found) > 1:
        raise InputError(f"{path} holds {listing([file.name for file in found])}. Name the files to read.")
    files = found or sorted(path.glob("*/matrix.mtx*"))
    return [part for file in files for part in _read_matrix(file, options, contents)]


def _read_matrix(path: Path, options: Options, contents: Contents) -> list[Part]:
    rows, columns, entries, *_ = mminfo(path)
    check_declared(path, 16 * entries, samples=max(rows, columns))
    values = mmread(path, spmatrix=False)
    if (barcodes := _beside(path, "barcodes.tsv")) is None:
        return [
            NamedArrays(flatten({"array": sparse.csr_array(values) if sparse.issparse(values) else values}))
        ]
    features = next(filter(None, (_beside(path, name) for name in _FEATURE_LISTS)), None)
    if len(barcodes) != columns or (features and len(features) != rows):
        raise InputError(
            f"{path} is {rows:,} by {columns:,}, but the files beside it list {len(features or ()):,} "
            f"features and {len(barcodes):,} barcodes."
        )
    name = stem(path).removesuffix("matrix").strip("_.-") or path.absolute().parent.name
    matrix = sparse.csr_array(values.T) if sparse.issparse(values) else values.T
    block, types = Block(name, str(path), matrix, as_ids([row[0] for row in barcodes])), None
    if features and len(features[0]) > 2 and features[0][2].isdecimal():
        block.columns = ["{}:{}-{}".format(*row) for row in features]
    elif features:
        block.columns = [row[:2][-1] for row in features]
        types = np.array([row[2] for row in features]) if len(features[0]) > 2 else None
    contents.note(path, "took its columns as cells, named by the barcodes beside it.")
    return [*split_by_type(block, types, options, contents)]


def _beside(path: Path, name: str) -> list[list[str]] | None:
    """The rows of PREFIXbarcodes.tsv, say, next to PREFIXmatrix.mtx."""
    for suffix in ("", ".gz"):
        file = path.with_name(stem(path).removesuffix("matrix") + name + suffix)
        if file.is_file():
            with open_file(file, "utf-8") as stream:
                return [row for row in csv.reader(stream, delimiter="\t") if row and row[0][:1] != "#"]
    return None
