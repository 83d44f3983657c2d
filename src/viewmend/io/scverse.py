"""Put results where scanpy and muon look for them: in `.obs` and `.obsm`."""

import shutil
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from viewmend.errors import InputError, require
from viewmend.io.files import blaming
from viewmend.io.formats.single_cell import is_scverse

CLUSTER_KEY = "viewmend"
EMBEDDING_KEY = "X_viewmend"


def annotate(
    data: Any,
    sample_ids: np.ndarray | None,
    labels: np.ndarray,
    confidence: np.ndarray,
    clean_proba: np.ndarray,
    view_names: Sequence[str],
    embedding: np.ndarray,
) -> Any:
    """A copy of a MuData or AnnData with the results added, matched to its cells by name.

    `.obs` gains `viewmend` (categorical), `viewmend_confidence` and `viewmend_clean_<view>`, and `.obsm`
    gains `X_viewmend`. A cell without a result gets NaN. Without `sample_ids`, cells are matched by order.
    """
    rows = _result_rows(data.obs_names, sample_ids, len(labels))
    if data.isbacked:
        raise InputError("A backed object cannot be copied. Load it into memory, or annotate its file.")
    result = data.copy()
    _add_columns(result.obs, rows, labels, confidence, clean_proba, view_names)
    result.obsm[EMBEDDING_KEY] = _take(embedding, rows)
    return result


def annotate_file(
    source: str | PathLike[str],
    target: str | PathLike[str],
    sample_ids: np.ndarray | None,
    labels: np.ndarray,
    confidence: np.ndarray,
    clean_proba: np.ndarray,
    view_names: Sequence[str],
    embedding: np.ndarray,
) -> None:
    """Copy an h5ad or h5mu file and add the results to the copy as `annotate` does. No matrix is loaded."""
    elements = require("anndata.io", "singlecell")
    with blaming(Path(source)), h5py.File(source) as file:
        if not is_scverse(file):
            raise InputError(f"{source} is not an h5ad or h5mu file.")
        obs = elements.read_elem(file["obs"])
    rows = _result_rows(obs.index, sample_ids, len(labels))
    _add_columns(obs, rows, labels, confidence, clean_proba, view_names)
    shutil.copyfile(source, target)
    with h5py.File(target, "r+") as file:
        elements.write_elem(file, "obs", obs)
        if "obsm" not in file:
            elements.write_elem(file, "obsm", {})
        elements.write_elem(file["obsm"], EMBEDDING_KEY, _take(embedding, rows))


def _result_rows(cells: pd.Index, sample_ids: np.ndarray | None, count: int) -> np.ndarray:
    """For each cell, its row in the results, or -1."""
    if sample_ids is None or np.array_equal(cells, sample_ids):
        if len(cells) != count:
            raise InputError(f"There are {count:,} results without sample IDs for {len(cells):,} cells.")
        return np.arange(count)
    rows = pd.Index(sample_ids).get_indexer(cells)
    if (rows < 0).all():
        raise InputError(
            f"No cell (such as {cells[0]!r}) is among the sample IDs (such as {sample_ids[0]!r})."
        )
    return rows


def _take(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    taken = np.asarray(values, np.float32)[rows]
    taken[rows < 0] = np.nan
    return taken


def _add_columns(
    obs: pd.DataFrame,
    rows: np.ndarray,
    labels: np.ndarray,
    confidence: np.ndarray,
    clean_proba: np.ndarray,
    view_names: Sequence[str],
) -> None:
    """Add the results in place of any earlier ones."""
    for key in [key for key in obs if str(key).startswith(f"{CLUSTER_KEY}_clean_")]:
        del obs[key]
    clusters = pd.Index([str(k) for k in range(int(labels.max()) + 1)], dtype=object)
    obs[CLUSTER_KEY] = pd.Categorical.from_codes(np.where(rows < 0, -1, labels[rows]), clusters)
    obs[f"{CLUSTER_KEY}_confidence"] = _take(confidence, rows)
    for name, column in zip(view_names, _take(clean_proba, rows).T, strict=True):
        obs[f"{CLUSTER_KEY}_clean_{name.replace('/', '_')}"] = column
