"""Fill a table's missing cells from the other cells of their rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from viewmend.data.stored import stored
from viewmend.detect.cells.copula import Copula
from viewmend.mend.forest import Forest

TREES = 12
INPUTS = 24  # the most that one column's trees see
CELLS = 30_000  # rows times columns that trees are grown on, which bounds the time
_COPULA_CELLS = 2**17
_FOLDS = 12


@stored("column_filler", 1, "inputs levels forest offsets")
@dataclass
class ColumnFiller:
    """Trees that correct the copula's guess for one column.

    Attributes:
        inputs: The scores and indicators that they see.
        levels: A category's values; empty for numbers.
        offsets: (trees,) 1 for a tree that predicts the copula's error, and 0 for the score itself.
    """

    inputs: np.ndarray
    levels: np.ndarray
    forest: Forest
    offsets: np.ndarray


@stored("filler", 1, "copula columns discrete")
@dataclass
class Filler:
    """A Gaussian copula guesses every missing cell, and trees improve on it where a column had gaps at fit.

    Attributes:
        columns: The trees, by column.
        discrete: (d,) the copula knows all of the column's values, and a guess is one of them.
    """

    copula: Copula
    columns: dict[int, ColumnFiller]
    discrete: np.ndarray

    @classmethod
    def fit(cls, table: np.ndarray, categorical: np.ndarray, gapped: np.ndarray, seed: int) -> Self:
        """Grow trees for the columns that `gapped` (d,) marks."""
        rng = np.random.default_rng(seed)
        table = table[rng.permutation(len(table))[: _COPULA_CELLS // table.shape[1]][:5000]]
        copula = Copula.fit(table, categorical)
        distinct = np.array([len(np.unique(column[~np.isnan(column)])) for column in table.T])
        filler = cls(copula, {}, distinct == [len(values) for values in copula.values])
        targets = np.flatnonzero(gapped & (distinct > 1))
        if not len(targets):
            return filler
        most_rows = CELLS // len(targets)
        table = table[: 3 * most_rows]
        scores, owners = copula.encode(table), copula.owners
        turns, hidden = _hiding(np.isnan(table), targets, rng)
        completed = np.array(
            [copula.complete(np.where(h[:, owners], np.nan, scores)) for h in hidden], np.float32
        )
        ties = _ties(copula.precision)
        for j in targets.tolist():
            rows, own = np.flatnonzero(~np.isnan(table[:, j])), owners == j
            if not len(rows):
                continue
            inputs = np.argsort(-np.where(own, np.inf, ties[own].max(0)), kind="stable")[
                : INPUTS + own.sum() // 2
            ]
            seen = completed[turns[rows, j], rows][:, inputs]
            if categorical[j]:
                levels, wanted = np.unique(table[rows, j], return_inverse=True)
                offsets = np.zeros(TREES)
            else:
                levels, wanted, offsets = np.empty(0), scores[rows, inputs[0]], np.resize([0.0, 1.0], TREES)
            forest = Forest.fit(
                seen, wanted - offsets[:, None] * seen[:, 0], categorical[j], most_rows, seed + j
            )
            filler.columns[j] = ColumnFiller(inputs, levels, forest, offsets)
        return filler

    def fill(self, table: np.ndarray, columns: range) -> np.ndarray:
        """These columns of the table, with a guess in each missing cell."""
        completed, owners = self.copula.complete(self.copula.encode(table)), self.copula.owners
        filled = table[:, columns]
        for at, j in enumerate(columns):
            if len(gaps := np.flatnonzero(np.isnan(table[:, j]))):
                filled[gaps, at] = self._guess(j, completed[gaps], completed[gaps][:, owners == j])
        return filled

    def _guess(self, j: int, completed: np.ndarray, own: np.ndarray) -> np.ndarray:
        if (trees := self.columns.get(j)) is not None:
            answers = trees.forest(completed[:, trees.inputs]) + trees.offsets[:, None] * own[:, 0]
            if len(trees.levels):
                return trees.levels[stats.mode(answers).mode.astype(np.intp)]
            own = np.median(answers, axis=0)[:, None]
        if self.copula.categorical[j] or self.discrete[j]:
            return self.copula.nearest(j, own)
        return self.copula.decode(j, own[:, 0])


def _hiding(gaps: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Trees must learn from rows that were completed without their target, so each row hides those in turns.

    Returns each cell's turn (n, d), and the cells hidden in each turn (turns, n, d). Columns that go missing
    together more often than by chance are hidden together as often.
    """
    count, turns = min(_FOLDS, len(targets)), np.full(gaps.shape, -1)
    turns[:, targets] = rng.permuted(np.tile(np.arange(len(targets)) % count, (len(gaps), 1)), axis=1)
    hidden, sizes = turns == np.arange(count)[:, None, None], gaps.sum(0)[:, None]
    by_chance = sizes * gaps.mean(0)
    along = np.maximum(gaps.T.astype(float) @ gaps - by_chance - 2 * np.sqrt(by_chance), 0) / (sizes + 1)
    return turns, hidden | (rng.random(hidden.shape) < hidden @ along)


def _ties(precision: np.ndarray) -> np.ndarray:
    """How closely each two scores are tied: the size of their correlation plus that of their partial one."""

    def correlation(matrix: np.ndarray) -> np.ndarray:
        return np.abs(matrix) / np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))

    return correlation(precision) + correlation(np.linalg.inv(precision))
