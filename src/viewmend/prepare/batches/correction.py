"""The batch effects of all views: learned from a sample, and extended to batches that come later."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from viewmend.data.matrix import Matrix, missing_rows
from viewmend.data.stored import stored
from viewmend.prepare import algebra
from viewmend.prepare.batches.alignment import Atlas, means_by
from viewmend.prepare.batches.effects import Effects
from viewmend.prepare.batches.estimation import Profile
from viewmend.prepare.kinds import recognise
from viewmend.prepare.reducer import Reducer

_COMPONENTS = 24  # of each view, on which samples are matched


@stored("batch_correction", 1, "effects profiles reducers weights atlas components")
@dataclass
class Correction:
    """Batches are coded from 0.

    Attributes:
        effects, profiles: One a view.
        reducers, weights, components: Give the features in which `atlas` lies.
    """

    effects: list[Effects]
    profiles: list[Profile]
    reducers: list[Reducer]
    weights: list[float]
    atlas: Atlas
    components: int = _COMPONENTS

    @classmethod
    def fit(
        cls,
        matrices: list[Matrix],
        batch: np.ndarray,
        kinds: list[str | None],
        types: list[dict[int, str]],
        seed: int,
        unused: Collection[int] = (),
    ) -> Self:
        """Learn from rows in memory, among which every batch occurs. `unused` views match no samples."""
        count, generator = int(batch.max()) + 1, torch.Generator().manual_seed(seed)
        profiles, starts, reducers, parts = [], [], [], []
        for matrix, kind, declared in zip(matrices, kinds, types, strict=True):
            profile = Profile.fit(matrix, batch, kind or _kind(matrix, declared), declared)
            start = profile.units(matrix, batch, count)
            rough = start.apply(matrix, batch)
            reducer = Reducer.fit(rough[~missing_rows(rough)], profile.kind, declared, generator)
            profiles.append(profile)
            starts.append(start)
            reducers.append(reducer)
            parts.append(_coordinates(reducer, rough, _COMPONENTS))
        spreads = [np.linalg.norm(algebra.column_moments(p - means_by(p, batch)[batch])[1]) for p in parts]
        weights = [float(1 / s) if s > 0 and v not in unused else 0.0 for v, s in enumerate(spreads)]
        atlas, groups = Atlas.fit(_joined(parts, weights), batch, seed)
        effects = [
            profile.estimate(matrix, batch, groups, start, learn=True)
            for profile, matrix, start in zip(profiles, matrices, starts, strict=True)
        ]
        return cls(effects, profiles, reducers, weights, atlas)

    def measure(self, matrices: list[Matrix]) -> list[Effects]:
        """Each view's effects in one new batch, from these rows of it."""
        batch = np.zeros(matrices[0].shape[0], np.intp)
        starts = [p.units(matrix, batch, 1) for p, matrix in zip(self.profiles, matrices, strict=True)]
        parts = [
            _coordinates(reducer, start.apply(matrix, batch), self.components)
            for reducer, start, matrix in zip(self.reducers, starts, matrices, strict=True)
        ]
        groups = self.atlas.place(_joined(parts, self.weights))
        return [
            profile.estimate(matrix, batch, groups, start, learn=False)
            for profile, matrix, start in zip(self.profiles, matrices, starts, strict=True)
        ]

    def extended(self, batches: list[list[Effects]]) -> Self:
        """With further batches, each as `measure` gave it."""
        effects = [own.joined([new[v] for new in batches]) for v, own in enumerate(self.effects)]
        return replace(self, effects=effects)


def _kind(matrix: Matrix, declared: dict[int, str]) -> str:
    """Peaks would count as open or not, which no factor changes, so they keep their counts."""
    kind = recognise(matrix[~missing_rows(matrix)], declared)
    return "sparse_counts" if kind == "peaks" else kind


def _coordinates(reducer: Reducer, matrix: Matrix, count: int) -> np.ndarray:
    """The leading principal components, in which a batch effect is a shift; NaN for a missing row."""
    present = ~missing_rows(matrix)
    coordinates = np.full((len(present), min(count, reducer.basis.directions.shape[1])), np.nan)
    if present.any():
        scaled = reducer.scaler.apply(matrix if present.all() else matrix[present])
        coordinates[present] = reducer.basis.project(scaled)[0][:, :count].cpu().numpy()
    return coordinates


def _joined(parts: list[np.ndarray], weights: list[float]) -> np.ndarray:
    weighed = [part * weight for part, weight in zip(parts, weights, strict=True) if weight]
    return np.hstack(weighed or [np.zeros((len(parts[0]), 1))])
