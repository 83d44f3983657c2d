"""Let each way in which a cell can go wrong compete with its being sound, given the rest of its row.

A sound value follows Student's t on its column's arcsinh scale: around the copula's prediction, around the
column's median, or in a heavy tail of the column's own. A row's worst cell is set aside before the others are
judged, which spares the columns derived from it. Where more than half of a view's row is odd, and more than
two cells, the row is left to the checks of rows.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import beta

from viewmend.data.stored import stored
from viewmend.detect.cells import digits
from viewmend.detect.cells.copula import Copula
from viewmend.detect.cells.margins import Margins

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
_SOUND = 3  # the first explanations: as predicted, a miss, and a burst


@stored("slip_settings", 1, "tails burst_tails odd evenness row_weight decades first_negative passes")
@dataclass(frozen=True)
class Settings:
    """The constants that verdicts depend on.

    Attributes:
        tails: The degrees of freedom of Student's t for sound values; 4 missed more slips and spared no more.
        burst_tails: The same for a column's own heavy tail; 1 hid more slips, and without that tail a
            river's real episodes were called faults.
        odd: A cell within this many deviations of its expected value is sound; 2 found no more.
        evenness: A cell's deviation is at least this share of its column's.
        row_weight: The cells' worth of belief that a row varies no more than others do.
        decades: How far, in powers of ten, a stray value typically lies from its column's size.
        first_negative: How much less likely a negative value is in a column that has no other.
        passes: The most bad cells of one row that are set aside, one by one, to judge the others.
    """

    tails: float = 8
    burst_tails: float = 2
    odd: float = 2.5
    evenness: float = 0.3
    row_weight: float = 4
    decades: float = 1.75
    first_negative: float = 0.01
    passes: int = 5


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
        low, high = np.nanquantile(table[:, columns], [TRIM, 1 - TRIM], axis=0, method="nearest")
        trusted[:, columns] = np.where(
            (table[:, columns] < low) | (table[:, columns] > high), np.nan, table[:, columns]
        )
        for _ in range(ROUNDS):
            parts = Copula.fit(trusted, categorical), columns, sound, Margins.fit(trusted[:, columns])
            slips = cls(*parts, ones, ones, misses, bursts, np.array(FACTORS), rates, Settings())
            predicted = slips._predicted(trusted)
            slips._calibrate(trusted, *predicted)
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

    def judge(self, table: np.ndarray) -> Verdicts:
        """A bad cell makes others look odd, so a row's worst is set aside and the row is judged again."""
        samples, trusted, found = np.arange(len(table)), table.copy(), []
        for passed in range(self.settings.passes + 1):
            rows, at, values, centre, spread = self._odd_cells(
                table[samples], *self._predicted(trusted[samples])
            )
            shares = self._posterior(at, self._likelihoods(at, values, centre, spread))
            rows, columns, clean = samples[rows], self.columns[at], shares[:, :_SOUND].sum(1)
            new = np.flatnonzero(
                (clean < 0.5) & ~np.isnan(trusted[rows, columns]) & (passed < self.settings.passes)
            )
            new = new[np.argsort(clean[new], kind="stable")]
            samples, worst = np.unique(rows[new], return_index=True)
            trusted[samples, columns[new[worst]]] = np.nan
            faults = shares[:, _SOUND:] / shares[:, _SOUND:].sum(1, keepdims=True)
            factor = np.r_[self.factors, 0, np.nan][faults.argmax(1)]
            # A factor is named only where undoing it gives a value that fits the row.
            undone = self.margins.scaled(values / np.where(factor == 0, np.nan, factor), at)
            factor[np.abs(undone - centre) > self.settings.odd * spread] = np.nan
            settled = ~np.isin(rows, samples)
            found.append([field[settled] for field in (rows, columns, clean, factor, faults.max(1))])
            if not len(samples):
                break
        return Verdicts(*map(np.concatenate, zip(*found, strict=True)))

    def _predicted(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and deviation of each judged cell's normal score, given the rest of its row."""
        at = np.searchsorted(self.copula.owners, self.columns)
        mean, deviation = self.copula.leave_one_out(self.copula.encode(table))
        return mean[:, at], deviation[:, at]

    def _expected(
        self, at: np.ndarray, mean: np.ndarray, deviation: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of cells in increasing columns, on the scale of `margins`."""
        bands = np.split(
            mean + np.array([[-1], [0], [1]]) * deviation, np.searchsorted(at, range(1, len(self.columns))), 1
        )
        values = np.hstack([self.copula.decode(*pair) for pair in zip(self.columns, bands, strict=True)])
        low, centre, high = self.margins.scaled(values, at)
        step = self.margins.step[at] / np.hypot(values[1], self.margins.unit[at])
        return centre, np.hypot(high - low, step) / 2

    def _deviation(self, at: np.ndarray, local: np.ndarray) -> np.ndarray:
        return self.gain[at] * np.hypot(local, self.settings.evenness * self.spread[at]) + 1e-15

    def _calibrate(self, table: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> None:
        at, rows = np.nonzero(~np.isnan(table[:, self.columns].T))
        centre, local = self._expected(at, mean[rows, at], deviation[rows, at])
        errors = np.abs(self.margins.scaled(table[rows, self.columns[at]], at) - centre)
        starts = np.searchsorted(at, range(1, len(self.columns)))
        self.spread = np.array([np.quantile(part, 0.8) for part in np.split(errors, starts)]) / 1.28
        ratios = np.split(errors / self._deviation(at, local), starts)
        self.gain = np.maximum([np.quantile(part, 0.9) / 2 for part in ratios], 0.5)

    def _odd_cells(
        self, table: np.ndarray, mean: np.ndarray, deviation: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Their rows, their positions among the judged columns, values, expectations and deviations."""
        values, odd, weight = table[:, self.columns], self.settings.odd, self.settings.row_weight
        scores = np.column_stack([self.copula.score(j, table[:, j]) for j in self.columns])
        known = ~np.isnan(scores)
        squares = np.where(known, np.minimum(((scores - mean) / deviation) ** 2, 9), 0)
        # Ranks are cheap, and rule most cells out; but they do not show how far out an extreme lies.
        ends = np.array([self.copula.values[j][[0, -1]] for j in self.columns]).T
        at, rows = np.nonzero(
            ((np.maximum(squares, scores**2) > (0.75 * odd) ** 2) | (values < ends[0]) | (values > ends[1])).T
        )
        values = values[rows, at]
        centre, local = self._expected(at, mean[rows, at], deviation[rows, at])
        # A row that is unusual throughout gets as much more room in each cell.
        room = (weight + squares.sum(1)[rows] - squares[rows, at]) / (weight + known.sum(1)[rows] - 1)
        spread = self._deviation(at, local) * np.sqrt(np.maximum(room, 1))
        cells = np.flatnonzero(np.abs(self.margins.scaled(values, at) - centre) > odd * spread)
        parts = np.split(values[cells], np.searchsorted(at[cells], range(1, len(self.columns))))
        vouched = [
            np.isin(np.float32(part), np.float32(sound))
            for part, sound in zip(parts, self.sound, strict=True)
        ]
        cells = cells[~np.concatenate(vouched)]
        return rows[cells], at[cells], values[cells], centre[cells], spread[cells]

    def _likelihoods(
        self, at: np.ndarray, values: np.ndarray, centre: np.ndarray, spread: np.ndarray
    ) -> np.ndarray:
        """(cells, explanations) the probability of each value, as written, under each explanation."""
        margins, settings, misses = self.margins, self.settings, self.misses[at]

        def if_sound(value: np.ndarray) -> tuple[np.ndarray, ...]:
            scaled, width = margins.scaled(value, at), margins.width(value, at)
            away = scaled - margins.centre[at]
            side = np.where(away < 0, margins.below[at], margins.above[at])
            width *= np.where(value < 0, np.clip(margins.negatives[at] / 3, settings.first_negative, 1), 1)
            given_row = np.minimum(width * student(scaled - centre, spread, settings.tails), 1)
            return (
                given_row,
                width * student(away, side, settings.tails),
                width * student(away, side, settings.burst_tails),
            )

        slipped = [(1 - misses) * a + misses * b for a, b, _ in (if_sound(values / f) for f in self.factors)]
        size = np.where(values == 0, 1, np.abs(values))
        steps = digits.steps(size)  # A stray value is written as its column is, whole, or unrounded.
        width = ((steps * margins.rounding[at]).sum(1) + steps[:, digits.WHOLE] + steps[:, 0]) / 3
        stray = student(np.log(size / margins.size[at]), settings.decades * np.log(10), 2) * width / size / 2
        faults = np.column_stack([*slipped, np.zeros_like(stray), stray])
        faults[values == 0] = np.arange(faults.shape[1]) == len(self.factors)
        given_row, anywhere, burst = if_sound(values)
        # In a column of gains and losses, the row may tell a value's size and not its sign.
        anywhere += (values < 0) * margins.mirrored[at] * faults[:, np.argmin(self.factors)] / misses
        return np.column_stack([given_row, anywhere, burst, faults])

    def _posterior(self, at: np.ndarray, likelihoods: np.ndarray) -> np.ndarray:
        misses, bursts = self.misses[at], self.bursts[at]
        priors = np.column_stack([1 - misses - bursts, misses, bursts, np.tile(self.rates, (len(at), 1))])
        joint = priors * likelihoods + np.finfo(float).tiny
        return joint / joint.sum(1, keepdims=True)


def student(offset: np.ndarray, scale: np.ndarray | float, freedom: float) -> np.ndarray:
    """The density of Student's t."""
    height = 1 / (np.sqrt(freedom) * beta(0.5, freedom / 2) * scale)
    return height * (1 + (offset / scale) ** 2 / freedom) ** (-(freedom + 1) / 2)
