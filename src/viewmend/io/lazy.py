"""Matrices that stay in their files. They hold a path and no open file, so they can be pickled."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from viewmend.data.limits import check_declared
from viewmend.data.matrix import CHUNK_BYTES, Matrix, Rows
from viewmend.io.files import Stamp

LAZY_BYTES = 2**27
"""A matrix larger than this is read a chunk at a time."""


def stays_on_disk(path: Path, size: int, lazy: bool, samples: int = 0, columns: int = 0) -> bool:
    """Whether `size` bytes of a file are read lazily. Refuses more than can be loaded or than is there."""
    check_declared(path, size, samples, columns, lazy)
    return lazy and size > LAZY_BYTES


@dataclass(frozen=True, eq=False)
class FileMatrix:
    """A lazy matrix over `read(start, stop)`, which is never asked for much more than a chunk."""

    stamp: Stamp
    read: Callable[[int, int], Matrix]
    shape: tuple[int, ...]
    dtype: np.dtype
    size_in_bytes: int

    def __getitem__(self, rows: Rows) -> Matrix:
        with self.stamp.unchanged():
            if isinstance(rows, slice):
                span = range(self.shape[0])[rows]
                if span.step == 1:
                    return self.read(span.start, span.start + len(span))
                rows = np.array(span)
            if not len(rows):
                return self.read(0, 0)
            window = max(1, CHUNK_BYTES * self.shape[0] // max(self.size_in_bytes, 1))
            runs = np.split(rows, np.flatnonzero(np.diff(rows // window)) + 1)
            parts = [self.read(int(run[0]), int(run[-1]) + 1)[run - run[0]] for run in runs]
            return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)

    def along(self, axis: int) -> FileMatrix:
        """A dense array of any rank as a matrix whose rows run along `axis`."""
        assert isinstance(self.read, DenseRows)
        count = self.shape[axis]
        return replace(self, read=replace(self.read, axis=axis), shape=(count, prod(self.shape) // count))


@dataclass(frozen=True)
class DenseRows:
    """Reads rows of the array that `open()`, a context manager, gives."""

    open: Callable[[], Any]
    axis: int = 0

    def __call__(self, start: int, stop: int) -> np.ndarray:
        with self.open() as array:
            block = np.moveaxis(array[(slice(None),) * self.axis + (slice(start, stop),)], self.axis, 0)
            block = np.asarray(block, block.dtype.newbyteorder("="))
            return block.reshape(len(block), prod(block.shape[1:]))


@dataclass(frozen=True)
class SparseRows:
    """Reads rows of a CSR matrix from the group of data, indices and indptr that `open()` gives."""

    open: Callable[[], Any]
    width: int

    def __call__(self, start: int, stop: int) -> sparse.csr_array:
        with self.open() as group:
            pointers = group["indptr"][start : stop + 1]
            entries = slice(int(pointers[0]), int(pointers[-1]))
            parts = group["data"][entries], group["indices"][entries], pointers - pointers[0]
        return checked(sparse.csr_array(parts, shape=(stop - start, self.width)))


def checked(matrix: Any) -> Any:
    """A compressed sparse matrix from a file, once its indices are known to lie inside it."""
    matrix.check_format(full_check=True)
    matrix.sum_duplicates()
    return matrix


def dense_matrix(path: Path, stamp: Stamp, opener: Callable[[], Any], array: Any, lazy: bool) -> Any:
    """An array of a file, loaded unless it is a large table of numbers. `opener` opens it again."""
    size = prod(array.shape) * array.dtype.itemsize
    if stays_on_disk(path, size, lazy and len(array.shape) > 1 and array.dtype.kind in "biuf"):
        return FileMatrix(stamp, DenseRows(opener), array.shape, array.dtype.newbyteorder("="), size)
    return np.array(array) if isinstance(array, np.memmap) else np.asarray(array[...])
