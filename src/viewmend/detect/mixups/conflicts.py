"""Whether a sample's sound-looking rows belong together."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from viewmend.data.matrix import Matrix
from viewmend.data.stored import stored
from viewmend.data.threads import in_threads
from viewmend.detect.mixups import settings
from viewmend.detect.mixups.beliefs import Beliefs, propagate, verdict
from viewmend.detect.mixups.canonical import KernelFeatures
from viewmend.detect.mixups.columns import Names, StandardColumns, shared_columns
from viewmend.detect.mixups.ties import Tie, choose_pairs
from viewmend.prepare.algebra import row_counts
from viewmend.prepare.tensors import filled, tensor

_BLOCK_ROWS = 5000  # judged at once
_SHARE_STEPS = 8
SAME_KEY = 2e-5  # well over float32's rounding, well under the distance between two samples


@stored("conflicts", 1, "kernels ties shares alike measured probe keys held_out")
@dataclass
class Conflicts:
    """Compares each sample's rows with each other, against rows put together at random.

    A model partly memorises the samples that it learns from, their mix-ups included. So those samples are
    recognised, and get the ratios that they had out of fold.

    Attributes:
        kernels: Each view's kernel features; None for a view with too few rows.
        shares: (V,) each view's share of misplaced rows.
        alike: (V,) the correlation between what a view's ties say of sound samples.
        measured: (V,) the usual share of a row's cells that are there.
        probe: (V, d, 3) projects a sample's features to a key.
        keys, held_out: (m, 3) the learned samples' keys, and (m, T) their log ratios under each tie.
    """

    kernels: list[KernelFeatures | None]
    ties: list[Tie]
    shares: Tensor
    alike: Tensor
    measured: Tensor
    probe: Tensor
    keys: np.ndarray = field(repr=False)
    held_out: Tensor = field(repr=False)

    @classmethod
    def fit(cls, matrices: list[Matrix], columns: list[Names], features: Tensor, look: Tensor) -> Self | None:
        """None where no two views are tied.

        `features` is (V, n, d), and `look` (n, V) the probability that a row is no garbage. There is no seed:
        folds and centres follow from the samples' keys, and so not from their order either.
        """
        heard = _heard(features, look)
        probe = features.new_tensor(np.random.default_rng(0).normal(size=(*features.shape[::2], 3)))
        keys, trusted = _keys(features, probe), (look * heard >= 0.5).cpu().numpy()
        rows = _learned_samples(keys, trusted)
        features, look, heard, trusted = features[:, rows], (look * heard)[rows], heard[rows], trusted[rows]
        enough = trusted.sum(0) >= settings.FEWEST_PAIRS
        if enough.sum() < 2:
            return None
        matrices = [matrix[rows] for matrix in matrices]
        kernels = [
            KernelFeatures.fit(view[at]) if fits else None
            for view, at, fits in zip(features, trusted.T, enough, strict=True)
        ]
        expanded = _expand(kernels, features)
        measured = _measured(matrices, look.device).where(heard, torch.nan).nanmedian(0).values.nan_to_num(1)
        shared = _pairs_to_try(matrices, columns, features, look)

        def learn(sound: Tensor) -> Self | None:
            def tie(pair: tuple[int, int]) -> tuple[Tie, Tensor] | None:
                sides, rows = ([each[view] for view in pair] for each in (expanded, matrices))
                weights = look[:, pair].prod(1), sound[:, pair].prod(1)
                return Tie.fit(list(pair), sides, rows, shared[pair], *weights)

            fits = list(in_threads(tie, shared))
            if not any(fits):
                return None
            ties, ratios = map(list, zip(*filter(None, fits), strict=True))
            held_out = torch.stack(ratios, 1)
            shares, alike = _shares(ties, held_out, look, heard)
            return cls(kernels, ties, shares, alike, measured, probe, keys[rows], held_out)

        first = learn(look)
        if first is None:
            return None
        beliefs = propagate(first.held_out, first.pairs, look, heard, first.shares, first.alike)
        clean = verdict(beliefs, first.pairs)[0]
        # Only clear mix-ups are left out. Leaving out the doubtful too would confirm every doubt.
        misplaced = (clean < 1 - settings.CLEAR) & (look >= 0.5)
        if misplaced.sum(0).max() <= settings.LEAST_SHARE * len(look):
            return first
        return learn(look * ~misplaced) or first

    @cached_property
    def pairs(self) -> Tensor:
        """(T, 2) each tie's views."""
        return _pairs(self.ties, self.shares.device)

    @cached_property
    def _learned(self) -> tuple[KDTree, np.ndarray]:
        """A search tree of the keys, and for each key the first that equals it."""
        tree = KDTree(self.keys)
        distinct, which = np.unique(self.keys, axis=0, return_inverse=True)
        return tree, np.array([min(same) for same in tree.query_ball_point(distinct, SAME_KEY)])[which]

    def judge(
        self, matrices: list[Matrix], features: Tensor, look: Tensor, spare: bool = True
    ) -> tuple[Tensor, Tensor]:
        """Each row's probability of being sound, on all evidence, and whether its conflict is unresolved.

        Without `spare`, odd rows get no benefit of the doubt, as suits rows that are to be learned from.
        """
        beliefs = self.beliefs(matrices, features, look)
        clean, unresolved = verdict(beliefs, self.pairs)
        # An odd row tends to agree less, though sound. So it ranks low, but is flagged only on evidence that
        # would flag an ordinary row too.
        ordinary = (beliefs.evidence - self.shares.logit()).sigmoid()
        plain = verdict(beliefs._replace(sound=ordinary, misplaced=1 - ordinary), self.pairs)[0]
        spared = (look >= 0.5) & (plain >= 0.5) & spare
        clean = clean.where(~spared, clean.maximum(0.5 + clean / 100))
        return clean * (look > 0), unresolved & ~spared

    def beliefs(self, matrices: list[Matrix], features: Tensor, look: Tensor) -> Beliefs:
        ratios = features.new_empty(len(look), len(self.ties))
        tree, first = self._learned
        nearest = tree.query(_keys(features, self.probe), distance_upper_bound=SAME_KEY)[1]
        ratios[nearest < tree.n] = self.held_out[first[nearest[nearest < tree.n]]]
        new = np.flatnonzero(nearest == tree.n)
        direct = {view for tie in self.ties if tie.columns for view in tie.views}
        for start in range(0, len(new), _BLOCK_ROWS):
            rows = new[start : start + _BLOCK_ROWS]
            expanded = self.expand(features[:, rows])
            raw = [matrix[rows] if view in direct else matrix for view, matrix in enumerate(matrices)]
            sides = ((tie, *tie.sides(expanded, raw)) for tie in self.ties)
            found = [tie.calibration(tie.statistics(a, b)) for tie, a, b in sides]
            ratios[rows] = torch.stack(found, 1)
        # A missing cell is guessed at, so a row with more gaps than usual says that much less.
        ratios *= (_measured(matrices, look.device) / self.measured).clamp_max(1)[:, self.pairs].prod(2)
        return propagate(ratios, self.pairs, look, _heard(features, look), self.shares, self.alike)

    def expand(self, features: Tensor) -> list[Tensor]:
        """Each view's kernel features."""
        return _expand(self.kernels, features)


def _pairs_to_try(
    matrices: list[Matrix], columns: list[Names], features: Tensor, look: Tensor
) -> dict[tuple[int, int], list[StandardColumns]]:
    """The views that correlate most, and those near in the list that share columns; with those columns."""
    n_views, trusted = len(matrices), (look >= 0.5).cpu().numpy()
    chosen = choose_pairs(features, look)
    near = {
        (u, v) for u, v in combinations(range(n_views), 2) if min(v - u, n_views + u - v) <= settings.PARTNERS
    }
    pairs = {}
    for u, v in sorted(chosen | near):
        if len(both := np.flatnonzero(trusted[:, u] & trusted[:, v])) >= settings.FEWEST_PAIRS:
            shared = shared_columns([matrices[u], matrices[v]], [columns[u], columns[v]], both, look.device)
            if shared or (u, v) in chosen:
                pairs[u, v] = shared
    return pairs


def _heard(features: Tensor, look: Tensor) -> Tensor:
    """(n, V) the rows that can be compared. Garbage cannot: two such rows may well agree."""
    return filled(features).T & (look >= settings.CONDEMNED)


def _measured(matrices: list[Matrix], device: torch.device) -> Tensor:
    """(n, V) the share of each row's cells that are there."""
    return 1 - tensor(np.column_stack([row_counts(m, np.isnan) / m.shape[1] for m in matrices]), device)


def _expand(kernels: list[KernelFeatures | None], features: Tensor) -> list[Tensor]:
    return [kernel(rows) if kernel else rows for kernel, rows in zip(kernels, features, strict=True)]


def _pairs(ties: list[Tie], device: torch.device) -> Tensor:
    return torch.tensor([tie.views for tie in ties], device=device)


def _keys(features: Tensor, probe: Tensor) -> np.ndarray:
    return (features @ probe).sum(0).cpu().numpy()


def _learned_samples(keys: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """Those with the most trusted rows, in a random order that their own order has no part in."""
    order = keys[:, 0].argsort(kind="stable")[np.random.default_rng(0).permutation(len(keys))]
    return order[np.argsort(-trusted[order].sum(1), kind="stable")[: settings.LEARNED_SAMPLES]]


def _shares(ties: list[Tie], ratios: Tensor, look: Tensor, heard: Tensor) -> tuple[Tensor, Tensor]:
    """(V,) each view's share of misplaced rows, by EM, within the most that any of its ties demands."""
    pairs, most = _pairs(ties, look.device), look.new_zeros(look.shape[1])
    for tie in ties:
        most[tie.views] = most[tie.views].clamp_min(tie.calibration.share)
    shares = (most / 2).clamp_min(settings.LEAST_SHARE)
    alike = _alike(ratios, pairs, propagate(ratios, pairs, look, heard, shares, torch.ones_like(most)).sound)
    for _ in range(_SHARE_STEPS if len(ties) > 1 else 0):
        beliefs = propagate(ratios, pairs, look, heard, shares, alike)
        found = beliefs.misplaced.sum(0) / (beliefs.misplaced + beliefs.sound).sum(0)
        shares = torch.minimum(found, most).clamp_min(settings.LEAST_SHARE)
    return shares, alike


def _alike(ratios: Tensor, pairs: Tensor, sound: Tensor) -> Tensor:
    """(V,) the mean correlation between each view's ties' (n, T) log ratios, over sound pairs of rows."""
    weight = sound[:, pairs].prod(2)
    centred = (ratios - (weight * ratios).sum(0) / weight.sum(0)) * weight
    squares = centred.square().T @ weight.square()
    correlations = (centred.T @ centred / (squares * squares.T + 1e-9).sqrt()).fill_diagonal_(0)
    member = torch.eye(sound.shape[1], device=sound.device)[pairs].sum(1)
    count = member.sum(0)
    return (((correlations @ member) * member).sum(0) / (count * (count - 1)).clamp_min(1)).clamp(0, 1)
