"""All that a fit learns for mending: how to rebuild rows, and how to fill cells."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from viewmend.data.matrix import Matrix, to_dense
from viewmend.data.stored import stored
from viewmend.detect.cells.checker import narrow_views, table_types
from viewmend.mend.domains import Domain
from viewmend.mend.filling import Filler
from viewmend.mend.rebuilding import Rebuilder
from viewmend.prepare.front_end import FrontEnd

CONTEXT = 32  # leading features of the wide views, shared among them, that help to fill the narrow ones


class Mends(Protocol):
    """Works on one chunk in memory, in which `sound` (n, V) marks the rows to go by."""

    def rebuild(self, matrices: list[Matrix], sound: np.ndarray) -> list[Matrix]:
        """For each view, its rows that are not sound, rebuilt; a missing row where that cannot be done."""

    def fill(self, matrices: list[Matrix], sound: np.ndarray, view: int, rows: np.ndarray) -> Matrix:
        """These rows of a view with a guess in each missing cell, or NaN to leave it empty."""


@stored("cell_and_row_mender", 1, "rebuilder narrow domains filler context")
@dataclass
class Mender:
    """Narrow views' cells are filled as one table. Wide views' cells, and all rows, come from features.

    Attributes:
        rebuilder: None for one narrow view.
        narrow, domains: The views that form the table, and each one's valid values.
        context: For each wide view, how many of its features join that table.
    """

    rebuilder: Rebuilder | None
    narrow: list[int]
    domains: dict[int, Domain]
    filler: Filler | None
    context: dict[int, int]

    @classmethod
    def fit(
        cls,
        matrices: list[Matrix],
        sound: np.ndarray,
        types: list[dict[int, str]],
        skipped: Collection[int],
        front_end: Callable[[], FrontEnd],
        seed: int,
    ) -> Self:
        """Learn from the sound rows. The `skipped` views help, but are never mended."""
        narrow = narrow_views(matrices, skipped)
        wide = [v for v in range(len(matrices)) if v not in narrow]
        needed = len(matrices) > 1 or (wide and not skipped)
        rebuilder = Rebuilder.fit(matrices, sound, types, skipped, front_end(), seed) if needed else None
        domains = {v: Domain.fit(to_dense(matrices[v][sound[:, v]])) for v in narrow}
        mender = cls(rebuilder, narrow, domains, None, {v: max(CONTEXT // len(wide), 1) for v in wide})
        if narrow:
            table = mender._table(matrices, sound)
            gapped = np.hstack([np.isnan(to_dense(matrices[v])[sound[:, v]]).any(0) for v in narrow])
            padding = (0, table.shape[1] - len(gapped))
            categorical = np.pad(table_types(matrices, narrow, types) == "category", padding)
            mender.filler = Filler.fit(table, categorical, np.pad(gapped, padding), seed)
        return mender

    def rebuild(self, matrices: list[Matrix], sound: np.ndarray) -> list[Matrix]:
        assert self.rebuilder is not None
        return self.rebuilder.rebuild(matrices, sound)

    def fill(self, matrices: list[Matrix], sound: np.ndarray, view: int, rows: np.ndarray) -> Matrix:
        matrices, sound = [matrix[rows] for matrix in matrices], sound[rows]
        if self.filler is None or view not in self.narrow:
            assert self.rebuilder is not None
            return self.rebuilder.fill(matrices, sound, view)
        table = self._table(matrices, sound | (np.arange(len(matrices)) == view))
        start = sum(matrices[v].shape[1] for v in self.narrow if v < view)
        return self.domains[view].nearest(
            self.filler.fill(table, range(start, start + matrices[view].shape[1]))
        )

    def _table(self, matrices: list[Matrix], sound: np.ndarray) -> np.ndarray:
        """The narrow views, then the wide ones' leading features; NaN in rows that are not sound."""
        parts = {v: to_dense(matrices[v]).astype(np.float64) for v in self.narrow}
        if self.context and self.rebuilder is not None:
            features = self.rebuilder.front_end.transform(matrices)
            parts |= {v: features[v, :, :count].cpu().numpy() for v, count in self.context.items()}
        return np.hstack([np.where(sound[:, v, None], part, np.nan) for v, part in parts.items()])
