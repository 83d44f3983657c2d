"""A bounded sample of the rows that keeps rare groups."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.matrix import Matrix, missing_rows, rows_within
from viewmend.data.threads import in_threads
from viewmend.data.views import Views
from viewmend.prepare import algebra
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.tensors import product, tensor

BOOST = 6  # how much likelier a rare sample is to be kept; also the candidates read for each one kept
_POOL_BYTES = 2**28  # of longer rows fewer are read, down to two for each one kept
_PIVOTS = 512
_FIT_ROWS = 2000
_RARE = 0.25  # of the usual density


def bounded_sample(views: Views, size: int, seed: int) -> np.ndarray:
    """At most `size` rising row positions: a uniform pool of candidates, thinned where it is crowded."""
    rng = np.random.default_rng(seed)
    read = min(max(rows_within(views.matrices, _POOL_BYTES), 2 * size), BOOST * size, len(views))
    pool = np.sort(rng.choice(len(views), read, replace=False))
    if len(pool) <= size:
        return pool
    pilot = _finite(views[np.sort(rng.choice(pool, min(_FIT_ROWS, size), replace=False))])
    present = ~np.column_stack([missing_rows(matrix) for matrix in pilot])
    if not present.any(0).all():
        return pool[draw(np.ones(len(pool)), size, rng)]
    front_end = FrontEnd.fit(pilot, present, [None] * len(pilot), seed, torch.device("cpu"))
    pivots = front_end.transform(pilot)
    pivots = pivots[:, rng.permutation(pivots.shape[1])[:_PIVOTS]]
    parts = np.array_split(pool, -(-len(pool) // _FIT_ROWS))

    def density_of(part: Views) -> Tensor:
        return _density(front_end.transform(_finite(part)), pivots)

    density = torch.cat(list(in_threads(density_of, (views[part] for part in parts))))
    return pool[draw(_rarity(density), size, rng)]


def thin(features: Tensor, size: int, seed: int) -> np.ndarray:
    """At most `size` rising positions among the samples of (V, n, d), rare ones first."""
    rng, n = np.random.default_rng(seed), features.shape[1]
    if n <= size:
        return np.arange(n)
    return draw(_rarity(_density(features, features[:, rng.permutation(n)[:_PIVOTS]])), size, rng)


def draw(weights: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Priority sampling: a position's chance is in proportion to its weight, up to certainty."""
    return np.sort(np.argsort(rng.random(len(weights)) / weights)[:size])


def _density(features: Tensor, pivots: Tensor) -> Tensor:
    """(n, V) how crowded it is around each row; NaN where the row is absent."""
    centre = pivots.mean(1, keepdim=True)
    keys, rank = normalize(pivots - centre, dim=-1).mT, -1 - pivots.shape[1] // 64  # past a rare group's own

    def reach_in(view: int) -> np.ndarray:
        blocks = normalize(features[view] - centre[view]).split(_PIVOTS)
        cosines = (product(block, keys[view]).cpu().numpy() for block in blocks)
        return np.concatenate([np.partition(block, rank)[:, rank] for block in cosines])

    reach = tensor(np.stack(list(in_threads(reach_in, range(len(features))))), features.device)
    return (reach.relu() ** 8).where(features.any(2), torch.nan).T


def _rarity(density: Tensor) -> np.ndarray:
    """A sample is rare only if it is so in all its views: a garbage row alone does not make it rare."""
    relative = (density / density.nanmedian(0).values.clamp_min(1e-9)).nan_to_num(-1).amax(1)
    return (_RARE / relative.abs().clamp_min(1e-6)).square().clamp(1, BOOST).cpu().numpy()


def _finite(views: Views) -> list[Matrix]:
    """Infinities are reported later, with their place; here they count as missing."""
    return [algebra.entrywise(m, lambda x: np.where(np.isinf(x), np.nan, x)) for m in views.matrices]
