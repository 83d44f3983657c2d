"""Write tables and views as files that spreadsheets show safely and `read` reads back."""

import csv
import io
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import orjson
import pandas as pd
from scipy import sparse

from viewmend.data.matrix import row_slices
from viewmend.data.views import Views
from viewmend.io.vocabulary import FORMULA

_FORMULA_STARTS = frozenset("=+-@'\t\r\n ")


def write_table(frame: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a CSV file without the index. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = frame.copy(deep=False)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufcmM":
            safe.isetitem(j, np.array(escaped(frame.iloc[:, j].to_numpy(object)), dtype=object))
    with _csv_file(path) as stream:
        safe.to_csv(stream, index=False, header=escaped(frame.columns) or False, lineterminator="\r\n")


class _Lines(io.TextIOWrapper):
    """Ends each record that the csv module writes with a line feed alone.

    That module quotes only the characters that end its lines, so it must be told that both of them do.
    """

    def write(self, record: str, /) -> int:
        return super().write(record.removesuffix("\r\n") + "\n")


def _csv_file(path: str | PathLike[str]) -> _Lines:
    return _Lines(Path(path).open("wb"), "utf-8", "backslashreplace", newline="")


def escaped(cells: Iterable[Any]) -> list[Any]:
    """The cells, with an apostrophe before any text that a spreadsheet would run."""
    return [
        "'" + cell
        if isinstance(cell, str) and cell[:1] in _FORMULA_STARTS and FORMULA.fullmatch(cell)
        else cell
        for cell in cells
    ]


def write_views(views: Views, directory: str | PathLike[str]) -> list[Path]:
    """Write a file a view, named after it: CSV if it is dense, else SciPy's .npz with the IDs and columns.

    Samples without IDs are numbered from 0, and a dense view's columns without names from x1.
    """
    directory = Path(directory)
    directory.mkdir(parents=True, exist_ok=True)
    ids = np.arange(len(views)) if views.sample_ids is None else views.sample_ids
    paths = []
    for name, matrix, columns in zip(_file_stems(views.names), views.matrices, views.columns, strict=True):
        if sparse.issparse(matrix[:1]):
            paths.append(directory / f"{name}.npz")
            _write_npz(matrix[:], ids, columns, paths[-1])
        else:
            paths.append(directory / f"{name}.csv")
            _write_dense(matrix, ids, columns or [f"x{j + 1}" for j in range(matrix.shape[1])], paths[-1])
    return paths


def _write_dense(matrix: Any, ids: np.ndarray, columns: list[str], path: Path) -> None:
    record = csv.writer(SimpleNamespace(write=str)).writerow
    with _csv_file(path) as stream:
        stream.write(record(escaped(["sample", *columns])))
        for rows in row_slices([matrix]):
            for sample, numbers in zip(escaped(ids[rows].tolist()), _number_lines(matrix[rows]), strict=True):
                stream.write(record([sample, ""]).removesuffix("\r\n") + numbers)


def _number_lines(values: np.ndarray) -> list[str]:
    """Each row's shortest exact digits, with NaN left empty. orjson prints them far faster than pandas."""
    native = np.dtype(f"{values.dtype.kind.replace('b', 'u')}{min(values.itemsize, 8)}")
    text = orjson.dumps(np.ascontiguousarray(values, native), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"null", b"").decode().split("],[")


def _write_npz(matrix: sparse.csr_array, ids: np.ndarray, columns: list[str] | None, path: Path) -> None:
    arrays: dict[str, Any] = {part: getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
    if columns is not None:
        arrays["columns"] = np.array(columns, dtype=str)
    np.savez_compressed(path, format=b"csr", sample_ids=ids.astype(str), **arrays)


def _file_stems(names: list[str]) -> list[str]:
    """Names that stay inside the folder and differ even where the file system ignores case."""
    stems: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^\w .+-]", "_", name).strip(". ")[:60] or "view"
        while stem.casefold() in stems:
            stem += "_"
        stems[stem.casefold()] = stem
    return list(stems.values())
