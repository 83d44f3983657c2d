"""Rectification: a bad row is replaced by those of the samples nearest to it in its sound views."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from viewmend.prepare.basis import Basis

NEIGHBOURS = 10
ANCHORS = 1024
_DONORS = 4096  # the most rows that a view's neighbours are sought among
_WIDTH = 192  # that many views are narrowed to
_BLOCK = 512  # rows whose similarities are held at once


def join(features: Tensor) -> Tensor:
    """(V, n, d) -> (n, V * d)."""
    return features.transpose(0, 1).flatten(1)


def split(joined: Tensor, n_views: int) -> Tensor:
    """(n, V * d) -> (V, n, d)."""
    return joined.unflatten(1, (n_views, -1)).transpose(0, 1)


def nearest(queries: Tensor, keys: Tensor, count: int, skip: Tensor | None = None) -> Tensor:
    """(n, count) the keys with the largest inner products, in order; `skip` (n,) bars one key a query."""
    positions = []
    for start in range(0, max(len(queries), 1), _BLOCK):
        similarity = queries[start : start + _BLOCK] @ keys.T
        if skip is not None:
            similarity.scatter_(1, skip[start : start + _BLOCK, None], -1e9)
        positions.append(similarity.topk(min(count, len(keys))).indices)
    return torch.cat(positions)


def closest(queries: Tensor, keys: Tensor, count: int, skip: Tensor | None = None) -> Tensor:
    """As `nearest`, by Euclidean distance."""
    lengths = keys.square().sum(1, keepdim=True)
    return nearest(pad(queries, (0, 1), value=-0.5), torch.cat([keys, lengths], 1), count, skip)


def neighbour_mean(values: Tensor, positions: Tensor) -> Tensor:
    """The mean of the rows of `values` at (n, count) positions, the nearer ones counting more."""
    weights = 1 / (torch.arange(positions.shape[1], device=values.device) + 4.0)
    weights = (weights / weights.sum()).expand(positions.shape)
    return embedding_bag(positions, values, mode="sum", per_sample_weights=weights)


def fill_from_neighbours(features: Tensor, reliability: Tensor, weights: Tensor) -> Tensor:
    """Mix each row of (V, n, d) with its neighbours' sound rows, as far as it is unreliable (n, V)."""
    sound = features * reliability.T[..., None]
    result, keys, queries = sound.clone(), join(sound), join(sound * weights[:, None, None])
    lengths, axes = keys.norm(dim=1, keepdim=True).clamp_min(1e-12), None
    if (reliability >= 0.9).all():
        return result
    if keys.shape[1] > 2 * _WIDTH:  # or the time would grow with the square of the number of views
        axes = Basis.fit(keys.cpu().numpy(), _WIDTH, torch.Generator(), passes=2).directions.to(keys)
        keys, queries = keys @ axes, queries @ axes
    for view, trust in enumerate(reliability.T):
        needy, donors = trust < 0.9, torch.nonzero(trust >= 0.5)[:, 0]
        if needy.any() and len(donors):
            donors = donors[:: -(-len(donors) // _DONORS)]
            others, own = queries[needy], weights[view] * sound[view, needy]
            if axes is None:
                split(others, len(features))[view] = 0
            else:
                others -= own @ axes.unflatten(0, (len(features), -1))[view]
            positions = nearest(others, keys[donors] / lengths[donors], NEIGHBOURS)
            borrowed = neighbour_mean(features[view, donors], positions)
            result[view, needy] += (1 - trust[needy, None]) * borrowed
    return result
