"""Matrix Market files, alone or with Cell Ranger's lists of barcodes and features beside them."""

import csv
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.io import mminfo, mmread

from viewmend.data.limits import check_declared_bytes
from viewmend.errors import InputError
from viewmend.io.contents import Block, Contents, as_ids, open_file, stem
from viewmend.io.cutting import split_by_type
from viewmend.io.options import Options, listing


def read_market(path: Path, options: Options, contents: Contents) -> None:
    """Add a .mtx file, or the only one in a folder."""
    if path.is_dir():
        found = sorted(path.glob("*.mtx*"))
        if len(found) > 1:
            raise InputError(
                f"{path} holds {listing([file.name for file in found])}. Name the files to read."
            )
        path = found[0]
    rows, columns, entries, *_ = mminfo(path)
    check_declared_bytes(16 * entries + 8 * max(rows, columns), str(path))
    values = mmread(path)
    barcodes, features = _beside(path, "barcodes"), _beside(path, "features") or _beside(path, "genes")
    block, types = Block(stem(path), str(path), values), None
    if barcodes is not None and features is not None:
        if (len(barcodes), len(features)) != (columns, rows):
            raise InputError(
                f"{path} is {rows:,} by {columns:,}, but the files beside it list {len(features):,} features "
                f"and {len(barcodes):,} barcodes."
            )
        block.name = block.name.removesuffix("matrix").strip("_.-") or path.absolute().parent.name
        block.matrix = values.T
        block.ids, block.oriented = as_ids([row[0] for row in barcodes]), True
        block.columns = [row[:2][-1] for row in features]
        types = np.array([row[2] for row in features]) if len(features[0]) > 2 else None
        contents.note(path, "took its columns as cells, named by the barcodes and features beside it.")
    if sparse.issparse(values):
        block.matrix = sparse.csr_array(block.matrix)
    contents.blocks += split_by_type(block, types, options, contents)


def _beside(path: Path, kind: str) -> list[list[str]] | None:
    """The rows of PREFIXbarcodes.tsv, say, next to PREFIXmatrix.mtx."""
    for suffix in (".tsv", ".tsv.gz"):
        file = path.with_name(stem(path).removesuffix("matrix") + kind + suffix)
        if file.is_file():
            with open_file(file, "rt", "utf-8") as stream:
                return [row for row in csv.reader(stream, delimiter="\t") if row]
    return None
