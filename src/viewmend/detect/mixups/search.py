"""Gather the doubted samples of any number, and search them for owners and for whole files out of step."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from viewmend.data.assessment import Assessment, Model
from viewmend.data.matrix import Matrix
from viewmend.data.streaming import check_finite
from viewmend.data.views import Views
from viewmend.detect.cells.screened import Screened
from viewmend.detect.mixups import settings
from viewmend.detect.mixups.conflicts import Conflicts
from viewmend.detect.mixups.order import find_step, sorted_differently
from viewmend.detect.mixups.owners import NO_OWNERS, Gathered, find_owners
from viewmend.prepare.algebra import spaced


@runtime_checkable
class Comparing(Protocol):
    """A model that can compare rows across samples. It knows only of the views in `used`."""

    used: list[int]
    conflicts: Conflicts | None

    @property
    def identifies(self) -> bool:
        """Whether it looks for bad rows at all."""

    def describe(self, matrices: list[Matrix]) -> tuple[Tensor, Tensor]:
        """Of the used views: the features (V, n, d), and the probability (n, V) that a row is no garbage."""


class Doubts(NamedTuple):
    """Some samples' positions, and for each the clean probability of its worst-fitting row."""

    samples: np.ndarray
    clean: np.ndarray


def doubts(found: Assessment, first: int) -> Doubts:
    """One chunk's most doubted samples, counted from `first`. A row that is garbage has no owner."""
    clean = np.where(found.look_proba >= 0.5, found.clean_proba, 1).min(1)
    return _worst(Doubts(first + np.arange(len(clean)), clean))


def _worst(found: Doubts) -> Doubts:
    worst = np.argsort(found.clean, kind="stable")[: settings.GATHERED]
    return Doubts(found.samples[worst], found.clean[worst])


def comparing(model: Model) -> Comparing | None:
    """The model, less any screen for bad cells around it, if it can look for mix-ups."""
    inner = model.model if isinstance(model, Screened) else model
    return inner if isinstance(inner, Comparing) and inner.identifies and len(inner.used) > 1 else None


class Search:
    """Up to GATHERED samples are all read. Of more, only the `doubted` are, and some for the order's sake."""

    def __init__(self, model: Model, inner: Comparing, views: Views, doubted: list[Doubts]) -> None:
        self.model, self.inner, self.views = model, inner, views
        n = len(views)
        self.spaced = 1 + spaced(max(n - 2, 0), settings.ORDER_SAMPLES)
        self.positions = np.arange(n) if n <= settings.GATHERED else self._chosen(doubted)

    def _chosen(self, doubted: list[Doubts]) -> np.ndarray:
        worst = _worst(Doubts(*map(np.concatenate, zip(*doubted, strict=True)))).samples
        return np.union1d(worst, self.spaced[:, None] + np.arange(-1, 2))

    @cached_property
    def samples(self) -> Gathered:
        whole = len(self.positions) == len(self.views)
        matrices = self.views[slice(None) if whole else self.positions].matrices
        check_finite(self.views, matrices, self.positions)
        matrices = self.model.prepared(matrices) if isinstance(self.model, Screened) else matrices
        matrices = [matrices[view] for view in self.inner.used]
        return Gathered(self.positions, len(self.views), matrices, *self.inner.describe(matrices))

    @torch.inference_mode()
    def owners(self, keep: Collection[int] = ()) -> pd.DataFrame:
        """What `find_owners` gives, with views counted among all."""
        used, conflicts = self.inner.used, self.inner.conflicts
        if conflicts is None:
            return NO_OWNERS
        found = find_owners(conflicts, self.samples, [used.index(view) for view in keep if view in used])
        return found.assign(view=np.array(used)[found["view"]])

    @torch.inference_mode()
    def notes(self, ids: Any, conflicted: np.ndarray) -> list[str]:
        """Sentences on whole views; `conflicted` (V,) counts each view's rows in conflict."""
        used, samples = self.inner.used, self.samples
        names = [self.views.names[view] for view in used]
        if step := find_step(samples.features, samples.look, np.searchsorted(self.positions, self.spaced)):
            start = int(self.positions[step.start])
            others = "the other views" if len(used) > 2 else names[1]
            return [
                f"{names[step.view]} is out of step with {others}: from about sample "
                f"{start if ids is None else ids[start]} on, each of its rows fits the sample one line "
                f"{'below' if step.lag > 0 else 'above'}."
            ]
        power = np.zeros(len(used))
        for tie in self.inner.conflicts.ties if self.inner.conflicts else []:
            power[tie.views] = np.maximum(power[tie.views], tie.calibration.power)
        most = conflicted[used] > len(self.views) / 2
        if pair := self._sorted_differently(np.flatnonzero((power == 0) | most)):
            return [
                f"{names[pair[0]]} is sorted differently from {names[pair[1]]}: in the columns that they "
                "share, most of its rows match another sample's."
            ]
        sentences = {
            "Most rows of {} do not fit their samples: the whole file may be in another order.": most,
            "Mix-ups in {} cannot be seen: the views show no tie. They may measure unrelated things, "
            "have too few samples in common, or be sorted differently.": power == 0,
            "Most mix-ups in {} cannot be seen: the views are too loosely tied.": (power > 0)
            & (power < settings.LOOSE),
        }
        listed = {sentence: np.array(names, object)[which] for sentence, which in sentences.items()}
        return [sentence.format(", ".join(which)) for sentence, which in listed.items() if len(which)]

    def _sorted_differently(self, suspected: np.ndarray) -> tuple[int, int] | None:
        samples, columns = self.samples, [self.views.columns[view] for view in self.inner.used]
        for view in suspected.tolist():
            for other in [other for other in range(len(columns)) if other != view][: settings.PARTNERS]:
                matrices = [samples.matrices[view], samples.matrices[other]]
                if sorted_differently(matrices, [columns[view], columns[other]], samples.look.device):
                    return view, other
        return None
