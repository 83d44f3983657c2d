"""Predict each column of a table from the others, whichever of them are missing: a Gaussian copula."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from viewmend.data.stored import stored

KNOTS = 128  # values that describe a numeric column's distribution
INDICATORS = 96  # shared among the categories' commonest levels
SHRINK = 0.5  # the prior that columns are independent weighs this many rows, times columns squared over rows
_ROUNDS = 4  # of expectation-maximisation, where cells are missing
_ERROR = 1e-4  # that is not worth another round
_HELD = 2**21  # numbers in one batch of rows' inverses


@stored("copula", 1, "values scores categorical precision")
@dataclass
class Copula:
    """Numbers become normal scores and categories centred indicators, which are taken to be jointly normal.

    Attributes:
        values: For each column, increasing values; for a category, its commonest levels.
        scores: The normal score of each value; for a category, each level's share.
        categorical: (d,) bool.
        precision: The inverse covariance of the scores and indicators.
    """

    values: list[np.ndarray]
    scores: list[np.ndarray]
    categorical: np.ndarray
    precision: np.ndarray

    @classmethod
    def fit(cls, table: np.ndarray, categorical: np.ndarray) -> Self:
        levels = max(2, INDICATORS // max(categorical.sum(), 1))
        margins = [
            commonest(column, levels) if is_category else _normal_scores(column)
            for column, is_category in zip(table.T, categorical, strict=True)
        ]
        copula = cls(
            [values for values, _ in margins], [scores for _, scores in margins], categorical, table[:0]
        )
        scores = copula.encode(table)
        (n, width), gaps = scores.shape, np.isnan(scores)
        prior = (1 + SHRINK * width**2 / n) * np.eye(width)
        known = np.where(gaps, 0, scores)
        copula.precision = np.linalg.inv((known.T @ known + prior + np.diag(gaps.sum(0) * 0.1)) / n)
        # Each round leaves about the missing share of the last one's error.
        for _ in range(np.sum(gaps.mean() ** np.arange(1, _ROUNDS + 1) > _ERROR)):
            completed, spread = copula.complete(scores), np.zeros(width * width)
            for _, missing, covariances, pattern in copula._conditionals(gaps):
                at = missing[:, :, None] * width + missing[:, None, :]
                spread += np.bincount(at.ravel(), covariances[pattern].ravel(), width * width)
            copula.precision = np.linalg.inv(
                (completed.T @ completed + spread.reshape(width, -1) + prior) / n
            )
        return copula

    @property
    def owners(self) -> np.ndarray:
        """The column that each score or indicator comes from."""
        widths = np.where(self.categorical, [len(values) for values in self.values], 1).astype(np.intp)
        return np.repeat(np.arange(len(widths)), widths)

    def encode(self, table: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        """The scores and indicators of some columns, or of all; NaN where a cell is missing."""
        parts = [np.empty((0, len(table)))]
        for j in range(len(self.values)) if columns is None else columns.tolist():
            column, values = table[:, j], self.values[j]
            if self.categorical[j] or len(values) < 2:
                parts.append(
                    2 * ((column == values[:, None]) - self.scores[j][:, None]) * self.categorical[j]
                )
                parts[-1][:, np.isnan(column)] = np.nan
            else:
                parts.append(self.score(j, column)[None])
        return np.concatenate(parts).T

    def score(self, column: int, values: np.ndarray) -> np.ndarray:
        """The normal scores of these values of a numeric column."""
        return np.interp(values, self.values[column], self.scores[column])

    def decode(self, column: int, scores: np.ndarray) -> np.ndarray:
        """A numeric column's values at these normal scores."""
        return np.interp(scores, self.scores[column], self.values[column])

    def nearest(self, column: int, scores: np.ndarray) -> np.ndarray:
        """The one of `values` that is nearest to each row of a column's score or indicators."""
        values, own = self.values[column], self.scores[column]
        if self.categorical[column]:
            return values[(scores / 2 + own).argmax(1)]
        return values[np.searchsorted((own[1:] + own[:-1]) / 2, scores[:, 0])]

    def impute(self, table: np.ndarray) -> np.ndarray:
        """The table with a guess in each gap, but for columns that were never measured."""
        completed, owners, table = self.complete(self.encode(table)), self.owners, table.copy()
        for j in np.flatnonzero(np.isnan(table).any(0)).tolist():
            gaps = np.isnan(table[:, j])
            table[gaps, j] = self.nearest(j, completed[:, owners == j][gaps])
        return table

    def complete(self, scores: np.ndarray) -> np.ndarray:
        """The scores, with each missing one's expectation given the rest of its row."""
        gaps = np.isnan(scores)
        completed = np.where(gaps, 0, scores)
        pull = completed @ self.precision
        for rows, missing, covariances, pattern in self._conditionals(gaps):
            completed[rows, missing] = -(covariances[pattern] @ pull[rows, missing][..., None])[..., 0]
        return completed

    def leave_one_out(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of every score, there or not, given the rest of its row."""
        gaps, completed = np.isnan(scores), self.complete(scores)
        precision = np.tile(np.diag(self.precision), (len(scores), 1))
        for rows, missing, covariances, pattern in self._conditionals(gaps):
            ties = self.precision[missing[np.unique(pattern, return_index=True)[1]]]
            precision[rows[:, 0]] -= (ties * (covariances @ ties)).sum(1)[pattern]
            precision[rows, missing] = 1 / np.diagonal(covariances, axis1=1, axis2=2)[pattern]
        return completed - completed @ self.precision / precision, precision**-0.5

    def _conditionals(self, gaps: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Batches of r rows (r, 1) that each miss m scores: which (r, m), and their covariance.

        The covariance (p, m, m) is given once for each pattern of gaps, followed by each row's pattern (r,).
        """
        counts = gaps.sum(1)
        for m in np.unique(counts[counts > 0]):
            alike, step = np.flatnonzero(counts == m), max(1, _HELD // (m * gaps.shape[1]))
            for rows in np.split(alike, range(step, len(alike), step)):
                missing = np.nonzero(gaps[rows])[1].reshape(-1, m)
                packed = np.packbits(gaps[rows], axis=1)
                _, first, pattern = np.unique(packed.view(f"V{packed.shape[1]}"), True, True)
                inverses = np.linalg.inv(self.precision[missing[first, :, None], missing[first, None, :]])
                yield rows[:, None], missing, inverses, pattern.ravel()


def _normal_scores(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) < 2:
        return np.append(values, np.nan)[:1], np.zeros(1)
    scores = ndtri((np.cumsum(counts) - counts / 2) / counts.sum())
    scores -= np.average(scores, weights=counts)
    scores /= np.sqrt(np.average(scores**2, weights=counts))
    if len(values) <= KNOTS:
        return values, scores
    above = np.searchsorted(scores, np.linspace(scores[0], scores[-1], KNOTS // 2))
    knots = np.unique(np.r_[above, above - 1].clip(0, len(values) - 1))
    return values[knots], scores[knots]


def commonest(column: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """A category's `most` commonest levels, and their shares."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if not len(values):
        return np.full(1, np.nan), np.zeros(1)
    kept = np.argsort(-counts, kind="stable")[:most]
    return values[kept], counts[kept] / counts.sum()
