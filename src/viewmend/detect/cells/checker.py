"""Find the bad cells of any views, and blank them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from viewmend.data.matrix import Matrix, float_dtype, missing_rows, to_dense
from viewmend.data.stored import stored
from viewmend.detect.cells.codes import ABSURD, Codes, cells_where
from viewmend.detect.cells.copula import Copula
from viewmend.detect.cells.fills import find_fills
from viewmend.detect.cells.slips import Slips
from viewmend.prepare.algebra import as_float, entries

ISSUES = ("fill", "scale", "sign", "outlier")
FILL, SCALE, SIGN, OUTLIER = range(len(ISSUES))
MOST_COLUMNS = 128  # modelled together; time grows with its square, and in wider views cells are noise
LEAST_VALUES = 10  # distinct ones, without which a column has no distribution to judge a cell by
LEAST_ROWS = 30
_FIT_CELLS, _FIT_ROWS = 2**17, 3000
_GLANCED_CELLS = 2**17  # at once, few enough to stay in the cache
_JUDGED_CELLS = 2**17  # at once: judging holds ten times as many numbers
_CODED = ("category", "ordinal", "binary")


class BadCells(NamedTuple):
    """One view's suspect cells.

    Attributes:
        rows, columns: Where they lie.
        issue: A position in `ISSUES`.
        clean_proba: The probability that the cell is sound.
        evidence: For a fill value, the share of cells that it filled at fit; for a slip, its factor.
        certainty: For a slip, the probability of that factor.
    """

    rows: np.ndarray
    columns: np.ndarray
    issue: np.ndarray
    clean_proba: np.ndarray
    evidence: np.ndarray
    certainty: np.ndarray

    @classmethod
    def of_fills(cls, rows: np.ndarray, columns: np.ndarray, shares: np.ndarray) -> Self:
        zeros = np.zeros(len(rows))
        return cls(rows, columns, np.full(len(rows), FILL), zeros, shares, zeros)

    @classmethod
    def none(cls) -> Self:
        return cls.of_fills(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, chosen: np.ndarray) -> Self:
        return type(self)(*(field[chosen] for field in self))


@stored("cell_checker", 1, "narrow fills limits slips copula codes")
@dataclass
class CellChecker:
    """Narrow views are judged together, cell by cell. The others are checked for fill values alone.

    Attributes:
        narrow: The views that form the table.
        fills: For each of its columns, the fill values and the share that each fills.
        limits: For each of its columns, the magnitude beyond which any value is a fill value.
        slips: None where no column can be judged.
        copula: Guesses the table's gaps; None without a table.
        codes: The other views' fill values, by position.
    """

    narrow: list[int]
    fills: list[dict[float, float]]
    limits: np.ndarray
    slips: Slips | None
    copula: Copula | None
    codes: dict[int, Codes]

    @classmethod
    def fit(
        cls,
        matrices: list[Matrix],
        types: list[dict[int, str]],
        skipped: Collection[int],
        seed: int,
        fills_only: bool = False,
    ) -> Self:
        """`types` are the declared ones, and the `skipped` views hold no cells of the user's."""
        narrow = narrow_views(matrices, skipped)
        wide = [v for v in range(len(matrices)) if v not in narrow and v not in skipped]
        codes = {
            v: Codes.fit(matrices[v], [j for j, kind in types[v].items() if kind in _CODED]) for v in wide
        }
        if not narrow:
            return cls(narrow, [], np.empty(0), None, None, codes)
        table, declared = side_by_side([matrices[v] for v in narrow]), table_types(matrices, narrow, types)
        numeric = ~np.isin(declared, _CODED)
        fills, sound = find_fills(table, numeric)
        limits = np.where(numeric, [_limit(column) for column in table.T], np.inf)
        checker = cls(narrow, fills, limits, None, None, codes)
        if fills_only:
            return checker
        checker._blank_fills(table)
        table = table[
            np.random.default_rng(seed).permutation(len(table))[: min(_FIT_ROWS, _FIT_CELLS // len(fills))]
        ]
        judged = np.flatnonzero(
            numeric & (declared != "date") & [_has_distribution(column) for column in table.T]
        )
        if len(judged):
            checker.slips = Slips.fit(table, declared == "category", judged, [sound[j] for j in judged])
        checker.copula = checker.slips.copula if checker.slips else Copula.fit(table, declared == "category")
        return checker

    def find(self, matrices: list[Matrix]) -> list[BadCells]:
        """For each view, the cells that may be bad, each judged from its own sample's rows."""
        found = [BadCells.none() for _ in matrices]
        for v, codes in self.codes.items():
            found[v] = BadCells.of_fills(*codes.find(matrices[v]))
        if not self.narrow:
            return found
        starts = np.cumsum([0, *(matrices[v].shape[1] for v in self.narrow)])
        table = np.hstack([as_float(to_dense(matrices[v])) for v in self.narrow])
        parts = [self._blank_fills(table)]
        if self.slips is not None:
            parts += _slipped(self.slips, table, np.repeat(self.narrow, np.diff(starts)))
        cells = BadCells.joined(parts)
        cells = cells.where(np.lexsort((cells.columns, cells.rows)))
        for v, start, stop in zip(self.narrow, starts, starts[1:], strict=False):
            own = cells.where((cells.columns >= start) & (cells.columns < stop))
            found[v] = own._replace(columns=own.columns - start)
        return found

    def imputed(self, matrices: list[Matrix]) -> list[Matrix]:
        """The matrices with a guess in each gap of the narrow views. Missing rows stay missing.

        A row with a gap would otherwise be placed badly, and seem to conflict with its sample's other rows.
        """
        result = list(matrices)
        gaps = {v: _rows_with_gaps(matrices[v]) for v in self.narrow}
        if self.copula is None or not len(rows := np.unique(np.concatenate(list(gaps.values())))):
            return result
        table, start = self.copula.impute(side_by_side([matrices[v][rows] for v in self.narrow])), 0
        for v, own in gaps.items():
            if len(own):
                result[v] = np.array(to_dense(matrices[v]))
                result[v][own] = table[np.searchsorted(rows, own), start : start + matrices[v].shape[1]]
            start += matrices[v].shape[1]
        return result

    def fills_in(self, view: int, matrix: Matrix, widths: list[int]) -> BadCells:
        """The fill values of one view, without a look at the others, whose `widths` alone are needed."""
        if view not in self.narrow:
            return (
                BadCells.of_fills(*self.codes[view].find(matrix)) if view in self.codes else BadCells.none()
            )
        start = sum(widths[v] for v in self.narrow if v < view)
        own = slice(start, start + widths[view])
        alone = replace(self, fills=self.fills[own], limits=self.limits[own])
        return alone._blank_fills(side_by_side([matrix]))

    def _blank_fills(self, table: np.ndarray) -> BadCells:
        """Blank them in place, and return them."""
        absurd = np.fmax.reduce(np.abs(table), initial=0) > self.limits
        found = [BadCells.none()]
        for j in np.flatnonzero(absurd | [bool(fills) for fills in self.fills]).tolist():
            hit, shares = np.abs(table[:, j]) > self.limits[j], np.zeros(len(table))
            for value, share in self.fills[j].items():
                same = table[:, j].astype(np.float32) == np.float32(value)
                hit[same], shares[same] = True, share
            found.append(BadCells.of_fills(np.flatnonzero(hit), np.full(hit.sum(), j), shares[hit]))
            table[hit, j] = np.nan
        cells = BadCells.joined(found)
        return cells.where(np.lexsort((cells.columns, cells.rows)))


def _rows_with_gaps(matrix: Matrix) -> np.ndarray:
    rows = np.unique(cells_where(matrix, np.isnan(entries(matrix)))[0])
    return rows[~missing_rows(matrix[rows])]


def _slipped(slips: Slips, table: np.ndarray, views: np.ndarray) -> Iterator[BadCells]:
    blocks = np.array_split(table, -(-table.size // _GLANCED_CELLS) or 1)
    doubted = np.flatnonzero(np.concatenate([slips.doubted(block, views) for block in blocks]))
    for start in range(0, len(doubted), step := _JUDGED_CELLS // len(views)):
        samples = doubted[start : start + step]
        rows, columns, clean_proba, factor, certainty = slips.judge(table[samples].astype(np.float64), views)
        issue = np.select([factor == 0, factor == -1, np.isnan(factor)], [FILL, SIGN, OUTLIER], SCALE)
        yield BadCells(samples[rows], columns, issue, clean_proba, factor, certainty)


def blanked(matrix: Matrix, cells: BadCells) -> Matrix:
    """The matrix with NaN in these cells; a copy, unless there are none."""
    if not len(cells.rows):
        return matrix
    kind = float_dtype(matrix.dtype)
    if isinstance(matrix, np.ndarray):
        matrix = np.array(matrix, kind)
        matrix[cells.rows, cells.columns] = np.nan
        return matrix
    at = tuple(axis.astype(matrix.indices.dtype) for axis in (cells.rows, cells.columns))
    return matrix + sparse.csr_array((np.full(len(cells.rows), np.nan, kind), at), shape=matrix.shape)


def narrow_views(matrices: list[Matrix], skipped: Collection[int]) -> list[int]:
    """The narrowest views that are not sparse, as many as have `MOST_COLUMNS` columns together."""
    dense = [
        v
        for v, matrix in enumerate(matrices)
        if v not in skipped and (isinstance(matrix, np.ndarray) or 2 * matrix.nnz > np.prod(matrix.shape))
    ]
    dense.sort(key=lambda v: matrices[v].shape[1])
    return sorted(dense[: np.count_nonzero(np.cumsum([matrices[v].shape[1] for v in dense]) <= MOST_COLUMNS)])


def side_by_side(matrices: list[Matrix]) -> np.ndarray:
    """A copy of these views as one table of float64."""
    return np.hstack([to_dense(matrix) for matrix in matrices], dtype=np.float64)


def table_types(matrices: list[Matrix], views: list[int], types: list[dict[int, str]]) -> np.ndarray:
    """The declared type of each of that table's columns, or ""."""
    return np.array([types[v].get(j, "") for v in views for j in range(matrices[v].shape[1])])


def _has_distribution(column: np.ndarray) -> bool:
    return (
        np.sum(np.abs(column) > 0) >= LEAST_ROWS and len(np.unique(column[~np.isnan(column)])) > LEAST_VALUES
    )


def _limit(column: np.ndarray) -> float:
    sizes = np.unique(np.abs(column[np.abs(column) > 0]))
    return ABSURD * max(np.quantile(sizes, 0.75, method="lower"), 1) if len(sizes) else np.inf
