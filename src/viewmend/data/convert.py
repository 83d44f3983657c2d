"""Turn one view, as a user holds it, into a `Matrix` or a `LazyMatrix`, without copying where possible."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from viewmend.data.frames import frame_matrix
from viewmend.data.matrix import LazyMatrix, Matrix, Rows, float_dtype, in_memory
from viewmend.errors import InputError


def is_a(value: object, module: str, name: str) -> bool:
    """`isinstance` for a class of a library that may not be installed, without importing it."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


@dataclass(frozen=True, eq=False)
class Backed:
    """A lazy matrix over an array that another library holds: Dask, Zarr, HDF5 or backed AnnData."""

    array: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.array.dtype)

    def __getitem__(self, rows: Rows) -> Matrix:
        block = self.array[rows]
        block = block.compute() if is_a(block, "dask.array", "Array") else block
        return _as_csr(block) if sparse.issparse(block) else np.asarray(block)


_BACKED = [
    ("dask.array", "Array"),
    ("zarr", "Array"),
    ("h5py", "Dataset"),
    ("anndata.abc", "CSRDataset"),
    ("anndata.abc", "CSCDataset"),
]


def as_matrix(value: Any, what: str) -> Matrix | LazyMatrix:
    """Check that `value` is a table of real numbers; `what` names it in messages."""
    matrix = value if isinstance(value, np.ndarray) else _convert(value, what)
    if len(matrix.shape) != 2:
        raise InputError(
            f"{what} has shape {matrix.shape}, but needs one row a sample and one column a feature. "
            "Reshape your data with reshape(n_samples, -1)."
        )
    if matrix.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {what} holds complex numbers.")
    if matrix.shape[1] == 0:
        raise InputError(f"{what} has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is required.")
    if np.isnan(matrix.shape).any():
        raise InputError(f"{what} has chunks of unknown size. Call compute_chunk_sizes() on it first.")
    if matrix.dtype.kind not in "biuf":
        matrix = _numbers(matrix, what)
    if isinstance(matrix, np.ma.MaskedArray):
        return np.ma.filled(matrix.astype(float_dtype(matrix.dtype)), np.nan)
    return np.asarray(matrix) if isinstance(matrix, np.matrix) else matrix


def _convert(value: Any, what: str) -> Any:
    if sparse.issparse(value):
        return _as_csr(value)
    if isinstance(value, pd.DataFrame):
        return frame_matrix(value, what)
    if is_a(value, "torch", "Tensor"):
        return _from_tensor(value.detach().cpu())
    if any(is_a(value, *kind) for kind in _BACKED):
        return Backed(value)
    if all(hasattr(value, name) for name in ("shape", "dtype", "__getitem__")) and not hasattr(
        value, "__array__"
    ):
        return value
    try:
        return np.asarray(value)
    except ValueError as error:
        raise InputError(f"{what} has rows of different lengths.") from error


def _as_csr(value: Any) -> sparse.csr_array:
    matrix = value if type(value) is sparse.csr_array else sparse.csr_array(value)
    if not matrix.has_canonical_format:
        # SciPy would otherwise sort the caller's arrays in place at some later step.
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _from_tensor(tensor: Any) -> Matrix:
    import torch

    tensor = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
    if tensor.layout == torch.strided:
        return tensor.numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sparse.csr_array((tensor.values().numpy(), tuple(tensor.indices().numpy())), tuple(tensor.shape))


def _numbers(matrix: Any, what: str) -> np.ndarray:
    if not in_memory(matrix) or matrix.dtype.kind != "O":
        raise InputError(f"{what} holds values of type {matrix.dtype}, not numbers.")
    try:
        return np.where(pd.isna(matrix), np.nan, matrix).astype(np.float64)
    except ValueError as error:
        raise InputError(f"{what} holds something that is not a number: {error}") from error
