"""Propose groups among one view's rows, and put each to the test."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from viewmend.data.matrix import Matrix
from viewmend.detect import settings
from viewmend.detect.looks import Looks
from viewmend.detect.mixture import Mixture
from viewmend.detect.readings import EMPTY, fingerprints, never_empty, repeated
from viewmend.detect.rule import Group, sound_share
from viewmend.detect.screen import ViewScreen
from viewmend.detect.statistics import OtherViews, texture
from viewmend.prepare import algebra


class Suspects:
    """One view's rows, given the (n,) samples that have one and the columns' declared types.

    Rows are held in the order of their fingerprints, so that nothing depends on the order of the samples.

    Attributes:
        judged: Whether there are rows and numeric columns enough; nothing else is set up otherwise.
        matrix: The rows, in the columns that are used.
        free: Which rows repeat no reading.
    """

    def __init__(self, matrix: Matrix, present: np.ndarray, declared: Mapping[int, str]) -> None:
        rows = np.flatnonzero(present)
        prints = fingerprints(matrix)[rows]
        order = np.argsort(prints, kind="stable")
        self.n, self.rows, self.prints = len(present), rows[order], prints[order]
        uses = algebra.column_counts(matrix)
        uses[[column for column, kind in declared.items() if kind == "category"]] = 0
        count = min(settings.MODEL_COLUMNS, int(np.count_nonzero(uses)))
        self.columns, self.judged = algebra.most_used(uses, count), count >= settings.FEWEST_COLUMNS
        if self.judged:
            self.matrix = (matrix if self.columns is None else matrix[:, self.columns])[self.rows]
            whole = matrix if present.all() else matrix[rows]
            (self.readings, self.alone), self.never_empty = repeated(whole, prints), never_empty(whole)
            self.free = ~np.isin(self.prints, self.readings)
            self.judged = self.free.sum() >= 2 * settings.FEWEST_ROWS

    def propose(self, trusted: np.ndarray, device: torch.device) -> None:
        """Model the (n,) `trusted` rows, and group all rows by how they look beside them."""
        trusted = trusted[self.rows] & self.free
        trusted = trusted if trusted.sum() >= settings.FEWEST_ROWS else self.free
        taught = np.flatnonzero(trusted)[algebra.spaced(trusted.sum(), settings.MODEL_ROWS)]
        self.model, null = Looks.fit(self.matrix[taught], self.prints[taught], device)
        self.looks = self.model(self.matrix, self.prints)
        drawn = np.flatnonzero(self.free)[algebra.spaced(self.free.sum(), 2 * settings.MODEL_ROWS)]
        self.mixture = Mixture.fit(self.looks[drawn], null, ~trusted[drawn])
        self.modes, self.part = self.mixture.modes(), self.mixture.log_densities(self.looks).argmax(0)

        # Each mode is a group. So are its parts that the last round condemned, or that lie alike.
        doubted = np.bincount(self.part, self.free * np.where(trusted, -1, 1), len(self.modes)) > 0
        zones = 4 * self.modes + np.select(
            [doubted, self.mixture.at_null(), self.mixture.beyond_null()], [1, 2, 3]
        )
        # A few bad rows would be lost among sound ones that are wide too, so they are tested alone as well.
        spreads = self.mixture.means[:, 0]
        widest = (spreads == spreads.max()) & (self.mixture.weights < settings.REFERENCE)
        sets = np.unique([widest, *(ids == i for ids in (zones, self.modes) for i in set(ids))], axis=0)
        proposals = [(parts, self._group(parts, trusted)) for parts in sets]
        self.by_look = [(parts, group) for parts, group in proposals if group]
        self.by_reading = [
            Group(self.rows[self.prints == key], self.rows[trusted], True, True, self.alone, frozen=True)
            for key in self.readings
        ]

    def _group(self, parts: np.ndarray, trusted: np.ndarray) -> Group | None:
        """None for too few rows, and for quiet ones: noise is no nearer the centre than shuffled rows."""
        own, rest = np.flatnonzero(parts[self.part] & self.free), np.flatnonzero(~parts[self.part] & trusted)
        few = min(len(own), len(rest)) < settings.FEWEST_ROWS or len(rest) < settings.REFERENCE * len(own)
        if few or self.looks[own, 0].mean() < self._least_spread:
            return None
        wider, broadly, dependence = texture(self.matrix, own, rest)
        # Any rows that are picked for their spread are wider than the rest, so their place must show it too.
        mode, beyond = self.modes == self.modes[parts][0], self.mixture.beyond_null()
        apart = mode[self.part[rest]].mean() <= settings.LESS
        wider = (broadly and (apart or beyond[parts].all())) or (wider and beyond[mode].all())
        most = max(settings.INDEPENDENT, (len(own) < len(rest)) * settings.LESS**2 * dependence.rest)
        exceptional = (
            dependence.under(settings.LESS) and dependence.rest > settings.LESS * settings.INDEPENDENT
        )
        return Group(self.rows[own], self.rows[rest], dependence.own < most, bool(wider), exceptional)

    @property
    def _least_spread(self) -> float:
        return self.mixture.means[0, 0] - np.log(settings.WIDER)

    def unsuspected(self) -> tuple[np.ndarray, np.ndarray]:
        """(n,) the rows that do not look like noise, and those of them that bear no mark at all."""
        plausible, ordinary = np.zeros((2, self.n), bool)
        plausible[self.rows] = True
        groups = [group for _, group in self.by_look] + self.by_reading
        for group in groups:
            plausible[group.rows] &= not group.noise_like
        modes, counted = self.modes[self.part], plausible[self.rows] & self.free
        ordinary[self.rows] = counted & (modes == np.bincount(modes, counted).argmax())
        for group in groups:
            ordinary[group.rows] &= not (group.minority and group.marked)
        return plausible, ordinary

    def decide(self, view: int, others: OtherViews) -> ViewScreen:
        """Find each group's share of sound rows. One that the other views can pick out is real."""

        def share(group: Group) -> float:
            found = sound_share(group, others.agreement(view, group.rows, group.rest))
            return 1.0 if found < 1 and others.foretell(view, group.rows, group.rest) else found

        shares = np.ones(len(self.modes))
        for parts, group in self.by_look:
            shares[parts] = np.minimum(shares[parts], share(group))
        stuck = {EMPTY: settings.LEAST_SOUND} if self.never_empty else {}
        stuck |= dict(zip(self.readings.tolist(), map(share, self.by_reading), strict=True))
        # A stray is no quiet row and is less coherent than most, or it has most of its cells clipped.
        corners = [
            [self._least_spread, np.median(self.looks[self.free, 1]), -np.inf],
            [np.log(settings.CLIP**2 / 2), -np.inf, -np.inf],
        ]
        strays = np.array(corners), float(np.log(settings.STRAY)), settings.STRAY_SOUND
        readings = np.array(list(stuck), np.int64), np.array(list(stuck.values()), float)
        return ViewScreen(replace(self.model, columns=self.columns), self.mixture, shares, *strays, *readings)
