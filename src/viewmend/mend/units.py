"""What mending needs to know of samples that are judged in other units than they are written in."""

from typing import Protocol, Self

import numpy as np

from viewmend.data.matrix import Matrix, Rows
from viewmend.data.views import Views


class OwnUnits(Protocol):
    """The way from some samples' own values to common units, and back. `v` is a view's position."""

    def of(self, rows: Rows) -> Self:
        """The same for some of the samples."""

    def apply(self, matrices: list[Matrix]) -> list[Matrix]:
        """Their rows in the common units."""

    def corrected(self, views: Views) -> Views:
        """The same, as rows are read."""

    def cells_back(self, v: int, values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """New cells in their samples' own units."""

    def rows_back(self, v: int, values: Matrix, rows: np.ndarray) -> Matrix:
        """New rows in their samples' own units."""

    def rounded(self, v: int, values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Cells that are in those units already, with their columns' decimals."""
