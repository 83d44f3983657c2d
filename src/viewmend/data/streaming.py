"""Run a model over any number of rows, a chunk at a time, here or through Dask."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from viewmend.data.assessment import Assessment, Model
from viewmend.data.blocks import is_dask, map_blocks
from viewmend.data.matrix import Matrix, absent, exceeds, in_memory, row_slices
from viewmend.data.views import Views
from viewmend.errors import InputError

_LARGEST = float(np.finfo(np.float32).max)


def labels_of(found: Assessment) -> np.ndarray:
    """Each sample's likeliest cluster, or -1 where it has no view."""
    return np.where(found.missing.all(axis=1), -1, found.proba.argmax(axis=1))


def confidence_of(found: Assessment) -> np.ndarray:
    """That cluster's probability: less for a novel sample, an unresolved conflict, or want of a sound row."""
    confidence = (
        found.proba.max(axis=1) * (1 - found.novelty) * np.minimum(1, 2 * found.clean_proba.max(axis=1))
    )
    confidence[found.unresolved.any(axis=1)] /= 2
    return confidence


def sound_rows(
    clean_proba: np.ndarray, missing: np.ndarray, unresolved: np.ndarray, threshold: float
) -> np.ndarray:
    """(n, V) bool: the rows that others may be rebuilt from."""
    return (clean_proba >= threshold) & ~missing & ~unresolved


_DERIVED: dict[str, Callable[[Assessment], np.ndarray]] = {"labels": labels_of, "confidence": confidence_of}


def chunks(views: Views, first: int = 0) -> Iterator[tuple[int, list[Matrix]]]:
    """Each chunk's first row, counted from `first`, and its matrices, in memory and checked."""
    for rows in row_slices(views.matrices):
        whole = rows == slice(0, len(views))
        matrices = [matrix if whole and in_memory(matrix) else matrix[rows] for matrix in views.matrices]
        check_finite(views, matrices, range(first + rows.start, first + rows.stop))
        yield first + rows.start, matrices


def check_finite(views: Views, matrices: list[Matrix], rows: Sequence[int] | np.ndarray) -> None:
    """Refuse infinity, and what would become it in float32, in these rows of the views."""
    for name, columns, matrix in zip(views.names, views.columns, matrices, strict=True):
        values = matrix if isinstance(matrix, np.ndarray) else matrix.data
        if values.dtype.kind == "f" and exceeds(values, _LARGEST):
            row, column = (int(axis[0]) for axis in sparse.csr_array(abs(matrix) > _LARGEST).nonzero())
            raise InputError(
                f"View {name!r} holds {matrix[row, column]} in row {rows[row]} (counting from 0), column "
                f"{columns[column] if columns else column!r}. Infinity and values beyond float32 cannot "
                "be used; mark a missing value with NaN."
            )


def assess_chunk(model: Model, matrices: list[Matrix]) -> Assessment:
    """The model's assessment of one chunk. Every path, in memory or on Dask, ends here."""
    if matrices[0].shape[0] > 1:
        return model.assess(matrices)
    # BLAS multiplies a lone row by another routine, which rounds differently than it would in a batch.
    twice = model.assess([matrix[np.zeros(2, np.intp)] for matrix in matrices])
    return Assessment(*(values[:1] for values in twice))


def assess_nothing(model: Model, widths: list[int]) -> Assessment:
    """The assessment of one sample with no view, which shows each field's width and dtype."""
    return model.assess([absent(1, width) for width in widths])


def collect(model: Model, views: Views, fields: Sequence[str]) -> dict[str, Any]:
    """Fields of `Assessment`, "labels" or "confidence" for all rows; lazy if the views are Dask arrays."""
    job = partial(_collect_here, model, fields)
    if is_dask(views):
        return map_blocks(job, views, _pick(assess_nothing(model, views.widths), fields))
    return job(views, 0)


def _collect_here(model: Model, fields: Sequence[str], views: Views, first: int) -> dict[str, np.ndarray]:
    from viewmend.data.threads import in_threads  # reading and checking rows needs no PyTorch

    def work(chunk: tuple[int, list[Matrix]]) -> tuple[int, dict[str, np.ndarray]]:
        return chunk[0] - first, _pick(assess_chunk(model, chunk[1]), fields)

    results: dict[str, np.ndarray] = {}
    for start, found in in_threads(work, chunks(views, first)):
        for field, values in found.items():
            if field not in results:
                results[field] = np.empty((len(views), *values.shape[1:]), values.dtype)
            results[field][start : start + len(values)] = values
    return results


def _pick(found: Assessment, fields: Sequence[str]) -> dict[str, np.ndarray]:
    return {field: _DERIVED[field](found) if field in _DERIVED else getattr(found, field) for field in fields}
