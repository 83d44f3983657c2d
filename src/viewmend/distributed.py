"""Fit and predict on a Dask cluster, writing partitioned Parquet without gathering the rows.

    with connect("local"):
        views = as_dask(viewmend.read("rna.parquet", "protein.parquet"))
        model = ViewMend().fit(views)
        totals = write_parquet(model, views, "out")

Every worker must see the input files and the output folder at the same paths as the caller.
"""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from viewmend.data.blocks import dask_array, gather_blocks
from viewmend.data.convert import Backed
from viewmend.data.matrix import CHUNK_BYTES, LazyMatrix, Matrix, row_slices
from viewmend.data.streaming import check_finite, confidence_of, labels_of
from viewmend.data.views import Views
from viewmend.errors import InputError, require
from viewmend.estimators.base import MultiViewClusterer
from viewmend.estimators.issues import issues_table, suspects
from viewmend.estimators.loading import without_samples
from viewmend.estimators.parameters import check_threshold

_CONNECT_SECONDS = 10
_LOCAL = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},  # Its health check gets a free port.
    "silence_logs": logging.ERROR,
}


@dataclass
class Totals:
    """What `write_parquet` wrote.

    Attributes:
        cluster_sizes: the number of samples with each label, -1 included.
        issues: the number of issues of each (view, kind).
        mended_rows: the number of rows that mending changed in each view.
    """

    cluster_sizes: Counter[int] = field(default_factory=Counter)
    issues: Counter[tuple[str, str]] = field(default_factory=Counter)
    mended_rows: Counter[str] = field(default_factory=Counter)


@contextmanager
def connect(scheduler: str, **local_options: Any) -> Iterator[Any]:
    """Yield a client, as Dask's default, of the scheduler at an address or of a new cluster for "local".

    The local cluster listens on loopback only and has no dashboard. `local_options` go to it.
    """
    dask, distributed = require("dask", "dask"), require("distributed", "dask")
    with ExitStack() as stack:
        # The model and the sample IDs are meant to travel in the task graph.
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}))
        # A client makes itself the default before it connects, and stays so if that fails.
        stack.enter_context(dask.config.set(scheduler=dask.config.get("scheduler", None)))
        target = scheduler
        if scheduler == "local":
            target = stack.enter_context(distributed.LocalCluster(**_LOCAL | local_options))
        try:
            client = distributed.Client(target, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f'No Dask scheduler answers at {scheduler!r}. Give tcp://HOST:PORT, or "local".'
            ) from error
        yield stack.enter_context(client)


def as_dask(views: Views, block_bytes: int = CHUNK_BYTES) -> Views:
    """The same views as Dask arrays. Each worker reads its own blocks of a view that lies in a file."""
    dask, da = require("dask", "dask"), require("dask.array", "dask")
    if all(dask_array(matrix) is not None for matrix in views.matrices):
        return views
    sizes = tuple(rows.stop - rows.start for rows in row_slices(views.matrices, block_bytes, len(views)))
    positions = da.arange(len(views), chunks=(sizes,))

    def blocks(matrix: Matrix | LazyMatrix) -> Any:
        source = dask.delayed(matrix, traverse=False)
        shape = {"chunks": (sizes, matrix.shape[1:]), "new_axis": 1}
        return positions.map_blocks(_read_block, matrix=source, dtype=matrix.dtype, meta=matrix[0:0], **shape)

    return views.with_matrices(m if dask_array(m) is not None else Backed(blocks(m)) for m in views.matrices)


def _read_block(positions: np.ndarray, matrix: Matrix | LazyMatrix) -> Matrix:
    return matrix[int(positions[0]) : int(positions[-1]) + 1]


def write_parquet(
    model: MultiViewClusterer,
    views: Views,
    directory: str | os.PathLike[str],
    *,
    threshold: float = 0.5,
    mend: bool = False,
) -> Totals:
    """Have the workers judge all rows and write the results, a file a block, into new folders in `directory`.

    `labels.parquet` holds sample, cluster, confidence and a `clean_<view>` column a view. `issues.parquet`
    holds `find_issues`' table, worst first within each part. With `mend`, `mended/<view>.parquet` holds
    each view (a sparse one as sample, column, value) and `mended_mask.parquet` the rows that changed.
    """
    require("pyarrow", "parquet")
    directory, threshold = Path(directory).absolute(), check_threshold(threshold)
    for name in ("labels.parquet", "issues.parquet", *(["mended", "mended_mask.parquet"] if mend else [])):
        if (directory / name).exists():
            raise InputError(f"{directory / name} already exists. Remove it, or write to another folder.")
    model.predict(views[:1])  # Views that do not match the model are refused here, before any work.
    job = partial(_write_block, without_samples(model), directory, threshold, mend)
    totals = Totals()
    for part in gather_blocks(job, as_dask(views), *([] if views.sample_ids is None else [views.sample_ids])):
        totals.cluster_sizes += part.cluster_sizes
        totals.issues += part.issues
        totals.mended_rows += part.mended_rows
    return totals


def _write_block(
    model: MultiViewClusterer,
    directory: Path,
    threshold: float,
    mend: bool,
    views: Views,
    first: int,
    ids: np.ndarray | None = None,
) -> Totals:
    def write(name: str, frame: pd.DataFrame) -> None:
        # A block that is run again, after a worker was lost, writes over its own file.
        (directory / name).mkdir(parents=True, exist_ok=True)
        texts = frame.select_dtypes(exclude=["number", "bool"]).columns
        frame = frame.astype(dict.fromkeys(texts, "string"))  # An empty part gets the same schema.
        frame.to_parquet(directory / name / f"part-{first:012d}.parquet", index=False)

    positions, names = np.arange(first, first + len(views)), model.view_names_
    ids = positions if ids is None else ids
    check_finite(views, views.matrices, positions)
    found = model.assess(views)
    labels = {"sample": ids, "cluster": labels_of(found), "confidence": confidence_of(found)}
    clean = {f"clean_{name}": column for name, column in zip(names, found.clean_proba.T, strict=True)}
    issues = issues_table([suspects(found, 0, threshold)], names, ids)
    write("labels.parquet", pd.DataFrame(labels | clean))
    write("issues.parquet", issues)
    totals = Totals(
        Counter(labels["cluster"].tolist()), Counter(issues[["view", "issue"]].value_counts().to_dict())
    )
    if mend:
        mended, mask = model.mend(views, threshold, return_mask=True)
        for (name, matrix), columns in zip(mended.items(), mended.columns, strict=True):
            write(f"mended/{quote(name, safe='')}.parquet", _view_frame(matrix, ids, columns))
        write("mended_mask.parquet", _view_frame(mask, ids, names))
        totals.mended_rows.update(dict(zip(names, mask.sum(axis=0).tolist(), strict=True)))
    return totals


def _view_frame(matrix: Matrix, ids: np.ndarray, columns: list[str] | None) -> pd.DataFrame:
    names = np.array(columns or [f"x{j + 1}" for j in range(matrix.shape[1])], dtype=object)
    if not isinstance(matrix, np.ndarray):
        entries = matrix.tocoo()
        return pd.DataFrame({"sample": ids[entries.row], "column": names[entries.col], "value": entries.data})
    frame = pd.DataFrame(matrix, columns=names)
    frame.insert(0, "sample_id" if "sample" in frame else "sample", ids)
    return frame
