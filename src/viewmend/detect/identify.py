"""Fit the screen: fit the front end on the rows trusted so far, judge all rows by it, and repeat."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from viewmend.data.matrix import Matrix, missing_rows
from viewmend.detect.agreement import Anchors, Predictions
from viewmend.detect.evidence import Evidence, pairs
from viewmend.detect.looks import LookGroups
from viewmend.detect.readings import Repeats, repeated, which_reading
from viewmend.detect.screen import Screen, Verdict, says_something
from viewmend.detect.suspicion import Look, sound_shares, suspect
from viewmend.detect.texture import has_structure
from viewmend.prepare import algebra
from viewmend.prepare.front_end import FrontEnd

_ROUNDS = 3
_SETTLED = 0.03  # the share of a view's rows that may change sides in the last round
_REGAINED = 0.1  # the share of a view's sound rows that the last front end may have been fitted without
_SHUFFLED = 1024


class Identified(NamedTuple):
    """What identification found.

    Attributes:
        screen, verdict: The screen, and what it says of the rows of the fit.
        informative: (V,) which views hold any information.
        with_predictions: Gives a screen that also hears the clusters that rows point to.
    """

    screen: Screen
    verdict: Verdict
    informative: list[bool]
    with_predictions: Callable[[Predictions], Screen]


def identify(
    matrices: list[Matrix],
    kinds: list[str | None],
    seed: int,
    device: torch.device,
    types: list[dict[int, str]] | None = None,
) -> Identified:
    """A view is informative if it agrees with another view or its columns go together."""
    present = ~np.column_stack([missing_rows(matrix) for matrix in matrices])
    repeats = [repeated(matrix, rows) for matrix, rows in zip(matrices, present.T, strict=True)]
    reading = which_reading(matrices, [found.readings for found in repeats])
    stuck = [np.append(found.odd, False)[which] for found, which in zip(repeats, reading.T, strict=True)]
    trusted = present & ~np.column_stack(stuck)

    def hear(rows: np.ndarray) -> _Round:
        return _Round(
            FrontEnd.fit(matrices, rows, kinds, seed, device, types), matrices, present, rows, reading, seed
        )

    tried = []
    for number in range(_ROUNDS):
        trusted = np.where(trusted.sum(0) >= 2, trusted, present)
        hearing = hear(trusted)
        screen, verdict = hearing.decide(repeats, first=not number)
        believed = (torch.maximum(verdict.look, verdict.clean) >= 0.5).cpu().numpy()
        tried.append(trusted)
        settled = np.any([(believed != rows).sum(0) <= _SETTLED * rows.sum(0) for rows in tried], 0)
        if settled.all():
            break
        trusted = np.where(settled & (number > 0), trusted, believed)
    # Rows that pass although the front end was fitted without them are sound. If they are many, it needs
    # them, and they must not be suspected anew: that would cycle.
    cleared = believed & ~tried[-1]
    cleared &= cleared.sum(0) > _REGAINED * believed.sum(0)
    if cleared.any():
        trusted = tried[-1] | cleared
        hearing = hear(trusted)
        screen, verdict = hearing.decide(repeats, first=False, cleared=cleared)
    informative = [
        related or has_structure(matrix[np.flatnonzero(rows)[algebra.spaced(rows.sum(), 400)]])
        for related, matrix, rows in zip(
            screen.evidence.related.any(1).tolist(), matrices, trusted.T, strict=True
        )
    ]
    return Identified(screen, verdict, informative, partial(hearing.with_predictions, screen, verdict))


def recognise_kinds(matrices: list[Matrix], seed: int) -> list[str]:
    """Each view's kind, from the rows that the screen trusts."""
    return identify(matrices, [None] * len(matrices), seed, torch.device("cpu")).screen.front_end.kinds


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
        # The null hypothesis: trusted rows put together at random.
        generator = torch.Generator(front_end.device).manual_seed(seed)
        self.drawn = torch.multinomial(
            self.trusted.T + 1e-9, _SHUFFLED, replacement=True, generator=generator
        )
        itself = self.anchors.find(self.points)[self.drawn]
        self.shuffled = self.anchors.compare(self._at_random(self.points), itself)[0]

    def decide(
        self, repeats: list[Repeats], first: bool, cleared: np.ndarray | None = None
    ) -> tuple[Screen, Verdict]:
        """Propose groups within each view, and find each group's share of sound rows.

        A group that consists mostly of (n, V) `cleared` rows is not suspected for its look.
        """
        free = (self.present > 0) & (self.reading < 0)
        groups = [
            LookGroups.fit(looks[rows], density[rows], self.seed)
            for looks, density, rows in zip(self.looks, self.density.T, free.T, strict=True)
        ]
        evidence = Evidence.fit(self.agreement, pairs(self.trusted), self.shuffled)
        screen = Screen(
            self.front_end, self.anchors, groups, [found.readings for found in repeats], [], evidence
        )
        members = screen.memberships(self.looks, self.density, self.reading)
        members = [member * there[:, None] for member, there in zip(members, self.present.T, strict=True)]
        suspicions = [
            suspect(
                matrix, members[v], self.looks[v], self.density[:, v], repeats[v], self._witnesses(v), first
            )
            for v, matrix in enumerate(self.matrices)
        ]
        if cleared is not None:
            for suspicion, rows in zip(
                suspicions, algebra.tensor(cleared.T, self.points.device), strict=True
            ):
                suspicion.look[rows @ suspicion.member > suspicion.member.sum(0) / 2] = Look.USUAL
        screen.shares = [(suspicion.look == Look.USUAL).float() for suspicion in suspicions]
        for _ in range(2):
            look = screen.prior(members) * self.heard
            witnesses = pairs(self.heard) * look[:, None]
            screen.shares = [
                sound_shares(suspicion, self.agreement[:, v], witnesses[:, v], look[:, v], self.points)
                for v, suspicion in enumerate(suspicions)
            ]
        look = screen.prior(members)
        screen.evidence = Evidence.fit(self.agreement, pairs((look * self.heard).square()), self.shuffled)
        return screen, screen.verdict(self.features, look, self.agreement, self.reading, self.present)

    def with_predictions(self, screen: Screen, verdict: Verdict, predictions: Predictions) -> Screen:
        matched = self.agreement + predictions(self.features)
        shuffled = self.shuffled + predictions(self._at_random(self.features))
        evidence = Evidence.fit(matched, pairs((verdict.look * self.heard).square()), shuffled)
        return replace(screen, evidence=evidence, predictions=predictions)

    def _at_random(self, values: Tensor) -> Tensor:
        return values.gather(1, self.drawn[..., None].expand(-1, -1, values.shape[2]))

    def _witnesses(self, view: int) -> Tensor:
        others = torch.arange(len(self.points), device=self.points.device) != view
        return (self.points[others] * self.trusted.T[others, :, None]).cpu()
