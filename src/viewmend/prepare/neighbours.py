"""Rectification: a bad row is replaced by those of the samples nearest to it in its sound views."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from viewmend.data.threads import in_threads
from viewmend.prepare.basis import Basis
from viewmend.prepare.tensors import product

NEIGHBOURS = 10
ANCHORS = 1024
_DONORS = 4096  # the most rows that a view's neighbours are sought among
_WIDTH = 192  # that many views are narrowed to
_BLOCK = 256  # rows whose similarities are held at once


def join(features: Tensor) -> Tensor:
    """(V, n, d) -> (n, V * d)."""
    return features.transpose(0, 1).flatten(1)


def split(joined: Tensor, n_views: int) -> Tensor:
    """(n, V * d) -> (V, n, d)."""
    return joined.unflatten(1, (n_views, -1)).transpose(0, 1)


def nearest(queries: Tensor, keys: Tensor, count: int, skip: Tensor | None = None) -> Tensor:
    """(n, count) the keys with the largest inner products, in order; `skip` (n,) bars one key a query."""
    count, m = min(count, len(keys)), len(keys)
    depth = max(1, round((m / count / 2) ** 0.5)) if count > 1 else 1
    columns = pad(keys, (0, 0, 0, -m % depth)).T

    def search(start: int) -> np.ndarray:
        similarity = product(queries[start : start + _BLOCK], columns).cpu().numpy()
        similarity[:, m:] = -np.inf
        if skip is not None:
            np.put_along_axis(similarity, skip[start : start + _BLOCK, None].cpu().numpy(), -1e9, 1)
        return _largest(similarity, count, depth)

    found = in_threads(search, range(0, max(len(queries), 1), _BLOCK))
    return torch.from_numpy(np.concatenate(list(found))).to(queries.device)


def _largest(values: np.ndarray, count: int, depth: int) -> np.ndarray:
    """The positions of each row's largest values. They lie in the stacks of `depth` with the largest tops."""
    if count == 1:
        return values.argmax(1)[:, None]
    (n, m), rows = values.shape, np.arange(len(values))[:, None]
    stacks = np.argpartition(values.reshape(n, depth, m // depth).max(1), -count)[:, -count:]
    places = (stacks[:, None] + np.arange(0, m, m // depth)[:, None]).reshape(n, depth * count)
    return places[rows, np.argsort(-values.take(places + m * rows))[:, :count]]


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
