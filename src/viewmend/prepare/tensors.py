"""From matrices to tensors, and the products that a fit spends its time on."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from viewmend.data.matrix import Matrix


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`, without gradients. On AMD processors NumPy's BLAS is up to twice as fast.

    Its last bit depends on a row's place in the batch, so no sample's own results are worked out with it.
    """
    if not left.is_cpu:
        return left @ right
    with np.errstate(all="ignore"):
        return torch.from_numpy(left.detach().numpy() @ right.detach().numpy())


def times(matrix: Matrix | sparse.csc_array, weights: Tensor) -> Tensor:
    """`matrix @ weights` on the weights' device. PyTorch's embedding bags outrun SciPy's sparse product."""
    if isinstance(matrix, np.ndarray):
        return tensor(matrix, weights.device) @ weights
    if matrix.format != "csr" or not weights.is_cpu or weights.ndim < 2 or not weights.numel():
        return tensor(matrix @ weights.cpu().numpy(), weights.device)
    columns, starts = (torch.from_numpy(np.require(a, None, "W")) for a in (matrix.indices, matrix.indptr))
    values = tensor(matrix.data, weights.device)
    return embedding_bag(
        columns, weights.contiguous(), starts, mode="sum", per_sample_weights=values, include_last_offset=True
    )


def tensor(values: np.ndarray, device: torch.device) -> Tensor:
    """The values as float32 on the device, without a copy where none is needed."""
    return torch.as_tensor(np.require(values, np.float32, "W"), device=device)


def filled(features: Tensor) -> Tensor:
    """Which rows are not all zero. `Tensor.any` takes several times as long."""
    return torch.linalg.vector_norm(features, dim=-1) > 0


def principal_axes(gram: Tensor) -> tuple[Tensor, Tensor]:
    """A Gram matrix's eigenvalues, falling, and eigenvectors, in float64. PyTorch's fails on zero padding."""
    variances, axes = (
        torch.from_numpy(part).to(gram.device) for part in np.linalg.eigh(gram.double().cpu().numpy())
    )
    return variances.flip(-1).clamp_min(0), axes.flip(-1)
