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
    rounded, last = np.abs(exact - digits) <= 1e-7 * exact, np.full(values.shape, -np.inf)
    whole = digits[rounded].astype(np.int32)
    last[rounded] = first[rounded] - SIGNIFICANT + 1 + sum(whole % 10**k == 0 for k in range(1, SIGNIFICANT))
    return first, last


def steps(values: np.ndarray) -> np.ndarray:
    """(..., 1 + places) the width of the interval that each way of rounding maps to each non-zero value.

    The first way is not to round. The width is 0 where a way cannot give the value.
    """
    first, last = last_place(values)
    last = np.where(values == np.rint(values), np.maximum(last, 0), last)
    ways = np.r_[-np.inf, PLACES]
    return np.maximum(10**ways, 10 ** (first - SIGNIFICANT + 1)[..., None]) * (last[..., None] >= ways)


def fit_rounding(table: np.ndarray) -> np.ndarray:
    """(d, 1 + places) the share of each column's values that is rounded in each way; NaN is no value."""
    values = np.sort(table.T)[:, : np.sum(~np.isnan(table), axis=0).max()]
    known = ~np.isnan(values)
    widths, shares = steps(np.where(known, values, 1)), np.ones((len(values), 1, 1 + len(PLACES)))
    for _ in range(10):
        shares = shares * ((known[:, None] / (shares @ widths.mT)) @ widths) + 0.1
    return shares[:, 0] / shares.sum(2)
