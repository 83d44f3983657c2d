"""Batches in an estimator: their names, views that are corrected as they are read, and the way back."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from viewmend.data.batches import as_batch, check_learnable, named_column, table_holding
from viewmend.data.blocks import dask_array, is_dask
from viewmend.data.convert import Backed, as_matrix
from viewmend.data.frames import left_out_note
from viewmend.data.layout import Arranged
from viewmend.data.matrix import (
    Absent,
    Matrix,
    Rows,
    float_dtype,
    missing_rows,
    reindex_rows,
    rows_within,
    to_dense,
)
from viewmend.data.stored import stored
from viewmend.data.views import Views
from viewmend.detect.cells.checker import CellChecker, blanked
from viewmend.detect.cells.codes import cells_where
from viewmend.detect.readings import fingerprints, repeated
from viewmend.errors import InputError, require
from viewmend.estimators.sample import check_present, read_rows
from viewmend.mend.domains import Domain
from viewmend.prepare import algebra
from viewmend.prepare.batches.alignment import indicator
from viewmend.prepare.batches.correction import Correction
from viewmend.prepare.batches.effects import sums_by
from viewmend.prepare.scaler import CORRECTED_COUNTS
from viewmend.prepare.torch_state import default_settings

_ROWS = 8000  # that effects are estimated from, shared evenly among the batches
_BYTES = 2**25  # of longer rows fewer are taken, down to half as many
_LEAST_ROWS = 20  # of each batch, however many there are
_NEW_ROWS = 2000  # of a batch that the fit never saw


@stored("batches", 1, "names column correction fills readings domains")
@dataclass
class Batches:
    """All that a fit learned about batches.

    Fill values and stuck readings are the same in every batch, and pass uncorrected so that they stay so.

    Attributes:
        column: Where the fit found the batches, if it was given a column's name.
        fills, readings: Find those in the raw views.
        domains: How each view's raw values are written.
    """

    names: list[str]
    column: str | None
    correction: Correction
    fills: CellChecker
    readings: list[np.ndarray]
    domains: list[Domain]

    @classmethod
    def fit(
        cls,
        views: Views,
        column: str | None,
        kinds: list[str | None],
        types: list[dict[int, str]],
        seed: int,
        unused: Collection[int] = (),
    ) -> Self:
        assert views.batch is not None
        check_learnable(views.batch)
        names, codes = views.batch.categories.tolist(), views.batch.codes.astype(np.intp)
        count = int(np.clip(rows_within(views.matrices, _BYTES), _ROWS // 2, _ROWS))
        rows = _some_of_each(codes, max(count // len(names), _LEAST_ROWS), seed)
        matrices, codes = read_rows(views, rows).matrices, codes[rows]
        fills = CellChecker.fit(matrices, types, views.encoded, seed, fills_only=True)
        readings = [_readings(matrix) for matrix in matrices]
        sound = _without_codes(matrices, codes, fills, readings)
        for name, matrix in zip(views.names, sound, strict=True):
            check_present(name, ~missing_rows(matrix))
        correction = Correction.fit(sound, codes, kinds, types, seed, unused)
        return cls(names, column, correction, fills, readings, [_domain(matrix) for matrix in sound])

    def default_column(self) -> str:
        """Where to look for the batches of new samples, if they are not given."""
        if self.column is None:
            raise InputError(
                "The model was fitted with batches, so it needs each sample's batch: pass batch, or --batch "
                "on the command line. A new batch may have any new name."
            )
        return self.column

    def kinds(self, given: list[str | None]) -> list[str | None]:
        """The `given` kinds, and those that show in raw values alone, as whole counts do."""
        found = [profile.kind for profile in self.correction.profiles]
        found = [CORRECTED_COUNTS if kind == "sequencing_counts" else kind for kind in found]
        return [
            own if kind in ("continuous", "mixed") else kind for own, kind in zip(given, found, strict=True)
        ]

    @default_settings()
    def knowing(self, views: Views) -> Self:
        """With the batches of these views that are new, each measured on its own samples there."""
        assert views.batch is not None
        known, measured = set(self.names), {}
        for code in np.unique(views.batch.codes).tolist():
            if (name := views.batch.categories[code]) not in known:
                rows = np.flatnonzero(views.batch.codes == code)
                matrices = read_rows(views, rows[algebra.spaced(len(rows), _NEW_ROWS)]).matrices
                codes = np.zeros(matrices[0].shape[0], np.intp)
                measured[name] = self.correction.measure(
                    _without_codes(matrices, codes, self.fills, self.readings)
                )
        if not measured:
            return self
        correction = self.correction.extended(list(measured.values()))
        return replace(self, names=[*self.names, *measured], correction=correction)

    def units(self, views: Views) -> Units:
        assert views.batch is not None
        known = self.knowing(views)
        return Units(known, pd.Index(known.names).get_indexer(views.batch.categories)[views.batch.codes])

    def apply(self, matrices: list[Matrix], codes: np.ndarray) -> list[Matrix]:
        """One chunk's matrices, corrected."""
        return [self.apply_to(v, matrix, codes) for v, matrix in enumerate(matrices)]

    def apply_to(self, v: int, matrix: Matrix, codes: np.ndarray) -> Matrix:
        effects = self.correction.effects[v]
        corrected = effects.apply(matrix, codes)
        widths = [own.gain.shape[1] for own in self.correction.effects]
        fills, stuck = self.fills.fills_in(v, matrix, widths), _holding(matrix, self.readings[v])
        if not len(fills.rows) and not stuck.any():
            return corrected
        raw = to_dense(matrix) if isinstance(corrected, np.ndarray) else matrix
        if isinstance(corrected, np.ndarray):
            kept = np.repeat(stuck[:, None], matrix.shape[1], axis=1)
            kept[fills.rows, fills.columns] = True
            return np.where(kept & ~np.isnan(corrected), raw, corrected).astype(corrected.dtype)
        rows, columns = cells_where(corrected, np.ones(corrected.nnz, bool))
        kept = stuck[rows] | np.isin(rows * raw.shape[1] + columns, fills.rows * raw.shape[1] + fills.columns)
        kept &= ~np.isnan(corrected.data)
        if kept.any():
            corrected.data[kept] = raw[rows[kept], columns[kept]]
        return corrected


@dataclass
class Units:
    """Takes some samples' rows to the common unit, and new values back to their samples' batches."""

    batches: Batches
    codes: np.ndarray

    def of(self, rows: Rows) -> Self:
        return replace(self, codes=self.codes[rows])

    def apply(self, matrices: list[Matrix]) -> list[Matrix]:
        return self.batches.apply(matrices, self.codes)

    def corrected(self, views: Views) -> Views:
        """Views that are corrected as their rows are read, by the workers if they are Dask arrays."""
        view = self._on_dask if is_dask(views) else lambda v, matrix: _Corrected(self, v, matrix)
        return views.with_matrices(
            matrix if isinstance(matrix, Absent) else view(v, matrix)
            for v, matrix in enumerate(views.matrices)
        )

    def _on_dask(self, v: int, matrix: Any) -> Backed:
        dask, da = require("dask", "dask"), require("dask.array", "dask")
        array = dask_array(matrix).rechunk({1: -1})
        codes = da.from_array(self.codes[:, None], chunks=(array.chunks[0], 1), name=False)
        meta = _corrected_block(matrix[:1], self.codes[:1, None], self.batches, v)[:0]
        batches = dask.delayed(self.batches, name=None, traverse=False)
        options = {"batches": batches, "v": v, "chunks": array.chunks, "dtype": meta.dtype, "meta": meta}
        return Backed(da.map_blocks(_corrected_block, array, codes, **options))

    def cells_back(self, v: int, values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """New values for these cells, as their batches would have written them."""
        domain = self.batches.domains[v]
        values = self.batches.correction.effects[v].undo(values, self.codes[rows], columns)
        values = np.where(domain.low[columns] >= 0, np.maximum(values, 0), values)
        binary = domain.binary[columns] & (domain.low[columns] == 0) & (domain.high[columns] == 1)
        return self.rounded(v, np.where(binary, np.minimum(values, 1), values), rows, columns)

    def rounded(self, v: int, values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """With their columns' decimals; a measurement in a far smaller unit gets more."""
        effects = self.batches.correction.effects[v]
        more = 0 if effects.offset is None else np.rint(np.log10(effects.gain[self.codes[rows], columns]))
        scale = 10.0 ** np.maximum(more, 0)
        return self.batches.domains[v].rounded(values * scale, columns) / scale

    def rows_back(self, v: int, values: Matrix, rows: np.ndarray) -> Matrix:
        """New rows for these samples, as their batches would have written them."""
        if isinstance(values, np.ndarray):
            return self.cells_back(v, values, rows[:, None], np.arange(values.shape[1])).astype(values.dtype)
        local, columns = cells_where(values, np.ones(values.nnz, bool))
        if self.batches.correction.effects[v].offset is not None:
            return self.rows_back(v, to_dense(values), rows)
        new = self.cells_back(v, values.data, rows[local], columns).astype(values.dtype)
        return sparse.csr_array((new[new != 0], (local[new != 0], columns[new != 0])), shape=values.shape)


@dataclass(eq=False)
class _Corrected:
    """A lazy matrix of one view, without its batch effects."""

    units: Units
    view: int
    source: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    @property
    def dtype(self) -> np.dtype:
        return float_dtype(self.source.dtype)

    def __getitem__(self, rows: Rows) -> Matrix:
        return self.units.batches.apply_to(self.view, self.source[rows], self.units.codes[rows])


def _corrected_block(block: Any, codes: np.ndarray, batches: Batches, v: int) -> Matrix:
    return batches.apply_to(v, as_matrix(block, "A block")[:], codes[:, 0])


def with_batch(arranged: Arranged, X: Any, batch: Any) -> Arranged:
    """The same, with the batch in its views: `batch`, the column that it names, or that of a `Views`."""
    if batch is None and isinstance(X, Views):
        batch = X.batch
    elif isinstance(batch, str):
        batch = named_column(X, batch)
    arranged.views.batch = None if batch is None else as_batch(batch, arranged.ids, len(arranged.views))
    return arranged


@contextmanager
def leaving_out(X: Any, column: str | None, column_types: Any) -> Iterator[Any]:
    """The column types under which the batches' own column is no feature, and no warning says so."""
    table = None if column is None else table_holding(X, column)
    if table is None or column is None:
        yield column_types
        return
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", re.escape(left_out_note(f"View {table.name!r}", [column])))
        yield {**(column_types or {}), column: "key"}


def _some_of_each(codes: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Sorted positions of at most `most` random samples of each batch."""
    order = np.random.default_rng(seed).permutation(len(codes))
    return np.sort(order[pd.Series(order).groupby(codes[order]).cumcount().to_numpy() < most])


def _readings(matrix: Matrix) -> np.ndarray:
    present = matrix[~missing_rows(matrix)]
    return repeated(present, fingerprints(present))[0] if present.shape[0] else np.empty(0, np.int64)


def _holding(matrix: Matrix, readings: np.ndarray) -> np.ndarray:
    return np.isin(fingerprints(matrix), readings) if len(readings) else np.zeros(matrix.shape[0], bool)


def _without_codes(
    matrices: list[Matrix], codes: np.ndarray, fills: CellChecker, readings: list[np.ndarray]
) -> list[Matrix]:
    """Without fill values and stuck rows. Zeros stay where a whole batch has nothing else in the column."""
    sound = []
    for v, matrix in enumerate(matrices):
        cells = fills.fills_in(v, matrix, [own.shape[1] for own in matrices])
        stuck = _holding(matrix, readings[v])
        if len(cells.rows) or stuck.any():
            used = sums_by(indicator(codes), abs(algebra.as_float(matrix))) > 0
            matrix = blanked(matrix, cells.where(used[codes[cells.rows], cells.columns]))
            matrix = reindex_rows(
                matrix, np.where(stuck & (used.sum(1) > 0)[codes], -1, np.arange(len(codes)))
            )
        sound.append(matrix)
    return sound


def _domain(matrix: Matrix) -> Domain:
    """A sparse view's columns hold too few values each, and share one domain."""
    if isinstance(matrix, np.ndarray):
        return Domain.fit(matrix)
    pooled = Domain.fit(np.pad(matrix.data[algebra.spaced(matrix.nnz, 2**16)], (0, 1))[:, None])
    return Domain(*(np.repeat(field, matrix.shape[1]) for field in vars(pooled).values()))
