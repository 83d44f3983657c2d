"""Estimate one view's batch effects by comparing samples of the same group across batches.

Counts and amounts get a factor, and other measurements a shift and a scale. Each is shrunk by its standard
error, so that a small batch, or one without an effect, is left nearly as it is.
"""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from viewmend.data.matrix import Matrix, missing_rows, to_dense
from viewmend.data.stored import stored
from viewmend.prepare import algebra
from viewmend.prepare.algebra import TINY, column_moments, column_quantiles, entrywise
from viewmend.prepare.batches.alignment import indicator, information, means_by
from viewmend.prepare.batches.effects import Effects, sums_by
from viewmend.prepare.columns import column_types
from viewmend.prepare.scaler import BAGS, MAX_COLUMNS_USED, smallest

BY_DEPTH = ("sequencing_counts", "proportions", *BAGS)  # kinds in which only a row's shares matter
_ROUNDS = 5
_FENCES = (0.02, 0.98)  # values beyond these quantiles are drawn in, so that slips move no estimate
_ZEROS = 0.02  # the share of zeros from which zero means "none" in a column that is never negative
_OTHER_UNIT = 1.5  # before groups are known, a smaller ratio of sizes may come from a batch's types
_SIGNIFICANT = 4.0  # standard errors, under which a batch keeps its scale
_CHANCE = 1e-9  # of so many zeros, under which a batch did not measure a column
_MUTED = 1e-3  # the gain of a sparse column that some batch lacks
_LARGEST_FACTOR = 50.0  # of one column, beside that of its view
_RIDGE = 0.01  # samples' worth; settles what no shared group decides


@stored("batch_profile", 1, "kind dense shifted factored filled rows_filled size spread unit n_groups tables")
@dataclass
class Profile:
    """What a view looks like without batch effects. A new batch is measured against it.

    Attributes:
        dense: Whether most cells are filled, so that a column that a batch lacks can become gaps.
        shifted, factored: The columns that get a shift and a scale, and those that get a factor.
        filled: (d,) the share of cells that are not zero, in the batches that have any.
        rows_filled: The same for whole rows.
        size, spread: (d,) a usual batch's mean magnitude and mean deviation.
        unit: The size of one count.
        tables: The groups' means and variances and the effects' priors, as the fit found them.
    """

    kind: str
    dense: bool
    shifted: np.ndarray
    factored: np.ndarray
    filled: np.ndarray
    rows_filled: float
    size: np.ndarray
    spread: np.ndarray
    unit: float = 1.0
    n_groups: int = 0
    tables: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def fit(cls, rows: Matrix, batch: np.ndarray, kind: str, declared: Mapping[int, str]) -> Self:
        """Sort the columns. Categories, dates, yes-or-no columns and ratings in a table stay as they are."""
        d, members = rows.shape[1], indicator(batch)
        uses, known = sums_by(members, _is_filled(rows)), _known(rows, batch)
        filled = uses.sum(0) / np.maximum((known * (uses > 0)).sum(0), 1)
        dense = kind == "mixed" or filled.mean() > 0.5
        free, factored = np.full(d, kind != "links"), np.ones(d, bool)
        if dense and kind not in (*BY_DEPTH, "binary"):
            values = to_dense(rows)
            if kind == "mixed":
                free = ~np.isin(column_types(values, declared), ["category", "date", "binary", "ordinal"])
            means = means_by(values, batch)
            skewed = (means_by(np.square(values - means[batch]), batch) > np.square(means))[batch].mean(
                0
            ) > 0.5
            factored = ~(np.fmin.reduce(values) < 0) & ((filled < 1 - _ZEROS) | skewed)
        columns = np.flatnonzero(free & factored)
        if (most := algebra.most_used(uses.sum(0)[columns], MAX_COLUMNS_USED)) is not None:
            columns = columns[most]
        used = (uses.sum(1) > 0)[batch] & ~missing_rows(rows)
        rows_filled = float(np.sum(algebra.row_counts(rows, algebra.is_filled) > 0) / max(used.sum(), 1))
        shifted = np.flatnonzero(free & ~factored)
        profile = cls(kind, bool(dense), shifted, columns, filled, rows_filled, *np.ones((2, d)))
        sizes = profile._sizes(rows, batch, len(uses))
        profile.size, profile.spread = (
            np.nan_to_num(column_quantiles(np.where(own > 0, own, np.nan), [0.5])[0], nan=1) for own in sizes
        )
        if kind == "sequencing_counts":  # the common unit is one count at the usual depth
            usual = batch == np.nanargmin(np.abs(sizes[0] - profile.size))
            profile.unit = smallest(rows[usual])
        return profile

    def _sizes(self, rows: Matrix, batch: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """(B, d) each batch's mean magnitude and mean deviation; in a view of counts, its median depth."""
        if self.dense and self.kind not in BY_DEPTH:
            values = _fenced(to_dense(rows), batch)
            deviations = np.abs(values - means_by(values, batch, count)[batch])
            return means_by(np.abs(values), batch, count), means_by(deviations, batch, count)
        depth = _medians(np.where(missing_rows(rows), np.nan, algebra.row_sizes(rows))[:, None], batch, count)
        return depth, depth

    def units(self, rows: Matrix, batch: np.ndarray, count: int) -> Effects:
        """What shows without groups: columns that a batch lacks, and units that are plainly different."""
        d, free = rows.shape[1], np.concatenate([self.shifted, self.factored])
        lacking, gain = np.zeros((count, d), bool), np.ones((count, d), np.float32)
        empty, known = sums_by(indicator(batch, count), _is_filled(rows)) == 0, _known(rows, batch, count)
        if self.dense:
            lacking[:, free] = (empty & _unlikely(self.filled, known))[:, free]
        if len(free):
            lacking[empty.all(1) & _unlikely(np.array(self.rows_filled), known.max(1))] = True
        # Another unit changes the size and the spread alike, where other types or a shift change one.
        own = np.stack(self._sizes(rows, batch, count))
        ratios = np.log(np.stack([self.size, self.spread])[:, None] / np.where(own > 0, own, np.nan))
        ratio = np.nan_to_num(np.median([*ratios, np.zeros_like(ratios[0])], axis=0))
        noise = _SIGNIFICANT / np.sqrt(np.maximum(np.bincount(batch, minlength=count), 1))[:, None]
        ratio = np.where(np.abs(ratio) > np.maximum(np.log(_OTHER_UNIT), noise), ratio, 0)
        if ratio.shape[1] == 1 and len(free):
            gain[:] = np.exp(ratio)
        else:
            gain[:, free] = np.exp(ratio[:, free])
        return Effects(
            gain / np.float32(self.unit), np.zeros((count, d)) if len(self.shifted) else None, lacking
        )

    def estimate(
        self, rows: Matrix, batch: np.ndarray, groups: np.ndarray, start: Effects, learn: bool
    ) -> Effects:
        """The effects, given each row's group. With `learn`, the groups' tables are fitted along."""
        effects = deepcopy(start)
        count = groups.max() + 1 if learn else self.n_groups
        self.n_groups = int(count)
        if start.lacking.any():
            rows = Effects(np.ones_like(start.gain), None, start.lacking).apply(rows, batch)
        if len(usable := np.flatnonzero(~missing_rows(rows) & (groups >= 0))) < len(batch):
            rows, batch, groups = rows[usable], batch[usable], groups[usable]
        if not len(batch):
            return effects
        design = _Design(batch, groups, len(start.gain), count, self.tables, learn)
        if effects.offset is not None:
            at = self.shifted
            found = design.shifts(_fenced(to_dense(rows)[:, at], batch), start.gain[:, at])
            effects.gain[:, at], effects.offset[:, at] = found
        if len(at := self.factored):
            values = algebra.as_float(rows if len(at) == rows.shape[1] else rows[:, at])
            if self.kind not in BY_DEPTH and self.dense:
                values = np.minimum(to_dense(values), _fenced(to_dense(values), batch))
            values = values if self.dense else algebra.compact(values)
            effects.gain[:, at] = design.factors(values, start.gain[:, at], self.kind, start.lacking[:, at])
        return effects


class _Design:
    """Samples in batches and groups, and the least-squares steps on them."""

    def __init__(
        self,
        batch: np.ndarray,
        groups: np.ndarray,
        n_batches: int,
        n_groups: int,
        tables: dict[str, np.ndarray],
        learn: bool,
    ) -> None:
        self.batch, self.groups, self.tables, self.learn = batch, groups, tables, learn
        self.n_batches, self.n_groups = n_batches, n_groups
        self.in_batch, self.in_group = indicator(batch, n_batches), indicator(groups, n_groups)
        self.sizes = np.bincount(batch, minlength=n_batches)[:, None]
        self.normal = information(groups, batch, n_batches) if learn else np.diag(self.sizes[:, 0])
        self.inverse = np.linalg.inv(self.normal + _RIDGE * np.eye(n_batches))

    def table(self, name: str, value: np.ndarray) -> np.ndarray:
        """The value, which is kept, while learning; afterwards the one that was kept."""
        if self.learn:
            self.tables[name] = np.asarray(value, np.float32 if name != "means" else np.float64)
        return self.tables[name]

    def shrunk(self, name: str, effects: np.ndarray, steps: np.ndarray, precision: np.ndarray) -> np.ndarray:
        """(B, d) the posterior mean of the effects after a step, under a normal prior that all share.

        `precision` is what one sample tells of an effect.
        """
        estimate = self.inverse @ self.normal @ (effects + steps)
        told = np.diag(self.normal)[:, None] * precision
        weights = np.minimum(told, np.median(told) + 1)
        excess = np.sum(weights * (np.square(estimate) - 1 / np.maximum(told, TINY))) / (weights.sum() + TINY)
        prior = self.table(name, np.maximum([excess], 0))
        # An effect that is plain counts, though the other columns have none.
        prior = np.maximum(prior, np.square(estimate) - _SIGNIFICANT**2 / np.maximum(told, TINY))
        return estimate * told * prior / (told * prior + 1)

    def shifts(self, values: np.ndarray, gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Gains and offsets under which each batch has the mean and variance that its groups predict."""
        batch, groups, known = self.batch, self.groups, ~np.isnan(values)
        counts, shift = self.in_batch @ known.astype(np.float32), np.zeros(gain.shape)
        own_mean = np.nan_to_num(means_by(values, batch, self.n_batches))
        centred = values - own_mean[batch]
        own_variance = means_by(np.square(centred), batch, self.n_batches)
        tails = np.nansum((np.square(centred) / np.maximum(own_variance, TINY)[batch]) ** 2, 0)
        error = np.sqrt(np.maximum(tails / np.maximum(known.sum(0), 1) - 1, 2) / np.maximum(4 * counts, 1))
        place, gain = own_mean * gain, gain.astype(np.float64)
        for number in range(_ROUNDS):
            corrected = centred * gain[batch] + (place + shift)[batch]
            means = self.table("means", means_by(corrected, groups, self.n_groups))
            expected = np.where(known, means[groups], np.nan)
            if number:
                squares = means_by(np.square(corrected - expected), groups, self.n_groups)
                within = self.table("variances", squares)[groups]
                about = expected - means_by(expected, batch, self.n_batches)[batch]
                wanted = means_by(np.square(about) + within, batch, self.n_batches)
                both = (wanted > 0) & (own_variance > 0)
                ratio = np.log(np.where(both, wanted, 1) / np.where(both, own_variance, 1)) / 2
                gain = np.exp(self._scales(np.where(both, ratio, np.nan), error))
                # The shift is counted from where the gain alone puts the batch.
                shift, place = shift + place - own_mean * gain, own_mean * gain
            residuals = expected - corrected
            noise = self.table("noise", column_moments(residuals)[1] + TINY).astype(np.float64)
            steps = self.inverse @ (self.in_batch @ np.nan_to_num(residuals)) / noise
            shift = noise * self.shrunk("shifts", shift / noise, steps, counts / np.maximum(self.sizes, 1))
        return gain, shift

    def _scales(self, ratio: np.ndarray, error: np.ndarray) -> np.ndarray:
        """Log gains: one for the batch, and a further one for a column, each only where it is plain."""
        if self.learn:  # most samples keep their unit
            ratio = ratio - np.nan_to_num(column_quantiles(ratio[self.batch], [0.5]))
        common = np.nan_to_num(column_quantiles(ratio.T, [0.5]).T)
        common = _plain(common, np.median(error, axis=1, keepdims=True))
        return common + _plain(np.nan_to_num(ratio - common), error)

    def factors(self, values: Matrix, gain: np.ndarray, kind: str, lacking: np.ndarray) -> np.ndarray:
        """Gains under which each batch has the means that its groups predict, on the scale of clustering."""
        batch, by_depth = self.batch, kind in BY_DEPTH
        counts = _known(values, batch, self.n_batches)
        in_groups = np.maximum(_known(values, self.groups, self.n_groups), 1)
        muted = np.where(self._lacked(values, in_groups, lacking), _MUTED, 1)
        # Depth is measured on the columns that every batch has.
        common = lacking[~lacking.all(1)].sum(0) == 0
        common = common * self.table("common", common)
        logs, none = np.zeros(gain.shape), np.zeros((1, 1), bool)
        for number in range(_ROUNDS + 1):
            factors = (gain * muted * np.exp(logs)).astype(np.float32)
            corrected = entrywise(Effects(factors, None, none).apply(values, batch), np.abs)
            if by_depth:
                depth = algebra.without_nan(corrected) @ (common if common.any() else 1 - common)
                usual = self.table("depth", np.median(depth[depth > 0] if depth.any() else [1])[None])
                if number == _ROUNDS:
                    own = _medians(np.where(depth > 0, depth, np.nan)[:, None], batch, self.n_batches)
                    return factors * np.nan_to_num(usual / own, nan=1)
                corrected = algebra.scale_rows(corrected, usual / np.maximum(depth, TINY))
            elif number == _ROUNDS:
                break
            scaled, slopes = self._scaled(corrected, kind)
            means = self.table("levels", sums_by(self.in_group, scaled) / in_groups)
            squares = sums_by(self.in_group, entrywise(scaled, np.square)) - in_groups * np.square(means)
            variance = self.table("level_noise", np.maximum(squares.sum(0) / in_groups.sum(0), 1e-12))
            steps = self.inverse @ (self._expected(values, means) - sums_by(self.in_batch, scaled))
            slope = sums_by(self.in_batch, slopes)
            usual_slope = self.table("slopes", slope.sum(0) / np.maximum(counts.sum(0), 1))
            # The mean of both slopes keeps a step short where the batch has next to nothing.
            slope = np.maximum((slope / np.maximum(counts, 1) + usual_slope) / 2, 1e-12)
            precision = np.square(slope) / variance * counts / np.maximum(self.sizes, 1)
            logs = self.shrunk("factors", logs, steps / slope, precision * (muted == 1))
            logs = logs.clip(-np.log(_LARGEST_FACTOR), np.log(_LARGEST_FACTOR))
        return factors

    def _scaled(self, values: Matrix, kind: str) -> tuple[Matrix, Matrix]:
        """The values on the scale of clustering, and their derivative by the log of a factor."""
        if kind == "sequencing_counts":
            return entrywise(values, np.log1p), entrywise(values, lambda x: x / (1 + x))
        roots = entrywise(values, np.sqrt)
        return roots, entrywise(roots, lambda x: x / 2)

    def _expected(self, values: Matrix, by_group: np.ndarray) -> np.ndarray:
        """(B, d) each batch's sums, if every cell that is there held its group's value."""
        if isinstance(values, np.ndarray):
            return self.in_batch @ np.where(np.isnan(values), 0, by_group[self.groups])
        return self.in_batch @ self.in_group.T @ by_group

    def _lacked(self, values: Matrix, in_groups: np.ndarray, known: np.ndarray) -> np.ndarray:
        """(d,) the columns that are empty in some batch, though its groups fill them in other batches."""
        filled = _is_filled(values)
        chance = self._expected(values, np.log1p(-sums_by(self.in_group, filled) / (in_groups + 1)))
        lacked = (
            (sums_by(self.in_batch, filled) == 0) & (chance < np.log(_CHANCE)) & ~known & (self.sizes > 0)
        )
        return self.table("muted", lacked.sum(0)) > 0


def _unlikely(filled: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Whether `count` zeros are no chance where that share, and most, are otherwise filled."""
    return (filled > 0.5) & (count * np.log1p(-np.minimum(filled, 0.99)) < np.log(_CHANCE))


def _plain(effect: np.ndarray, error: np.ndarray) -> np.ndarray:
    return np.where(np.abs(effect) > _SIGNIFICANT * error, effect, 0)


def _is_filled(rows: Matrix) -> Matrix:
    return entrywise(rows, lambda x: algebra.is_filled(x).astype(np.float32))


def _known(rows: Matrix, codes: np.ndarray, count: int = 0) -> np.ndarray:
    """How many cells of each column are there, for each code."""
    members = indicator(codes, count)
    if isinstance(rows, np.ndarray):
        return members @ (~np.isnan(rows)).astype(np.float32)
    present = members @ (~missing_rows(rows)).astype(np.float32)
    return np.broadcast_to(present[:, None], (len(present), rows.shape[1]))


def _medians(values: np.ndarray, batch: np.ndarray, count: int) -> np.ndarray:
    medians = np.full((count, values.shape[1]), np.nan)
    for b in np.unique(batch):
        medians[b] = column_quantiles(values[batch == b], [0.5])[0]
    return medians


def _fenced(values: np.ndarray, batch: np.ndarray) -> np.ndarray:
    """The values in float64, with each batch's tails drawn in."""
    values = values.astype(np.float64)
    for b in np.unique(batch):
        own = values[batch == b]
        # One value at each end, however small the batch.
        share = min(max(_FENCES[0], 1 / len(own)), 0.25)
        low, high = column_quantiles(own, [share, 1 - share])
        values[batch == b] = np.where(high > low, own.clip(2 * low - high, 2 * high - low), own)
    return values
