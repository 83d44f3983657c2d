"""Look across samples for the owners of doubted rows."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.spatial import KDTree
from torch import Tensor

from viewmend.data.matrix import Matrix
from viewmend.detect.mixups import settings
from viewmend.detect.mixups.beliefs import Beliefs, directed, redundancy, rivals, testimony
from viewmend.detect.mixups.conflicts import SAME_KEY, Conflicts
from viewmend.detect.mixups.stories import Candidates, weigh_stories
from viewmend.detect.mixups.ties import Side, Tie

_BLOCK_CELLS = 2**19  # comparisons held at once, few enough to stay in the cache
NO_OWNERS = pd.DataFrame(
    {"sample": 0, "view": 0, "misplaced": 0.0, "owner": 0, "story": 0, "blame": 0.0}, index=[]
)


class Gathered(NamedTuple):
    """Some samples in memory, in their order among all `total`, with their features and `look`."""

    positions: np.ndarray
    total: int
    matrices: list[Matrix]
    features: Tensor
    look: Tensor


def find_owners(conflicts: Conflicts, samples: Gathered, keep: Collection[int] = ()) -> pd.DataFrame:
    """A line for each doubted row, given that the views in `keep` are right.

    The columns are sample and view; misplaced, the probability now that owners are weighed; owner and story,
    or -1 where the owner is not clear; and blame, the probability that it is this view's row that moved and
    not the row that it conflicts with.
    """
    beliefs = conflicts.beliefs(samples.matrices, samples.features, samples.look)
    expanded = conflicts.expand(samples.features)
    sides = [tie.sides(expanded, samples.matrices) for tie in conflicts.ties]
    suspected = beliefs.misplaced.clone()
    suspected[:, list(keep)] = 0
    # Where both rows are surely misplaced, neither excuses the other.
    rival = rivals(suspected, conflicts.pairs) * (1 - suspected) / (1 - suspected).clamp_min(0.5)
    blame = ((suspected + 1e-30).log() - (rival + 1e-30).log()).cpu().numpy()
    tables = []
    for view in conflicts.pairs.unique().tolist():
        search = _Search(conflicts, samples, beliefs, sides, view)
        rows, misplaced, owners, stories = weigh_stories(search.candidates())
        named = owners >= 0
        # A row and its owner's row moved in the same view, so both samples' third views have a say.
        both = named & (samples.look[owners, view] >= 0.5).cpu().numpy()
        odds = np.where(both, (blame[rows, view] + blame[owners, view]) / 2, blame[rows, view])
        table = {
            "sample": samples.positions[rows],
            "view": view,
            "misplaced": misplaced,
            "owner": np.where(named, samples.positions[owners], -1),
            "story": stories,
            "blame": 1 / (1 + np.exp(-odds.astype(float))),
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


class _Witness(NamedTuple):
    """A tie as one of its views sees it: that view's rows, the other's, and those others' log odds."""

    tie: Tie
    judged: Side
    other: Side
    odds: Tensor


class _Search:
    """One view's doubted rows against the other rows of all gathered samples."""

    def __init__(
        self,
        conflicts: Conflicts,
        samples: Gathered,
        beliefs: Beliefs,
        sides: list[tuple[Side, Side]],
        view: int,
    ) -> None:
        self.samples, self.view, self.beliefs = samples, view, beliefs
        self.share = float(conflicts.shares[view])
        self.keys = (samples.features[view] @ conflicts.probe[view]).cpu().numpy()
        self.witnesses = []
        for edge in torch.nonzero(directed(conflicts.pairs)[0] == view)[:, 0].tolist():
            side, tie = divmod(edge, len(sides))
            odds = beliefs.witnesses[:, edge]
            self.witnesses.append(_Witness(conflicts.ties[tie], sides[tie][side], sides[tie][1 - side], odds))
        self.worth = redundancy(
            torch.stack([witness.odds.sigmoid() for witness in self.witnesses]).sum(0), conflicts.alike[view]
        )

    def candidates(self) -> Candidates:
        samples, view = self.samples, self.view
        sound, misplaced, evidence = (values[:, view] for values in self.beliefs[:3])
        usable = samples.features[view].any(1) & (samples.look[:, view] >= 0.5)
        rows = torch.nonzero(usable & (evidence < np.log(settings.SEARCHED_RATIO)) & (evidence != 0))[:, 0]
        vacant = torch.where(usable, misplaced, 1 - sound * (samples.look[:, view] > 0))
        size = max(1, _BLOCK_CELLS // len(sound))
        best, covered = map(
            torch.cat, zip(*(self._best(block, vacant) for block in rows.split(size)), strict=True)
        )
        twin, unique = self._twins(rows.cpu().numpy(), usable.cpu().numpy())
        beside = (rows[:, None] + rows.new_tensor([-1, 1])).clamp(0, len(sound) - 1)
        owners = torch.cat([best, beside, rows.new_tensor(twin)[:, None]], 1).sort(1).values
        own = rows[:, None].expand_as(owners)
        counted = (owners != own) & (owners.diff(dim=1, prepend=owners[:, :1] - 1) > 0)
        fits = self._fit(own, owners).masked_fill(~counted, -torch.inf)
        back = (self._fit(owners, own) - evidence[owners]).masked_fill(~usable[owners], -torch.inf)
        odds = np.log(self.share / (1 - self.share)) - evidence.double()
        at, by = rows.cpu().numpy(), owners.cpu().numpy()
        return Candidates(
            rows=at,
            owners=by,
            fit=fits.double().exp().cpu().numpy(),
            fit_back=back.double().exp().cpu().numpy(),
            adjacent=(np.abs(samples.positions[by] - samples.positions[at, None]) == 1)
            / self._likeness(usable),
            copied=(by == twin[:, None]) * unique,
            covered=covered.cpu().numpy(),
            own_fit=evidence.double().exp().cpu().numpy(),
            odds=odds.exp().cpu().numpy(),
            vacant=vacant.double().cpu().numpy(),
            total=samples.total,
        )

    def _best(self, rows: Tensor, vacant: Tensor) -> tuple[Tensor, Tensor]:
        """These rows' likeliest owners (m, CANDIDATES), and roughly the (m,) probability that they hold."""
        rough = (vacant / vacant.sum() + 1 / self.samples.total).log().repeat(len(rows), 1)
        for tie, judged, other, odds in self.witnesses:
            score = tie.calibration.score(tie.statistics(judged.take(rows), other, crossed=True))
            rough.addcmul_(score, odds.sigmoid() * self.worth)
        best = rough.topk(min(settings.CANDIDATES, len(vacant)))
        return best.indices, (best.values.logsumexp(1) - rough.logsumexp(1)).exp()

    def _fit(self, rows: Tensor, owners: Tensor) -> Tensor:
        """(m, k) the log likelihood ratio that each of `rows` belongs to the sample in `owners`."""
        total = self.worth.new_zeros(rows.shape)
        for column, (row, owner) in enumerate(zip(rows.T, owners.T, strict=True)):
            for tie, judged, other, odds in self.witnesses:
                ratio = tie.calibration(tie.statistics(judged.take(row), other.take(owner)))
                total[:, column] += testimony(ratio, odds[owner])
        return total * self.worth[owners]

    def _likeness(self, usable: Tensor) -> float:
        """How many times better than distant samples a sound row fits its neighbour, as in a time series."""
        follows = torch.as_tensor(np.diff(self.samples.positions) == 1, device=usable.device)
        rows = torch.nonzero(follows & (usable & (self.beliefs.sound[:, self.view] > 0.5))[1:]) + 1
        if not len(rows):
            return 1.0
        fits = self._fit(rows.expand(-1, 2), torch.cat([rows - 1, rows.roll(len(rows) // 2)], 1))
        near, far = fits.quantile(settings.CLEAR, 0).clamp_min(0).tolist()
        return float(np.exp(max(near - far, 0)))

    def _twins(self, rows: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, float]:
        """For each row, the one other that equals it, or itself; and the share of rows that have no equal."""
        _, first, counts = np.unique(self.keys[usable], axis=0, return_index=True, return_counts=True)
        lone = np.flatnonzero(usable)[first[counts == 1]]
        few = np.flatnonzero(usable)
        near = KDTree(self.keys[few]).query(self.keys[rows], 3, distance_upper_bound=SAME_KEY)[1]
        pair = (near < len(few)).sum(1) == 2
        twins = rows.copy()
        twins[pair] = few[near[pair, :2]].sum(1) - rows[pair]
        return twins, len(lone) / max(len(few), 1)
