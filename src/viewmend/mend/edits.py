"""Decide what changes in one chunk of samples, and to what."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from viewmend.data.assessment import NOVEL, ROW_ISSUES, Assessment, row_issues
from viewmend.data.matrix import Matrix, float_dtype, missing_rows
from viewmend.data.streaming import assess_chunk, sound_rows
from viewmend.detect.cells import checker
from viewmend.detect.cells.checker import BadCells, blanked
from viewmend.detect.cells.codes import cells_where
from viewmend.detect.cells.screened import Screened, without_bad_cells
from viewmend.mend.mender import Mender, Mends
from viewmend.mend.options import Options
from viewmend.mend.units import OwnUnits
from viewmend.prepare.algebra import entries

REASONS = (*checker.ISSUES, *ROW_ISSUES, "gap", "mixup")
UNDONE = 0.9  # the certainty of a slip's factor from which the value is divided by it, and not predicted


class CellEdits(NamedTuple):
    """New values for single cells of a view; `why` is a position in `REASONS`."""

    rows: np.ndarray
    columns: np.ndarray
    old: np.ndarray
    new: np.ndarray
    why: np.ndarray

    def applied(self, matrix: Matrix) -> tuple[np.ndarray, Matrix]:
        """The rows that change, and their values afterwards."""
        rows, local = np.unique(self.rows, return_inverse=True)
        values = matrix[rows].astype(float_dtype(matrix.dtype))
        if isinstance(values, np.ndarray):
            values[local, self.columns] = self.new
            return rows, values
        stored = cells_where(values, np.ones(values.nnz, bool))
        old, new = (np.ravel_multi_index(at, values.shape) for at in (stored, (local, self.columns)))
        replaced = np.isin(old, new)
        values.data[replaced] = 0
        return rows, values + sparse.csr_array(
            (self.new.astype(values.dtype), (local, self.columns)), values.shape
        )


class RowEdits(NamedTuple):
    """New values for whole rows of a view."""

    rows: np.ndarray
    values: Matrix
    why: np.ndarray


class Chunk:
    """Some samples in memory, judged.

    Attributes:
        cells: For each view, its bad cells. A novel sample has none but fill values.
        matrices: With NaN in the cells that are not to be gone by.
        sound: (n, V) the rows to go by.
    """

    def __init__(
        self,
        model: Screened,
        mender: Mends | None,
        given: list[Matrix],
        threshold: float,
        units: OwnUnits | None = None,
    ) -> None:
        """With `units`, the samples are judged without their batch effects, and edited with them."""
        self.mender, self.given, self.units = mender, given, units
        given = given if units is None else units.apply(given)
        suspects = model.find(given)
        matrices = without_bad_cells(given, suspects)
        self.found: Assessment = assess_chunk(Screened(model.model, None), model.imputed(matrices))
        self.novel = self.found.novelty >= NOVEL
        self.cells = [
            cells.where(
                (cells.clean_proba < threshold) & ((cells.issue == checker.FILL) | ~self.novel[cells.rows])
            )
            for cells in suspects
        ]
        self.matrices = [
            blanked(matrix, cells.where(cells.clean_proba >= 0.5))
            for matrix, cells in zip(matrices, self.cells, strict=True)
        ]
        self.sound = sound_rows(self.found.clean_proba, self.found.missing, self.found.unresolved, threshold)

    def edits(self, options: Options) -> dict[int, tuple[RowEdits | None, CellEdits]]:
        """For each view that may be touched, its rebuilt rows, and the new cells of its other rows."""
        if self.mender is None:
            return {}
        touched = [v for v in range(len(self.given)) if v not in options.keep]
        absent = np.column_stack([missing_rows(matrix) for matrix in self.given])
        bad = ~(self.sound | self.found.missing | self.found.unresolved | self.novel[:, None])
        wanted = (bad & ("rows" in options.fix)) | (absent & ("gaps" in options.fix))
        wanted[:, options.keep] = False
        rebuilt, edits = self._rebuilt(wanted & self.sound.any(axis=1, keepdims=True)), {}
        for v in touched:
            stays = ~absent[:, v]
            if v in rebuilt:
                stays[rebuilt[v].rows] = False
            kinds = {"gaps": _gaps(self.given[v]), "cells": self.cells[v]}
            cells = BadCells.joined(c.where(stays[c.rows] & (fix in options.fix)) for fix, c in kinds.items())
            old, new = self.values(v, cells)
            # A bad cell for which nothing better is known becomes a gap, where the matrix can hold one.
            changes = (old != new) & ~(np.isnan(new) & (np.isnan(old) | (self.given[v].dtype.kind != "f")))
            fields = (cells.rows, cells.columns, old, new, cells.issue)
            edits[v] = rebuilt.get(v), CellEdits(*(field[changes] for field in fields))
        return edits

    def values(self, v: int, cells: BadCells) -> tuple[np.ndarray, np.ndarray]:
        """What these cells of a view hold, and what they should hold; NaN where nothing says."""
        if not len(cells.rows):
            return np.empty(0), np.empty(0)
        old = np.asarray(self.given[v][cells.rows, cells.columns], np.float64)
        new = np.full(len(old), np.nan)
        rows = np.unique(cells.rows)
        rows = rows[~self.found.missing[rows, v] | self.sound[rows].any(axis=1)]
        if self.mender is not None and len(rows):
            guess, known = self.mender.fill(self.matrices, self.sound, v, rows), np.isin(cells.rows, rows)
            local = np.searchsorted(rows, cells.rows[known])
            new[known] = np.where(missing_rows(guess)[local], np.nan, guess[local, cells.columns[known]])
        if self.units is not None:
            new = self.units.cells_back(v, new, cells.rows, cells.columns)
        undone = np.isin(cells.issue, (checker.SCALE, checker.SIGN)) & (cells.certainty >= UNDONE)
        if self.units is not None:
            at = cells.rows[undone], cells.columns[undone]
            new[undone] = self.units.rounded(v, old[undone] / cells.evidence[undone], *at)
        elif undone.any() and isinstance(self.mender, Mender):
            new[undone] = self.mender.domains[v].rounded(
                old[undone] / cells.evidence[undone], cells.columns[undone]
            )
        return old, new

    def _rebuilt(self, wanted: np.ndarray) -> dict[int, RowEdits]:
        if self.mender is None or not len(samples := np.flatnonzero(wanted.any(axis=1))):
            return {}
        rebuilt = self.mender.rebuild([matrix[samples] for matrix in self.matrices], self.sound[samples])
        why, edits = len(checker.ISSUES) + row_issues(self.found), {}
        for v in np.flatnonzero(wanted.any(axis=0)).tolist():
            unsound = samples[~self.sound[samples, v]]
            done = np.flatnonzero(wanted[unsound, v] & ~missing_rows(rebuilt[v]))
            rows, values = unsound[done], rebuilt[v][done]
            values = values if self.units is None else self.units.rows_back(v, values, rows)
            edits[v] = RowEdits(rows, values, why[rows, v])
        return edits


def _gaps(matrix: Matrix) -> BadCells:
    rows, columns = cells_where(matrix, np.isnan(entries(matrix)))
    gaps = BadCells.of_fills(rows, columns, np.zeros(len(rows)))
    return gaps._replace(issue=np.full(len(rows), REASONS.index("gap")))
