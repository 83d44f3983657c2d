"""Fit the screen: fit the front end on the rows trusted so far, judge all rows by it, and repeat."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from viewmend.data.matrix import Matrix, missing_rows
from viewmend.features import algebra
from viewmend.features.front_end import FrontEnd
from viewmend.features.reducer import DISTANCE
from viewmend.noise.agreement import Anchors
from viewmend.noise.evidence import Evidence, pairs
from viewmend.noise.looks import LookGroups, families
from viewmend.noise.readings import Repeats, repeated, which_reading
from viewmend.noise.screen import Screen, Verdict, says_something
from viewmend.noise.texture import examine, has_structure

_ROUNDS = 3
_SETTLED = 0.03  # the share of a view's rows that may change sides in the last round
_STRANGE = 0.1  # the share of sound rows among those that look like no others
_SHUFFLED = 1024
_FAR, _LONELY = 1.2, -1.4  # log squared distance and log density, beside the view's median


class Identified(NamedTuple):
    """The screen, its verdict on the rows of the fit, and which views (V,) hold any information."""

    screen: Screen
    verdict: Verdict
    informative: list[bool]


def identify(matrices: list[Matrix], kinds: list[str | None], seed: int, device: torch.device) -> Identified:
    """A view is informative if it agrees with another view or its columns go together."""
    present = ~np.column_stack([missing_rows(matrix) for matrix in matrices])
    repeats = [repeated(matrix, rows) for matrix, rows in zip(matrices, present.T, strict=True)]
    reading = which_reading(matrices, [found.readings for found in repeats])
    stuck = [np.append(found.certain, False)[which] for found, which in zip(repeats, reading.T, strict=True)]
    trusted = present & ~np.column_stack(stuck)
    for number in range(_ROUNDS):
        trusted = np.where(trusted.sum(0) >= 2, trusted, present)
        front_end = FrontEnd.fit(matrices, trusted, kinds, seed, device)
        screen, verdict = _Round(front_end, matrices, present, trusted, reading, seed).decide(
            repeats, not number
        )
        believed = (torch.maximum(verdict.look, verdict.clean) >= 0.5).cpu().numpy()
        if ((believed != trusted).sum(0) <= _SETTLED * trusted.sum(0)).all():
            break
        trusted = believed
    informative = [
        related or has_structure(matrix[np.flatnonzero(rows)[algebra.spaced(rows.sum(), 400)]])
        for related, matrix, rows in zip(
            screen.evidence.related.any(1).tolist(), matrices, trusted.T, strict=True
        )
    ]
    return Identified(screen, verdict, informative)


def recognise_kinds(matrices: list[Matrix], seed: int) -> list[str]:
    """Each view's kind, from the rows that the screen trusts."""
    return identify(matrices, [None] * len(matrices), seed, torch.device("cpu")).screen.front_end.kinds


class _Suspicion(NamedTuple):
    """What a view's own evidence says of each of its groups.

    Attributes:
        shares: The share of sound rows where the look settles it; NaN for the others.
        odd: 1 where the look is odd, and the other views are to decide.
        member: (n, groups) the rows to decide on: for an odd group, its whole family.
    """

    shares: Tensor
    odd: Tensor
    member: Tensor


class _Round:
    """One round's evidence on the rows of the fit. `present`, `trusted` and `reading` are (n, V)."""

    def __init__(
        self,
        front_end: FrontEnd,
        matrices: list[Matrix],
        present: np.ndarray,
        trusted: np.ndarray,
        reading: np.ndarray,
        seed: int,
    ) -> None:
        self.front_end, self.matrices, self.seed = front_end, matrices, seed
        self.features, self.looks = front_end.describe(matrices)
        self.present = algebra.tensor(present, front_end.device)
        self.reading = torch.as_tensor(reading, device=front_end.device)
        self.heard = says_something(self.features)
        self.trusted = algebra.tensor(trusted, front_end.device) * self.heard
        order = np.random.default_rng(seed).permutation(len(present))  # files are often sorted by class
        self.anchors = Anchors.fit(self.features[:, order], self.trusted[order])
        self.points = self.anchors.place(self.features)
        self.agreement, self.density = self.anchors.compare(self.points)

    def decide(self, repeats: list[Repeats], first: bool) -> tuple[Screen, Verdict]:
        """Propose groups within each view, and find each group's share of sound rows."""
        free = (self.present > 0) & (self.reading < 0)
        groups = [
            LookGroups.fit(looks[rows], density[rows], self.seed)
            for looks, density, rows in zip(self.looks, self.density.T, free.T, strict=True)
        ]
        shuffled = self._shuffled()
        evidence = Evidence.fit(self.agreement, pairs(self.trusted), shuffled)
        screen = Screen(
            self.front_end, self.anchors, groups, [found.readings for found in repeats], [], evidence
        )
        members = screen.memberships(self.looks, self.density, self.reading)
        members = [member * there[:, None] for member, there in zip(members, self.present.T, strict=True)]
        suspicions = [
            self._examine(view, member, repeats[view], first) for view, member in enumerate(members)
        ]
        screen.shares = [(found.shares.nan_to_num(1) * (1 - found.odd)) for found in suspicions]
        for _ in range(2):
            look = screen.prior(members) * self.heard
            screen.shares = [self._shares(view, found, look) for view, found in enumerate(suspicions)]
        look = screen.prior(members)
        screen.evidence = Evidence.fit(self.agreement, pairs((look * self.heard).square()), shuffled)
        clean = screen.posterior(look, self.agreement, self.heard)
        stuck = (self.reading >= 0) & (look < 0.5) & (self.present > 0)
        return screen, Verdict(self.features, clean * self.present, look * self.present, stuck)

    def _shuffled(self) -> Tensor:
        """The agreements (m, V, V) of trusted rows put together at random."""
        generator = torch.Generator(self.features.device).manual_seed(self.seed)
        rows = torch.multinomial(self.trusted.T + 1e-9, _SHUFFLED, replacement=True, generator=generator)
        points = self.points.gather(1, rows[..., None].expand(-1, -1, self.points.shape[2]))
        return self.anchors.compare(points, self.anchors.find(self.points)[rows])[0]

    def _examine(self, view: int, member: Tensor, repeats: Repeats, first: bool) -> _Suspicion:
        n_groups = member.shape[1] - len(repeats.readings) - 1
        family = families(member[:, :n_groups], self.looks[view])
        kin = member[:, :n_groups] @ algebra.tensor(np.eye(family.max() + 1)[family], member.device)
        traits = torch.stack([self.looks[view, :, DISTANCE], self.density[:, view]], 1)
        usual = traits[self.present[:, view] > 0].quantile(0.5, dim=0)
        distance, density = (kin.T @ (traits - usual) / kin.sum(0).clamp_min(1)[:, None]).T.cpu().numpy()
        weight, group = kin.max(1)
        others = torch.arange(len(self.points), device=member.device) != view
        witnesses = (self.points[others] * self.trusted.T[others, :, None]).cpu()
        found = examine(
            self.matrices[view],
            group.where(weight > 0.6, -1).cpu().numpy(),
            distance > _FAR,
            witnesses,
            first,
        )
        # Far from the centre and from every anchor, each other included: wild values, and no group at all.
        shares = np.where(
            np.isnan(found.shares) & (distance > _FAR) & (density < _LONELY), _STRANGE, found.shares
        )
        odd = np.r_[found.odd[family], np.zeros(len(repeats.readings) + 1, bool)]
        member = member.clone()
        member[:, odd] = kin[:, family[found.odd[family]]]
        shares = np.r_[shares[family], _STRANGE, np.where(repeats.certain, 0, np.nan)]
        return _Suspicion(algebra.tensor(shares, member.device), algebra.tensor(odd, member.device), member)

    def _shares(self, view: int, suspicion: _Suspicion, look: Tensor) -> Tensor:
        """Each group's share of sound rows: by its look, or else by its agreement beside the view's usual.

        Sound groups, such as short documents, can agree half as well as the rest. So a group loses trust
        only where it is surely below that, or looks odd and is surely below the rest.
        """
        member = suspicion.member
        witnesses = pairs(self.heard)[:, view] * look
        agreement, believed = self.agreement[:, view] * witnesses, look[:, view]
        usual = (believed @ agreement / (believed @ witnesses).clamp_min(1)).clamp_min(0)
        expected, found = witnesses @ usual.square(), agreement @ usual
        total = (expected @ member).clamp_min(1e-9)
        ratio = found @ member / total
        error = ((found[:, None] - ratio * expected[:, None]) * member).square().sum(0).sqrt() / total
        at_most = ratio + 1.5 * error + 2 / member.sum(0).clamp_min(1)
        clear = ((usual.max() - 0.07) / 0.08).clamp(0, 1)
        doubt = torch.maximum(
            clear * (0.5 - at_most) / 0.4, suspicion.odd * (usual.max() > 0.03) * (1 - at_most) / 0.2
        )
        return suspicion.shares.where(~suspicion.shares.isnan(), 1 - doubt.clamp(0, 0.99) * (total > 1e-6))
