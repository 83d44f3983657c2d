"""Each column's type, recognised from its values."""

from collections.abc import Mapping

import numpy as np

from viewmend.data.matrix import Matrix, to_dense

TYPES = ("measurement", "amount", "count", "binary", "ordinal", "category", "date")
MOST_STEPS = 12  # whole numbers over a span no wider than a rating scale's or a year's months are codes
_CELLS = 2**22  # made dense at once


def column_types(matrix: Matrix, declared: Mapping[int, str]) -> np.ndarray:
    """(d,) each column's type: the `declared` one, or else the first of these that fits.

    Binary is two values. Ordinal is whole numbers in a short span, without holes. A count is whole and an
    amount is not; both are never negative and vary about as much as their size. The rest are measurements.
    """
    step = max(1, _CELLS // max(matrix.shape[0], 1))
    blocks = [_recognised(to_dense(matrix[:, j : j + step])) for j in range(0, matrix.shape[1], step)]
    types = np.array(TYPES, dtype=object)[np.concatenate(blocks)]
    types[list(declared)] = list(declared.values())
    return types


def _recognised(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values.astype(np.float64), axis=0)  # NaN sorts last
    known = np.sum(~np.isnan(ordered), axis=0)
    low, high = ordered[0], np.fmax.reduce(ordered)
    distinct = np.sum(np.diff(ordered, axis=0) > 0, axis=0) + (known > 0)
    whole = ~np.any(np.abs(ordered - np.rint(ordered)) > 0, axis=0)
    from_zero = (low >= 0) & (high > 2 * low)
    rules = {
        "binary": distinct == 2,
        "ordinal": whole & (distinct > 2) & (distinct <= MOST_STEPS) & (high - low == distinct - 1),
        "count": whole & from_zero,
        "amount": from_zero,
    }
    return np.select(list(rules.values()), [TYPES.index(name) for name in rules], TYPES.index("measurement"))
