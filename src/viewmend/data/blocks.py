"""Hand the row blocks of Dask arrays to a function that takes in-memory `Views`."""

from collections.abc import Callable
from operator import getitem
from typing import Any

import numpy as np

from viewmend.data.convert import Backed, is_a
from viewmend.data.matrix import Absent, Matrix, absent
from viewmend.data.views import Views
from viewmend.errors import require

# Takes some consecutive samples and the position of the first of them.
Job = Callable[[Views, int], Any]


def dask_array(matrix: object) -> Any:
    """The Dask array behind a lazy matrix, or None."""
    return matrix.array if isinstance(matrix, Backed) and is_a(matrix.array, "dask.array", "Array") else None


def is_dask(views: Views) -> bool:
    """Whether every view that is there is a Dask array."""
    return all(isinstance(matrix, Absent) or dask_array(matrix) is not None for matrix in views.matrices)


def run_blocks(job: Job, views: Views, *extras: Any) -> Any:
    """A 1-D Dask array with the job's result in the place of each block of rows.

    Each of `extras` has an entry a sample; the job gets its block's entries as further arguments.
    """
    dask, da = require("dask", "dask"), require("dask.array", "dask")
    arrays = {
        v: array for v, matrix in enumerate(views.matrices) if (array := dask_array(matrix)) is not None
    }
    ends = np.unique(np.concatenate([[0], *(np.cumsum(array.chunks[0]) for array in arrays.values())]))
    sizes = tuple(np.diff(ends).tolist())
    arguments = [da.arange(len(views), chunks=(sizes,)), "i"]
    for array in arrays.values():
        arguments += [array.rechunk((sizes, -1)), ("i", f"j{len(arguments)}")]
    for extra in extras:
        arguments += [da.from_array(extra, chunks=(sizes,), name=False), "i"]
    # As one delayed object, the job and its model travel to each worker once.
    task = dask.delayed(_BlockTask(job, views, list(arrays)), name=None, traverse=False)
    meta = np.empty(0, object)
    return da.blockwise(_call, "i", *arguments, task=task, concatenate=True, align_arrays=False, meta=meta)


def map_blocks(job: Job, views: Views, examples: dict[Any, Matrix]) -> dict[Any, Any]:
    """Lazy arrays from a job that returns a dict of arrays like `examples`, with a row a sample."""
    results, arrays = run_blocks(job, views), {}
    for key, example in examples.items():
        shape = {"chunks": (*results.chunks, example.shape[1:]), "new_axis": 1} if example.ndim == 2 else {}
        arrays[key] = results.map_blocks(getitem, key, dtype=example.dtype, meta=example[:0], **shape)
    return arrays


def gather_blocks(job: Job, views: Views, *extras: Any) -> list[Any]:
    """Compute the job's result for each block of rows, in order."""
    return list(require("dask", "dask").compute(*run_blocks(job, views, *extras).to_delayed()))


class _BlockTask:
    def __init__(self, job: Job, views: Views, present: list[int]) -> None:
        self.job, self.present = job, present
        self.names, self.widths, self.columns = views.names, views.widths, views.columns
        self.codings = views.codings

    def run(self, positions: np.ndarray, *blocks: Any) -> Any:
        given = dict(zip(self.present, blocks, strict=False))
        matrices = [given[v] if v in given else absent(len(positions), d) for v, d in enumerate(self.widths)]
        views = Views(matrices, self.names)
        views.columns, views.codings = self.columns, self.codings
        return self.job(views, int(positions[0]), *blocks[len(self.present) :])


def _call(*blocks: Any, task: _BlockTask) -> Any:
    return task.run(*blocks)
