"""Let each way in which a cell can go wrong compete with its being sound, given the rest of its row.

A sound value follows Student's t on its column's arcsinh scale: around the copula's prediction, around the
column's median, or in a heavy tail of the column's own. A row's worst cell is set aside before the others are
judged, which spares the columns derived from it. Where more than half of a view's row is odd, and more than
two cells, the row is left to the checks of rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import beta, stdtr

from viewmend.data.stored import stored
from viewmend.detect.cells import digits
from viewmend.detect.cells.copula import Copula
from viewmend.detect.cells.glance import Glance
from viewmend.detect.cells.margins import Margins, quantiles
from viewmend.prepare.algebra import column_quantiles

FACTORS = (-1, 10, 100, 1e3, 1e6, 0.1, 0.01, 1e-3, 1e-6)
PRIOR_RATE = 1e-4  # of each fault, until the table shows its own
PRIOR_CELLS = 500  # that guess's weight
MOST_RATE = 0.001  # a fault that seems more frequent than this may as well be a second mode of sound values
PRIOR_MISSES = 0.02  # the share of a column's sound cells that the rest of the row does not explain
PRIOR_BURSTS = 1e-3  # the share that lies in a tail far heavier than that of the others
PRIOR_ROWS = 100  # those two guesses' weight
TRIM = 0.01  # of each end of a column, left out at first so that no bad cell vouches for itself
ROUNDS = 2  # of fitting, each without the cells that the last one found bad
_EM_STEPS = 10
_MOST_SQUARE = 9  # of one cell's error, toward how unusual its row is
_SOUND = 3  # the first explanations: as predicted, a miss, and a burst


@stored(
    "slip_settings",
    1,
    "tails burst_tails odd leeway evenness row_weight decades first_negative passes dragged",
)
@dataclass(frozen=True)
class Settings:
    """The constants that verdicts depend on.

    Attributes:
        tails: The degrees of freedom of Student's t for sound values; 4 missed more slips and spared no more.
        burst_tails: The same for a column's own heavy tail; 1 hid more slips, and without that tail a
            river's real episodes were called faults.
        odd: A cell within this many deviations of its expected value is sound; 2 found no more.
        leeway: How many times likelier its digits can make a fault; a hundredfold value ends in two zeros.
        evenness: A cell's deviation is at least this share of its column's.
        row_weight: The cells' worth of belief that a row varies no more than others do.
        decades: How far, in powers of ten, a stray value typically lies from its column's size.
        first_negative: How much less likely a negative value is in a column that has no other.
        passes: The most bad cells of one row that are set aside, one by one, to judge the others.
        dragged: The most cells that those can make look odd before they are set aside.
    """

    tails: float = 8
    burst_tails: float = 2
    odd: float = 2.5
    leeway: float = 100
    evenness: float = 0.3
    row_weight: float = 4
    decades: float = 1.75
    first_negative: float = 0.01
    passes: int = 5
    dragged: int = 16


class Verdicts(NamedTuple):
    """The odd cells of a table.

    Attributes:
        rows, columns: Where they lie.
        clean_proba: The probability that the cell is sound.
        factor: What its sound value was most likely multiplied by; 0 for a zero, NaN for any other value.
        certainty: The probability of that factor, if the cell is bad.
    """

    rows: np.ndarray
    columns: np.ndarray
    clean_proba: np.ndarray
    factor: np.ndarray
    certainty: np.ndarray


@stored("slips", 1, "copula columns sound margins spread gain misses bursts factors rates settings")
@dataclass
class Slips:
    """A mixture, for each cell, of sound values, sound values times a factor, zeros and stray values.

    Attributes:
        columns: Those that are judged; the next six attributes have an entry for each.
        sound: Values that are sound wherever they stand.
        spread: The deviation of the column from its expected values, on the scale of `margins`.
        gain: Scales the deviations that the copula gives to those that were seen.
        misses: The share of sound cells that the rest of the row does not explain.
        bursts: The share that lies in a heavy tail of the column's own, as floods do among river levels.
        rates: The share of cells that is hit by each factor, by a zero and by a stray value.
    """

    copula: Copula
    columns: np.ndarray
    sound: list[np.ndarray]
    margins: Margins
    spread: np.ndarray
    gain: np.ndarray
    misses: np.ndarray
    bursts: np.ndarray
    factors: np.ndarray
    rates: np.ndarray
    settings: Settings

    @classmethod
    def fit(
        cls, table: np.ndarray, categorical: np.ndarray, columns: np.ndarray, sound: list[np.ndarray]
    ) -> Self:
        """Learn sound values and the faults' rates together, by expectation-maximisation."""
        seen, ones = np.sum(~np.isnan(table[:, columns]), axis=0), np.ones(len(columns))
        rates, trusted = np.full(len(FACTORS) + 2, 10 * PRIOR_RATE), table.copy()
        misses, bursts = PRIOR_MISSES * ones, PRIOR_MISSES * ones
        low, high = column_quantiles(table[:, columns], [TRIM, 1 - TRIM])
        trusted[:, columns] = np.where(
            (table[:, columns] < low) | (table[:, columns] > high), np.nan, table[:, columns]
        )
        for _ in range(ROUNDS):
            parts = Copula.fit(trusted, categorical), columns, sound, Margins.fit(trusted[:, columns])
            slips = cls(*parts, ones, ones, misses, bursts, np.array(FACTORS), rates, Settings())
            scores = slips.copula.encode(table)
            predicted = slips._predicted(scores, np.isnan(trusted))
            slips._calibrate(trusted, *predicted[1:])
            rows, at, *cells = slips._odd_cells(table, *predicted)
            likelihoods = slips._likelihoods(at, *cells)
            for _ in range(_EM_STEPS):
                shares = slips._posterior(at, likelihoods)
                rates = (shares[:, _SOUND:].sum(0) + PRIOR_CELLS * PRIOR_RATE) / (seen.sum() + PRIOR_CELLS)
                # Only odd cells are weighed, and about half of either kind lands near the expected value.
                missed, burst = (2 * np.bincount(at, shares[:, i], len(columns)) for i in (1, 2))
                misses = np.minimum((missed + PRIOR_ROWS * PRIOR_MISSES) / (seen + PRIOR_ROWS), 0.5)
                bursts = np.minimum((burst + PRIOR_ROWS * PRIOR_BURSTS) / (seen + PRIOR_ROWS), 0.25)
                rates = np.minimum(rates, MOST_RATE)
                slips.rates, slips.misses, slips.bursts = rates, misses, bursts
            bad, trusted = shares[:, :_SOUND].sum(1) < 0.5, table.copy()
            trusted[rows[bad], columns[at[bad]]] = np.nan
        return slips

    @cached_property
    def _glance(self) -> Glance:
        def expect(at: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            centre, local = self._expected(at, mean, deviation)
            return centre, self._deviation(at, local)

        return Glance(self.copula, self.columns, self.margins.unit, expect)

    def doubted(self, table: np.ndarray, views: np.ndarray) -> np.ndarray:
        """(n,) bool: the rows worth judging, as they have a gap, or a cell that a fault might explain better.

        `views` (d,) is each column's view.
        """
        tails, rate = self.settings.tails, self.settings.leeway * self.rates.max()
        least = max(tails * (rate ** (-2 / (tails + 1)) - 1), self.settings.odd**2)  # where t falls to `rate`
        doubted, rows, by_rank, by_value = self._glance(table, least)
        squares = np.minimum(by_rank, _MOST_SQUARE)
        errors = by_value / self._room(squares.sum(1, keepdims=True) - squares, len(self.columns) - 1)
        alone = self._alone(by_value > self.settings.odd**2, errors >= 0, views, self.settings.dragged)
        doubted[rows] |= (alone & (errors > least)).any(1)
        return doubted

    def _alone(self, odd: np.ndarray, known: np.ndarray, views: np.ndarray, few: int = 2) -> np.ndarray:
        """The `odd` cells, but for those of a view's row that is mostly odd, and so odd as a whole."""
        together = np.float32(views[self.columns] == views[self.columns, None])
        return odd & (odd @ together <= np.maximum(known @ together / 2, few))

    def judge(self, table: np.ndarray, views: np.ndarray) -> Verdicts:
        """A bad cell makes others look odd, so a row's worst is set aside and the row is judged again."""
        samples, scores, aside, found = np.arange(len(table)), self.copula.encode(table), np.isnan(table), []
        for passed in range(self.settings.passes + 1):
            rows, at, values, centre, spread = self._odd_cells(
                table[samples], *self._predicted(scores[samples], aside[samples])
            )
            shares = self._posterior(at, self._likelihoods(at, values, centre, spread))
            rows, columns, clean = samples[rows], self.columns[at], shares[:, :_SOUND].sum(1)
            new = np.flatnonzero((clean < 0.5) & ~aside[rows, columns] & (passed < self.settings.passes))
            new = new[np.argsort(clean[new], kind="stable")]
            samples, worst = np.unique(rows[new], return_index=True)
            aside[samples, columns[new[worst]]] = True
            faults = shares[:, _SOUND:] / shares[:, _SOUND:].sum(1, keepdims=True)
            factor = np.r_[self.factors, 0, np.nan][faults.argmax(1)]
            # A factor is named only where undoing it gives a value that fits the row.
            undone = self.margins.scaled(values / np.where(factor == 0, np.nan, factor), at)
            factor[np.abs(undone - centre) > self.settings.odd * spread] = np.nan
            settled = ~np.isin(rows, samples)
            found.append([field[settled] for field in (rows, at, clean, factor, faults.max(1))])
            if not len(samples):
                break
        rows, at, *rest = map(np.concatenate, zip(*found, strict=True))
        odd = np.zeros((len(table), len(self.columns)), bool)
        odd[rows, at] = True
        alone = self._alone(odd, ~np.isnan(table[:, self.columns]), views)[rows, at]
        return Verdicts(*(field[alone] for field in (rows, self.columns[at], *rest)))

    def _predicted(self, scores: np.ndarray, aside: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each judged cell's score, and its mean and deviation given the row's cells that are not `aside`."""
        owners = self.copula.owners
        mean, deviation = self.copula.leave_one_out(np.where(aside[:, owners], np.nan, scores))
        at = np.searchsorted(owners, self.columns)
        return scores[:, at], mean[:, at], deviation[:, at]

    def _expected(
        self, at: np.ndarray, mean: np.ndarray, deviation: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of cells in increasing columns, on the scale of `margins`."""
        values = mean + np.array([[-1], [0], [1]]) * deviation
        starts = np.searchsorted(at, range(len(self.columns) + 1)).tolist()
        for column, start, stop in zip(self.columns.tolist(), starts, starts[1:], strict=False):
            values[:, start:stop] = self.copula.decode(column, values[:, start:stop])
        low, centre, high = self.margins.scaled(values, at)
        step = self.margins.step[at] / np.hypot(values[1], self.margins.unit[at])
        return centre, np.hypot(high - low, step) / 2

    def _deviation(self, at: np.ndarray, local: np.ndarray) -> np.ndarray:
        return self.gain[at] * np.hypot(local, self.settings.evenness * self.spread[at]) + 1e-15

    def _calibrate(self, table: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> None:
        values, at = table[:, self.columns].T, np.arange(len(self.columns))[:, None]
        flat = (each.T.ravel() for each in (mean, deviation))
        centre, local = np.reshape(self._expected(at.repeat(values.shape[1]), *flat), (2, *values.shape))
        errors = np.abs(self.margins.scaled(values, at) - centre)
        self.spread = quantiles(errors.T, [0.8])[0] / 1.28
        self.gain = np.maximum(quantiles((errors / self._deviation(at, local)).T, [0.9])[0] / 2, 0.5)

    def _odd_cells(
        self, table: np.ndarray, scores: np.ndarray, mean: np.ndarray, deviation: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Their rows, their positions among the judged columns, values, expectations and deviations."""
        values, odd = table[:, self.columns], self.settings.odd
        known = ~np.isnan(scores)
        squares = np.where(known, np.minimum(((scores - mean) / deviation) ** 2, _MOST_SQUARE), 0)
        # Ranks are cheap, and rule most cells out; but they do not show how far out an extreme lies.
        ends = np.array([self.copula.values[j][[0, -1]] for j in self.columns]).T
        at, rows = np.nonzero(
            ((np.maximum(squares, scores**2) > (0.75 * odd) ** 2) | (values < ends[0]) | (values > ends[1])).T
        )
        values = values[rows, at]
        centre, local = self._expected(at, mean[rows, at], deviation[rows, at])
        room = self._room(squares.sum(1)[rows] - squares[rows, at], known.sum(1)[rows] - 1)
        spread = self._deviation(at, local) * np.sqrt(room)
        cells = np.flatnonzero(np.abs(self.margins.scaled(values, at) - centre) > odd * spread)
        vouched = [
            j + 1j * np.float32(sound).astype(float) for j, sound in enumerate(self.sound) if len(sound)
        ]
        if vouched:
            cells = cells[~np.isin(at[cells] + 1j * np.float32(values[cells]), np.concatenate(vouched))]
        return rows[cells], at[cells], values[cells], centre[cells], spread[cells]

    def _room(self, squares: np.ndarray, count: np.ndarray | int) -> np.ndarray:
        """A row whose `count` other cells are unusual throughout gets as much more variance in each cell."""
        return np.maximum((self.settings.row_weight + squares) / (self.settings.row_weight + count), 1)

    def _likelihoods(
        self, at: np.ndarray, values: np.ndarray, centre: np.ndarray, spread: np.ndarray
    ) -> np.ndarray:
        """(cells, explanations) the probability of each value, as written, under each explanation."""
        margins, settings, misses = self.margins, self.settings, self.misses[at]
        undone = values / np.r_[1, self.factors][:, None]  # as written, then with each factor undone
        scaled, widths = margins.scaled(undone, at), margins.width(undone, at)
        away = scaled - margins.centre[at]
        side = np.where(away < 0, margins.below[at], margins.above[at])
        widths *= np.where(undone < 0, np.clip(margins.negatives[at] / 3, settings.first_negative, 1), 1)
        given_row = np.minimum(widths * student(scaled - centre, spread, settings.tails), 1)
        # Where nothing is negative, values heap at 0: it stands for all that the row expects below it.
        floor = np.flatnonzero((values == 0) & (margins.negatives[at] == 0))
        given_row[0, floor] += stdtr(settings.tails, -centre[floor] / spread[floor])
        anywhere = widths * student(away, side, settings.tails)
        burst = widths[0] * student(away[0], side[0], settings.burst_tails)
        slipped = (1 - misses) * given_row[1:] + misses * anywhere[1:]
        size = np.where(values == 0, 1, np.abs(values))
        steps = digits.steps(size)  # A stray value is written as its column is, whole, or unrounded.
        width = ((steps * margins.rounding[at]).sum(1) + steps[:, digits.WHOLE] + steps[:, 0]) / 3
        stray = student(np.log(size / margins.size[at]), settings.decades * np.log(10), 2) * width / size / 2
        faults = np.column_stack([*slipped, np.zeros_like(stray), stray])
        faults[values == 0] = np.arange(faults.shape[1]) == len(self.factors)
        # In a column of gains and losses, the row may tell a value's size and not its sign.
        anywhere[0] += (values < 0) * margins.mirrored[at] * faults[:, np.argmin(self.factors)] / misses
        return np.column_stack([given_row[0], anywhere[0], burst, faults])

    def _posterior(self, at: np.ndarray, likelihoods: np.ndarray) -> np.ndarray:
        misses, bursts = self.misses[at], self.bursts[at]
        priors = np.column_stack([1 - misses - bursts, misses, bursts, np.tile(self.rates, (len(at), 1))])
        joint = priors * likelihoods + np.finfo(float).tiny
        return joint / joint.sum(1, keepdims=True)


def student(offset: np.ndarray, scale: np.ndarray | float, freedom: float) -> np.ndarray:
    """The density of Student's t."""
    height = 1 / (np.sqrt(freedom) * beta(0.5, freedom / 2) * scale)
    return height * (1 + (offset / scale) ** 2 / freedom) ** (-(freedom + 1) / 2)
