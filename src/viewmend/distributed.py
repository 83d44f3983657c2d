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
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from viewmend.data.assessment import ROW_ISSUES
from viewmend.data.blocks import dask_array, gather_blocks
from viewmend.data.codings import Codings, decode
from viewmend.data.convert import Backed
from viewmend.data.matrix import CHUNK_BYTES, LazyMatrix, Matrix, row_slices
from viewmend.data.streaming import check_finite, confidence_of, labels_of
from viewmend.data.views import Views
from viewmend.errors import InputError, require
from viewmend.estimators.base import MultiViewClusterer
from viewmend.estimators.issues import Part, issues_across, issues_table, part_of
from viewmend.estimators.loading import without_samples
from viewmend.estimators.parameters import check_threshold
from viewmend.mend.options import FIXES
from viewmend.mend.repair import Repair
from viewmend.prepare.torch_state import default_settings, on_cpu

_RESULTS = ("labels.parquet", "issues.parquet", "cell_issues.parquet")
_MENDED = ("mended", "mended_mask.parquet", "changes.parquet")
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
        cell_issues: the number of bad cells of each (view, kind).
        changes: the number of changes for each reason.
        misplaced: the number of samples with a row whose owner is named.
        notes: sentences on whole views, as `find_issues` gives them.
    """

    cluster_sizes: Counter[int] = field(default_factory=Counter)
    issues: Counter[tuple[str, str]] = field(default_factory=Counter)
    mended_rows: Counter[str] = field(default_factory=Counter)
    cell_issues: Counter[tuple[str, str]] = field(default_factory=Counter)
    changes: Counter[str] = field(default_factory=Counter)
    misplaced: int = 0
    notes: list[str] = field(default_factory=list)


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
    fix: Iterable[str] = FIXES,
    keep: Iterable[str | int] = (),
    batch: Any = None,
) -> Totals:
    """Have the workers judge all rows and write the results, a file a block, into new folders in `directory`.

    `labels.parquet` holds sample, cluster, confidence and a `clean_<view>` column a view. `issues.parquet`
    and `cell_issues.parquet` hold the tables of `find_issues` and `find_cell_issues`, worst first within each
    part. With `mend`, `mended/<view>.parquet` holds each view (a sparse one as sample, column, value),
    `mended_mask.parquet` the rows that changed, and `changes.parquet` the table of `find_changes`.
    """
    require("pyarrow", "parquet")
    directory, threshold = Path(directory).absolute(), check_threshold(threshold)
    for name in (*_RESULTS, *(_MENDED if mend else ())):
        if (directory / name).exists():
            raise InputError(f"{directory / name} already exists. Remove it, or write to another folder.")
    views, model = copy(views), without_samples(model)
    views.batch = model._arrange(views, batch).views.batch
    model = on_cpu(model._knowing(views))
    model.predict(views[:1])  # Views that do not match the model are refused here, before any work.
    views = as_dask(views)
    arranged, ids, _ = model._corrected(views)
    repair = model._plan(views, model._arrange(views).views, threshold, fix, keep) if mend else None
    # A block knows its own samples only, so it is told who held the rows that come back to them.
    sources = np.concatenate(
        [[], *(moved.sources for moved in repair.moved.values())] if repair else [[]]
    ).astype(int)
    holders = dict(zip(sources.tolist(), sources if ids is None else ids[sources], strict=True))
    job = _BlockWriter(model, directory, threshold, repair, holders, views.batch)
    blocks = gather_blocks(job, views, *([] if ids is None else [ids]))
    with default_settings():
        parts = [part for _, part in blocks]
        issues = issues_across(model._screened(arranged), arranged, parts, ids, threshold)
    _write(directory / "issues.parquet", "across", issues)
    totals = Totals(
        issues=_counts(issues),
        misplaced=issues.dropna(subset="belongs_to")["sample"].nunique(),
        notes=issues.attrs["notes"],
    )
    for block, _ in blocks:
        for name, counts in vars(block).items():
            setattr(totals, name, getattr(totals, name) + counts)
    return totals


@dataclass
class _BlockWriter:
    """Writes one block's results, but for the suspect rows: those are returned, to look for their owners."""

    model: MultiViewClusterer
    directory: Path
    threshold: float
    repair: Repair | None
    holders: dict[int, Any]
    batch: pd.Categorical | None

    def __call__(self, views: Views, first: int, ids: np.ndarray | None = None) -> tuple[Totals, Part]:
        def write(name: str, frame: pd.DataFrame) -> None:
            _write(self.directory / name, f"{first:012d}", frame)

        positions, names = np.arange(first, first + len(views)), self.model.view_names_
        ids = positions if ids is None else ids
        views.batch = None if self.batch is None else self.batch[first : first + len(views)]
        check_finite(views, views.matrices, positions)
        found, totals = self.model.assess(views), Totals()
        clusters, confidence = labels_of(found), confidence_of(found)
        if self.repair is not None:
            repair = self.repair.within(first, len(views))
            mended, mask, changes = repair.mend(views, self.model._arrange(views), listed=True)
            assert changes is not None
            if (moved := changes[changes["why"] == "mixup"]).size:
                rows = np.unique(moved["sample"])
                corrected = self.model.assess(mended[rows])
                clusters[rows], confidence[rows] = labels_of(corrected), confidence_of(corrected)
                changes.loc[moved.index, "new"] = moved["new"].map(self.holders)
            for (name, matrix), columns, codings in zip(
                mended.items(), mended.columns, mended.codings, strict=True
            ):
                write(f"mended/{quote(name, safe='')}.parquet", _view_frame(matrix, ids, columns, codings))
            write("mended_mask.parquet", _view_frame(mask, ids, names, {}))
            write("changes.parquet", _by_id(changes, ids, "old", "new"))
            totals.mended_rows.update(dict(zip(names, mask.sum(axis=0).tolist(), strict=True)))
            totals.changes.update(changes["why"].value_counts().to_dict())

        clean = {f"clean_{name}": column for name, column in zip(names, found.clean_proba.T, strict=True)}
        write(
            "labels.parquet",
            pd.DataFrame({"sample": ids, "cluster": clusters, "confidence": confidence} | clean),
        )
        cells = self.model.find_cell_issues(views, self.threshold)
        write("cell_issues.parquet", _by_id(cells, ids, "value", "expected"))
        suspects, doubts = part_of(found, first, self.threshold)
        missing = suspects["issue"] == ROW_ISSUES.index("missing")
        absent = {key: values[missing] for key, values in suspects.items()}
        issues = issues_table([absent | {"sample": absent["sample"] - first}], names, ids)
        write("issues.parquet", issues)
        totals.cluster_sizes, totals.issues, totals.cell_issues = (
            Counter(clusters.tolist()),
            _counts(issues),
            _counts(cells),
        )
        return totals, ({key: values[~missing] for key, values in suspects.items()}, doubts)


def _write(folder: Path, part: str, frame: pd.DataFrame) -> None:
    """A block that is run again, after a worker was lost, writes over its own file."""
    folder.mkdir(parents=True, exist_ok=True)
    texts = frame.select_dtypes(exclude=["number", "bool"]).columns
    frame = frame.astype(dict.fromkeys(texts, "string"))  # An empty part gets the same schema.
    frame.to_parquet(folder / f"part-{part}.parquet", index=False)


def _by_id(table: pd.DataFrame, ids: np.ndarray, *cells: str) -> pd.DataFrame:
    """A block's table with its samples' IDs, and its `cells` as text, since some blocks' may hold words."""
    return table.assign(sample=ids[table["sample"]]).astype(dict.fromkeys(cells, "string"))


def _counts(issues: pd.DataFrame) -> Counter[tuple[str, str]]:
    return Counter(issues[["view", "issue"]].value_counts().to_dict())


def _view_frame(matrix: Matrix, ids: np.ndarray, columns: list[str] | None, codings: Codings) -> pd.DataFrame:
    names = np.array(columns or [f"x{j + 1}" for j in range(matrix.shape[1])], dtype=object)
    if not isinstance(matrix, np.ndarray):
        entries = matrix.tocoo()
        return pd.DataFrame({"sample": ids[entries.row], "column": names[entries.col], "value": entries.data})
    frame = pd.DataFrame(matrix, columns=names)
    for j, coding in codings.items():
        frame.isetitem(j, pd.Series(decode(matrix[:, j], coding), dtype=object))
    frame.insert(0, "sample_id" if "sample" in frame else "sample", ids)
    return frame
