"""Identification: how likely each row is to be sound, from its own look and from the sample's other rows."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.matrix import Matrix, missing_rows
from viewmend.data.stored import stored
from viewmend.features import algebra
from viewmend.features.front_end import FrontEnd
from viewmend.noise import readings
from viewmend.noise.agreement import Anchors, Evidence, hear, pairs
from viewmend.noise.looks import MIN_GROUP, LookGroups
from viewmend.noise.texture import has_structure, sound_shares

_ROWS = 3000
_ROUNDS = int(__import__("os").environ.get("R",3))
_SETTLED = 0.03  # the share of a view's rows that may change sides in the last round
_EM_STEPS = 12
_SOUND, _CONDEMNED, _STRANGE = 0.99, 1e-4, 0.1  # a group's share of sound rows
_BENEFIT = 1.6
DEBUG=False

class Verdict(NamedTuple):
    """Features (V, n, d), and for each row (n, V): soundness on all evidence and on its look alone."""

    features: Tensor
    clean: Tensor
    look: Tensor
    stuck: Tensor

    @property
    def reliability(self) -> Tensor:
        """(n, V) soundness, or 0 for a row that says nothing."""
        return self.clean * says_something(self.features)


@stored
@dataclass
class Screen:
    """A mixture a view. A row's group gives the prior that it is sound; its other rows give the evidence.

    A view's groups are those of `LookGroups`, then one for each of its repeated readings.

    Attributes:
        readings: For each view, the fingerprints of its repeated readings.
        shares: For each view, the share of sound rows in each group.
        informative: For each view, whether it agrees with another or its columns go together.
    """

    front_end: FrontEnd
    anchors: Anchors
    groups: list[LookGroups]
    readings: list[np.ndarray]
    shares: list[Tensor]
    evidence: Evidence
    informative: list[bool]

    @classmethod
    def fit(cls, matrices: list[Matrix], kinds: list[str | None], seed: int, device: torch.device) -> Self:
        """Fit the front end on the rows trusted so far, judge all rows by it, and repeat until settled."""
        present = ~np.column_stack([missing_rows(matrix) for matrix in matrices])
        repeats = [readings.repeated(matrix, rows) for matrix, rows in zip(matrices, present.T, strict=True)]
        reading = np.column_stack([readings.which_reading(m, r[0]) for m, r in zip(matrices, repeats, strict=True)])
        certain = np.column_stack([np.append(r[1], False)[i] for r, i in zip(repeats, reading.T, strict=True)])
        trusted = present & ~certain
        for round_ in range(_ROUNDS):
            trusted = np.where(trusted.sum(0) >= 2, trusted, present)
            front_end = FrontEnd.fit(matrices, trusted, kinds, seed, device)
            trial = _Trial(front_end, matrices, present, trusted, reading, seed)
            screen, believed = trial.decide(repeats, first=round_ == 0)
            if (believed != trusted).mean(0).max() <= _SETTLED:
                break
            trusted = believed
        related = screen.evidence.related.any(1).tolist()
        screen.informative = [
            tied or has_structure(matrix[np.flatnonzero(rows)[algebra.spaced(rows.sum(), 400)]])
            for tied, matrix, rows in zip(related, matrices, trusted.T, strict=True)
        ]
        return screen

    def judge(self, matrices: list[Matrix], present: Tensor) -> Verdict:
        features, looks = self.front_end.describe(matrices)
        agreement, density = self.anchors.compare(self.anchors.place(features))
        reading = [readings.which_reading(m, known) for m, known in zip(matrices, self.readings, strict=True)]
        reading = torch.as_tensor(np.column_stack(reading), device=features.device)
        look = self.prior(self.memberships(looks, density, reading))
        clean = self.posterior(look, agreement, says_something(features))
        return Verdict(features, clean * present, look * present, (reading >= 0) & (look < 0.5) & (present > 0))

    def posterior(self, look: Tensor, agreement: Tensor, heard: Tensor) -> Tensor:
        prior = (look * (1 - self.evidence.swapped.clamp_max(0.35))).logit()
        return hear(prior, self.evidence(agreement), heard, _BENEFIT).sigmoid()

    def memberships(self, looks: Tensor, density: Tensor, reading: Tensor) -> list[Tensor]:
        """For each view, (n, groups) the chance that a row is in each of its groups."""
        result = []
        for view, (groups, known) in enumerate(zip(self.groups, self.readings, strict=True)):
            repeats = reading[:, view, None] == torch.arange(len(known), device=looks.device)
            by_look = groups(*_looks(looks[view], density[:, view])) * (reading[:, view, None] < 0)
            result.append(torch.cat([by_look, repeats], 1))
        return result

    def prior(self, memberships: list[Tensor]) -> Tensor:
        shares = [member @ share for member, share in zip(memberships, self.shares, strict=True)]
        return torch.stack(shares, 1).clamp(_CONDEMNED, _SOUND)


def recognise_kinds(matrices: list[Matrix], seed: int) -> list[str]:
    """Each view's kind, from the rows that the screen trusts."""
    return Screen.fit(matrices, [None] * len(matrices), seed, torch.device("cpu")).front_end.kinds


def says_something(features: Tensor) -> Tensor:
    """(n, V) 1 where a row's features are not all zero."""
    return (torch.linalg.vector_norm(features, dim=-1).T > 0).float()


def _looks(looks: Tensor, density: Tensor) -> tuple[Tensor, Tensor]:
    """What the mixture sees of each row, and whether most of the row's cells are there."""
    return torch.cat([looks[:, 1:], density[:, None]], 1), looks[:, 0] > -0.2


class _Trial:
    """One round's evidence on the rows of the fit."""

    def __init__(
        self, front_end: FrontEnd, matrices: list[Matrix], present: np.ndarray, trusted: np.ndarray, reading: np.ndarray, seed: int
    ) -> None:
        self.front_end, self.matrices, self.present, self.seed = front_end, matrices, present, seed
        self.features, self.looks = front_end.describe(matrices)
        device = self.features.device
        self.reading = torch.as_tensor(reading, device=device)
        self.heard = says_something(self.features)
        self.trusted = algebra.tensor(trusted, device) * self.heard
        order = np.random.default_rng(seed).permutation(len(present))  # files are often sorted by class
        self.anchors = Anchors.fit(self.features[:, order], self.trusted[order])
        self.points = self.anchors.place(self.features)
        self.itself = self.anchors.find(self.points)
        self.agreement, self.density = self.anchors.compare(self.points)

    def decide(self, repeats: list[tuple[np.ndarray, np.ndarray]], first: bool) -> tuple[Screen, np.ndarray]:
        """The fitted screen, and the rows (n, V) that look sound to it."""
        device = self.features.device
        free = torch.as_tensor(self.present, device=device) & (self.reading < 0)
        groups = [
            LookGroups.fit(_looks(looks, density)[0][rows][algebra.spaced(int(rows.sum()), 1500)], self.seed)
            for looks, density, rows in zip(self.looks, self.density.T, free.T, strict=True)
        ]
        shuffled = self._shuffled()
        evidence = Evidence.fit(self.agreement, pairs(self.trusted), shuffled)
        screen = Screen(self.front_end, self.anchors, groups, [r[0] for r in repeats], [], evidence, [])
        present = algebra.tensor(self.present, device)
        members = [m * p[:, None] for m, p in zip(screen.memberships(self.looks, self.density, self.reading), present.T, strict=True)]
        fixed = [self._fixed_shares(view, m, repeats[view][1], first) for view, m in enumerate(members)]
        screen.shares = [share.nan_to_num(1) for share in fixed]
        for _ in range(2):
            look = screen.prior(members) * self.heard
            screen.shares = [
                torch.where(share.isnan(), self._agreeing_shares(view, member, look), share)
                for view, (share, member) in enumerate(zip(fixed, members, strict=True))
            ]
        prior = screen.prior(members)
        screen.evidence = Evidence.fit(self.agreement, pairs((prior * self.heard).square()), shuffled)
        clean = screen.posterior(prior, self.agreement, self.heard)
        for view, member in enumerate(members):
            if DEBUG: print('  v',view,self.front_end.kinds[view],'sw %.2f'%(screen.evidence.swapped[view]),'n',member.sum(0).round().int().tolist()[:10],'bad',(100-100*screen.shares[view]).round().int().tolist()[:10],'fix',(fixed[view]<1).int().tolist()[:10])
        return screen, (torch.maximum(prior, clean) >= 0.5).cpu().numpy() & self.present

    def _agreeing_shares(self, view: int, member: Tensor, look: Tensor) -> Tensor:
        """Each group's share of sound rows, going by how its agreement compares with the view's usual one."""
        witnesses = pairs(self.heard)[:, view] * look
        usual = (self.agreement[:, view] * witnesses * look[:, view, None]).sum(0)
        usual = (usual / (witnesses * look[:, view, None]).sum(0).clamp_min(1)).clamp_min(0)
        expected = witnesses @ usual.square()
        found = (self.agreement[:, view] * witnesses) @ usual
        total = (expected @ member).clamp_min(1e-9)
        ratio = found @ member / total
        error = ((found[:, None] - ratio * expected[:, None]) * member).square().sum(0).sqrt() / total
        ratio = ratio + 1.5 * error + 2 / member.sum(0).clamp_min(1)
        telling = (usual.max() / 0.06 - 1).clamp(0, 1)
        return 1 - telling * ((0.5 - ratio) / 0.4).clamp(0, 0.99) * (total > 1e-6)

    def _shuffled(self) -> Tensor:
        """The agreements (n, V, V) of trusted rows put together at random."""
        generator = torch.Generator(self.features.device).manual_seed(self.seed)
        rows = torch.multinomial(self.trusted.T + 1e-9, 1024, replacement=True, generator=generator)
        points = self.points.gather(1, rows[..., None].expand(-1, -1, self.points.shape[2]))
        return self.anchors.compare(points, self.itself[rows])[0]

    def _fixed_shares(self, view: int, member: Tensor, certain: np.ndarray, first: bool) -> Tensor:
        """Each group's share of sound rows where the view itself settles it; NaN for the others."""
        n_groups = member.shape[1] - len(certain) - 1
        weight, group = member.max(1)
        group = torch.where((weight > 0.6) & (group < n_groups), group, -1)
        others = torch.arange(len(self.points), device=member.device) != view
        witnesses = (self.points * self.trusted.T[..., None])[others].cpu()
        by_texture = sound_shares(self.matrices[view], group.cpu().numpy(), n_groups, witnesses, first)
        shares = np.concatenate([by_texture, [_STRANGE], np.where(certain, _CONDEMNED, np.nan)])
        return algebra.tensor(shares, member.device)

