"""The digits that a column is written with. A value ten times too large ends in a zero; most do not."""

import numpy as np

SIGNIFICANT = 6  # digits that float32 keeps; a value that needs more counts as unrounded
PLACES = np.arange(-6, 7)  # a column may be rounded to 10 ** place
WHOLE = 1 - PLACES[0]  # the position, among the ways of rounding, of that to whole numbers


def last_place(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The powers of ten of non-zero values' first and last digits; the last is -inf where unrounded."""
    first = np.floor(np.log10(np.abs(values)) + 1e-7)
    exact = np.abs(values) / 10 ** (first - SIGNIFICANT + 1)
    digits = np.rint(exact)
    zeros = sum(digits % 10**k == 0 for k in range(1, SIGNIFICANT))
    return first, np.where(np.abs(exact - digits) <= 1e-7 * exact, first - SIGNIFICANT + 1 + zeros, -np.inf)


def steps(values: np.ndarray) -> np.ndarray:
    """(n, 1 + places) the width of the interval that each way of rounding maps to each non-zero value.

    The first way is not to round. The width is 0 where a way cannot give the value.
    """
    first, last = last_place(values)
    finest = 10 ** (first - SIGNIFICANT + 1)
    rounded = np.where(last[:, None] >= PLACES, np.maximum(10.0**PLACES, finest[:, None]), 0)
    whole = (values == np.rint(values))[:, None] & (PLACES <= 0)
    return np.column_stack([finest, np.where(whole, np.maximum(10.0**PLACES, finest[:, None]), rounded)])


def fit_rounding(values: np.ndarray) -> np.ndarray:
    """(1 + places,) the share of a column's non-zero values that is rounded in each way."""
    values, counts = np.unique(values, return_counts=True)
    widths, shares = steps(values), np.ones(1 + len(PLACES))
    for _ in range(10):
        shares = shares * ((counts / (widths @ shares)) @ widths) + 0.1
    return shares / shares.sum()
