"""Which views share enough samples to say anything about each other."""

import warnings

import numpy as np
from scipy.sparse.csgraph import connected_components

LEAST_SHARED = 20  # samples; in a smaller view, half of them


def linked_views(present: np.ndarray) -> np.ndarray:
    """From the rows that are `present` (n, V), a number a view: the same where shared samples link two."""
    shared = present.T.astype(np.int64) @ present
    sizes = np.diag(shared)
    return connected_components(
        shared >= np.minimum(np.minimum.outer(sizes, sizes) / 2, LEAST_SHARED).clip(1)
    )[1]


def warn_if_unlinked(present: np.ndarray, names: list[str]) -> None:
    """Say so where the views fall into sets that hardly share a sample."""
    first = linked_views(present) == 0
    if not first.all():
        shared = np.sum(present[:, first].any(1) & present[:, ~first].any(1))
        sides = (", ".join(np.array(names)[side]) for side in (first, ~first))
        warnings.warn(
            f"Only {shared:,} of {len(present):,} samples have rows in both {' and '.join(sides)}. That is "
            "too few to tell which of their clusters belong together, or to rebuild one from the other. "
            "Check that the sample IDs match.",
            stacklevel=2,
        )
