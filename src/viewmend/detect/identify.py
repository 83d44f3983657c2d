"""Fit the screen: propose groups of rows, test them, learn again from the rows that pass, and repeat.

It draws nothing from the seed, and sorts the rows by their content. Groups that lie nearer the centre than
rows of shuffled cells are left alone.
"""

from typing import NamedTuple

import numpy as np
import torch

from viewmend.data.matrix import Matrix, missing_rows
from viewmend.data.threads import in_threads
from viewmend.detect import settings
from viewmend.detect.screen import Screen, Verdict, ViewScreen
from viewmend.detect.statistics import OtherViews, texture
from viewmend.detect.suspects import Suspects
from viewmend.prepare import algebra
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.tensors import tensor

_SETTLED = 0.005  # the share of a view's trusted rows that may change sides without a new round


class Identified(NamedTuple):
    """The screen, what it says of the rows of the fit, and which views hold any information."""

    screen: Screen
    verdict: Verdict
    informative: list[bool]


def identify(
    matrices: list[Matrix],
    kinds: list[str | None],
    seed: int,
    device: torch.device,
    types: list[dict[int, str]] | None = None,
) -> Identified:
    """Find the garbage and stuck rows, and fit the front end on the others."""
    matrices, types = [algebra.compact(matrix) for matrix in matrices], types or [{}] * len(matrices)
    present = ~np.column_stack([missing_rows(matrix) for matrix in matrices])
    candidates = enumerate(Suspects(*view) for view in zip(matrices, present.T, types, strict=True))
    suspects = {v: view for v, view in candidates if view.judged}
    screens: list[ViewScreen | None] = [None] * len(matrices)
    trusted, plausible, ordinary = present.copy(), present.copy(), present.copy()
    sound, changed = present.astype(np.float32), list(suspects)
    stuck, taught = np.zeros((2, *present.shape), bool)

    def propose(v: int) -> None:
        suspects[v].propose(trusted[:, v], device)
        plausible[:, v], ordinary[:, v] = suspects[v].unsuspected()

    def decide(v: int) -> None:
        view = suspects[v]
        screen = screens[v] = view.decide(v, others)
        sound[view.rows, v], stuck[view.rows, v] = screen.judge(view.looks, view.prints)

    for number in range(settings.ROUNDS):
        list(in_threads(propose, changed))
        heard = _or_all(trusted if number else plausible, present)
        if not number or _differ(heard, taught).any():
            front_end, taught = FrontEnd.fit(matrices, heard, kinds, seed, device, types), heard
            features = front_end.transform(matrices)
        others = OtherViews(features.cpu().numpy(), heard, ordinary & heard)
        list(in_threads(decide, suspects))
        passed = _or_all(sound >= 0.5, present)
        changed, trusted = (
            [v for v in np.flatnonzero(_differ(passed, trusted)).tolist() if v in suspects],
            passed,
        )
        if not changed:
            break
    if _differ(trusted, taught).any():
        front_end = FrontEnd.fit(matrices, trusted, kinds, seed, device, types)
        features = front_end.transform(matrices)
    verdict = Verdict(features, tensor(sound, device), torch.as_tensor(stuck, device=device))
    informative = [
        _informative(matrices[v], v, np.flatnonzero(rows), others) for v, rows in enumerate(trusted.T)
    ]
    return Identified(Screen(front_end, screens), verdict, informative)


def _or_all(trusted: np.ndarray, present: np.ndarray) -> np.ndarray:
    return np.where(trusted.sum(0) >= 2, trusted, present)


def _differ(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (rows != others).sum(0) > _SETTLED * rows.sum(0)


def _informative(matrix: Matrix, view: int, rows: np.ndarray, others: OtherViews) -> bool:
    """Whether the rows agree with the other views, or their columns go together."""
    return others.agreement(view, rows, rows).exists or (
        len(rows) > 2 and texture(matrix, rows, rows).dependence.exists
    )
