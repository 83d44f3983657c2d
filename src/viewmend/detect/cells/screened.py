"""A model that never sees a bad cell."""

from dataclasses import dataclass

import numpy as np

from viewmend.data.assessment import Assessment, Model, completed
from viewmend.data.matrix import Matrix, Rows, float_dtype, take_rows
from viewmend.data.views import Views
from viewmend.detect.cells.checker import BadCells, CellChecker, blanked
from viewmend.prepare.torch_state import default_settings


@dataclass
class Screened:
    """A `Model` that blanks bad cells before `model` judges the rows. Without `cells`, all are sound."""

    model: Model
    cells: CellChecker | None

    @property
    def n_clusters(self) -> int:
        return self.model.n_clusters

    @property
    def kinds(self) -> list[str]:
        return self.model.kinds

    @property
    def view_weights(self) -> list[float]:
        return self.model.view_weights

    def find(self, matrices: list[Matrix]) -> list[BadCells]:
        """For each view, the cells that may be bad."""
        return [BadCells.none() for _ in matrices] if self.cells is None else self.cells.find(matrices)

    def blank(self, matrices: list[Matrix]) -> list[Matrix]:
        """The matrices with NaN in each cell that is more likely bad than sound."""
        return without_bad_cells(matrices, self.find(matrices))

    def imputed(self, matrices: list[Matrix]) -> list[Matrix]:
        """Blanked matrices with a guess in the gaps of narrow views."""
        return matrices if self.cells is None else self.cells.imputed(matrices)

    def prepared(self, matrices: list[Matrix]) -> list[Matrix]:
        """The matrices as `model` gets them: blanked, then imputed."""
        return self.imputed(self.blank(matrices))

    def blanked_views(self, views: Views) -> Views:
        """Views whose bad cells are blanked as their rows are read."""
        return views.with_matrices(_Blanked(self, views, v) for v in range(len(views.names)))

    @default_settings()
    def assess(self, matrices: list[Matrix]) -> Assessment:
        cells = self.find(matrices)
        found = completed(self.model.assess(self.imputed(without_bad_cells(matrices, cells))))
        if getattr(self.model, "conflicts", None) is None:
            return found
        # The guess that stands in for a bad cell can be off, which is no conflict between the sample's rows.
        guessed = np.zeros(found.missing.shape, bool)
        guessed[np.concatenate([bad.rows[bad.clean_proba < 0.5] for bad in cells])] = True
        spared = guessed & (found.look_proba >= 0.5) & (found.clean_proba < 0.5)
        clean = np.where(spared, 0.5 + found.clean_proba / 100, found.clean_proba)
        return found._replace(clean_proba=clean, unresolved=found.unresolved & ~guessed)


@dataclass
class _Blanked:
    """A lazy matrix of one view, without its bad cells."""

    model: Screened
    views: Views
    view: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.views.matrices[self.view].shape

    @property
    def dtype(self) -> np.dtype:
        return float_dtype(self.views.matrices[self.view].dtype)

    def __getitem__(self, rows: Rows) -> Matrix:
        cells = self.model.cells
        if cells is not None and self.view in cells.narrow:
            return self.model.blank(self.views[rows].matrices)[self.view]
        matrix = take_rows(self.views.matrices[self.view], rows)
        if cells is None or self.view not in cells.codes:
            return matrix
        return blanked(matrix, BadCells.of_fills(*cells.codes[self.view].find(matrix)))


def without_bad_cells(matrices: list[Matrix], found: list[BadCells]) -> list[Matrix]:
    """Blank those of the cells `found` that are more likely bad than sound."""
    return [
        blanked(matrix, cells.where(cells.clean_proba < 0.5))
        for matrix, cells in zip(matrices, found, strict=True)
    ]
