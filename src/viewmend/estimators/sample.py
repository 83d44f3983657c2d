"""The samples that a fit learns from."""

from typing import NamedTuple

import numpy as np

from viewmend.data.matrix import missing_rows
from viewmend.data.streaming import check_finite
from viewmend.data.views import Views
from viewmend.detect.cells.checker import CellChecker
from viewmend.detect.cells.screened import without_bad_cells
from viewmend.errors import InputError
from viewmend.mend.overlap import warn_if_unlinked
from viewmend.prepare.sampling import bounded_sample

_MANY, _FEWEST = 64, 1000  # with more views the sample shrinks in proportion, which bounds the memory


class Sample(NamedTuple):
    """Some samples' positions, their views in memory with bad cells blanked, and what found those cells."""

    rows: np.ndarray
    views: Views
    cells: CellChecker


def read_rows(views: Views, rows: np.ndarray) -> Views:
    """These samples in memory, checked for infinities."""
    sample = views[slice(None) if len(rows) == len(views) else rows]
    check_finite(views, sample.matrices, rows)
    return sample


def check_present(name: str, present: np.ndarray) -> None:
    """Refuse a view that none of the samples has."""
    if not present.any():
        raise InputError(
            f"View {name!r} is missing for all {len(present):,} samples to fit on. Leave it out."
        )


def draw_sample(views: Views, size: int, types: list[dict[int, str]], seed: int) -> Sample:
    """At most `size` samples, each of which has a view."""
    size = min(size, max(size * _MANY // len(views.names), _FEWEST))
    rows = np.arange(len(views)) if len(views) <= size else np.asarray(bounded_sample(views, size, seed))
    sample = read_rows(views, rows)
    cells = CellChecker.fit(sample.matrices, types, views.encoded, seed)
    sample = sample.with_matrices(without_bad_cells(sample.matrices, cells.find(sample.matrices)))
    present = ~np.column_stack([missing_rows(matrix) for matrix in sample.matrices])
    for name, there in zip(views.names, present.T, strict=True):
        check_present(name, there)
    warn_if_unlinked(present, views.names)
    seen = np.flatnonzero(present.any(axis=1))
    return Sample(rows[seen], sample if len(seen) == len(rows) else sample[seen], cells)
