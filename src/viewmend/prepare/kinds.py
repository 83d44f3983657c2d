"""Recognise what a view holds. Each special kind needs positive evidence."""

from collections.abc import Mapping

import numpy as np

from viewmend.data.matrix import Matrix, rows_within
from viewmend.prepare import algebra
from viewmend.prepare.algebra import entries, is_filled, row_sums, without_nan
from viewmend.prepare.columns import MOST_STEPS, column_types

KINDS = (
    "continuous", "mixed", "binary", "states", "proportions",
    "sparse_counts", "sequencing_counts", "peaks", "links",
)  # fmt: skip
SPARSE_SHARE = 0.1  # a view that fills fewer of its cells is sparse
_WIDE = 32  # with fewer columns, a view is a table of separate variables unless its values say otherwise
_PANEL = 8  # fewer counts than this give no estimate of a sample's depth
_UNITS_APART = 10  # columns whose ranges differ by more than this factor are in different units
_USUAL = 0.95  # a rule must hold for this share of the values, so that a few odd ones decide nothing
_ROWS, _FEWEST_ROWS, _BYTES = 2000, 40, 2**26  # that are looked at


def recognise(rows: Matrix, declared: Mapping[int, str]) -> str:
    """The kind of a view, from its trusted rows and the types `declared` for some of its columns."""
    if declared:
        return "mixed"
    count = int(np.clip(rows_within([rows], _BYTES), _FEWEST_ROWS, _ROWS))
    given = algebra.as_float(rows[algebra.spaced(rows.shape[0], count)])
    rows, width = without_nan(given), rows.shape[1]
    filled, uses = algebra.row_counts(rows, is_filled), algebra.column_counts(rows)
    if not filled.any():
        return "continuous"
    values = entries(rows).ravel()
    values = values[values != 0][:: max(1, int(filled.sum()) // 200_000)].astype(np.float64)
    steps, positive = _in_steps(values), not has_negatives(rows)
    few = width >= _WIDE and np.median(filled) < SPARSE_SHARE * width
    if positive and np.mean(values == np.median(values)) > _USUAL:
        if few and _are_links(filled, uses):
            return "links"
        # Every document has a word. Where many rows are empty, being empty is a finding.
        return "sparse_counts" if few and np.mean(filled > 0) > _USUAL else "binary"
    if positive and steps is not None and width >= _PANEL and _are_sequenced(given, uses):
        return "sequencing_counts"
    if positive and few:
        return "sparse_counts"
    if positive and _are_parts(given):
        return "proportions"
    if steps is not None and width >= _WIDE:
        if positive and np.median(filled) < width / 2 and np.median(steps) <= 2 < steps.max():
            return "peaks"
        if np.ptp(steps) < MOST_STEPS:
            return "states"
    return (
        "mixed" if uses.sum() > SPARSE_SHARE * len(filled) * width and _units_differ(given) else "continuous"
    )


def has_negatives(rows: Matrix) -> bool:
    """Whether more than a few rows hold a negative value."""
    return bool(np.mean(algebra.row_counts(rows, lambda x: x < 0) == 0) < _USUAL)


def _in_steps(values: np.ndarray) -> np.ndarray | None:
    """The values as multiples of one step, if they are small whole ones, as counts in any unit are."""
    smallest = np.abs(values).min()
    for step in (smallest, 1.0):
        steps = values / step
        whole = np.mean(np.abs(steps - np.rint(steps)) < 1e-3) > _USUAL
        if step <= smallest and whole and np.median(np.abs(steps)) < 1e5:
            return steps
    return None


def _are_links(filled: np.ndarray, uses: np.ndarray) -> bool:
    """There is about a column a sample, rows have a few entries, and no column is common."""
    rare = np.median(uses[uses > 0]) <= 4 and uses.max() <= max(0.15 * len(filled), 10)
    return bool(rare and np.median(filled) <= 8 and len(uses) > max(100, len(filled) / 2))


def _are_sequenced(rows: Matrix, uses: np.ndarray) -> bool:
    """Whether the depth varies, the columns' levels span magnitudes, and their values vary many times over.

    The last holds for nearly every column of an assay, and not for a table with an age, a year or a code.
    """
    sums = row_sums(without_nan(rows))
    mean, deviation = (moment[uses > 0] for moment in algebra.column_moments(rows))
    level, common = mean * rows.shape[0] / uses[uses > 0], uses[uses > 0] > rows.shape[0] / 2
    if not common.any() or sums.std() < 0.15 * sums.mean():
        return False
    variation = deviation[common] / mean[common]
    if rows.shape[1] < _WIDE and (
        variation.min() < 0.4 or set(column_types(rows, {})) & {"binary", "ordinal"}
    ):
        return False
    if common.mean() < 0.5:
        return bool(rows.shape[1] >= _WIDE and level[common].max() > 10 * np.median(level))
    return bool(np.median(variation) > 0.8 and level.max() > 10 * level.min())


def _are_parts(rows: Matrix) -> bool:
    """Whether the columns make up for each other: the sums vary far less than those of shuffled columns."""
    rows = rows[algebra.spaced(rows.shape[0], 200)]
    rows = rows[row_sums(rows) > 0]  # nor is one with a missing cell
    if rows.shape[0] < 10:
        return False
    sums = np.stack([row_sums(rows), row_sums(algebra.shuffled(rows, np.random.default_rng(0)))])
    own, chance = np.median(np.abs(sums - np.median(sums, axis=1, keepdims=True)), axis=1)
    return bool(own < 0.05 * chance)


def _units_differ(rows: Matrix) -> bool:
    """Whether a column would rule by its unit or its tail, or the columns are of different types."""
    mean, deviation = algebra.column_moments(rows)
    varies = deviation > 1e-12 * np.abs(mean)
    if not varies.any():
        return False
    if rows.shape[1] < _WIDE:
        shares = np.square(deviation / deviation.max())
        if shares.sum() < 2 or set(column_types(rows, {})[varies]) != {"measurement"}:
            return True
    reach = algebra.column_ranges(rows)[varies]
    return bool(reach.max() > _UNITS_APART * np.quantile(reach, 0.25))
