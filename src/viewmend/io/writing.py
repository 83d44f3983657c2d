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

from viewmend.data.codings import decode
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
    with csv_file(path) as stream:
        safe.to_csv(stream, index=False, header=escaped(frame.columns) or False, lineterminator="\r\n")


class _Lines(io.TextIOWrapper):
    """Ends each record that the csv module writes with a line feed alone.

    That module quotes only the characters that end its lines, so it must be told that both of them do.
    """

    def write(self, record: str, /) -> int:
        return super().write(record.removesuffix("\r\n") + "\n")


def csv_file(path: str | PathLike[str]) -> _Lines:
    """A new file for the csv module to write records to."""
    return _Lines(Path(path).open("wb"), "utf-8", "backslashreplace", newline="")


def escaped(cells: Iterable[Any]) -> list[Any]:
    """The cells, with an apostrophe before any text that a spreadsheet would run."""
    return [
        "'" + cell
        if isinstance(cell, str) and cell[:1] in _FORMULA_STARTS and FORMULA.fullmatch(cell)
        else cell
        for cell in cells
    ]


def plain(cell: Any) -> Any:
    """A whole float as its digits alone, and any other cell as it is."""
    return (
        str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) and cell.is_integer() else cell
    )


def write_views(views: Views, directory: str | PathLike[str]) -> list[Path]:
    """Write a file a view, named after it: CSV if it is dense, else SciPy's .npz with the IDs and columns.

    Samples without IDs are numbered from 0, and a dense view's columns without names from x1.
    """
    Path(directory).mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    return [
        write_view(views, v, Path(directory, free_name(name, view_suffix(views, v), taken)))
        for v, name in enumerate(views.names)
    ]


def view_suffix(views: Views, v: int) -> str:
    """The ending of the file that `write_view` writes."""
    return ".npz" if sparse.issparse(views.matrices[v][:1]) else ".csv"


def write_view(views: Views, v: int, path: Path) -> Path:
    """Write one view as `write_views` does."""
    matrix, columns, codings = views.matrices[v], views.columns[v], views.codings[v]
    ids = np.arange(len(views)) if views.sample_ids is None else views.sample_ids
    if path.suffix == ".npz":
        _write_npz(matrix[:], ids, columns, path)
        return path
    record = csv.writer(SimpleNamespace(write=str)).writerow
    with csv_file(path) as stream:
        stream.write(record(escaped(["sample", *(columns or (f"x{j + 1}" for j in range(matrix.shape[1])))])))
        for rows in row_slices([matrix]):
            values = matrix[rows]
            words = {j: escaped(decode(values[:, j], coding)) for j, coding in codings.items()}
            pairs = zip(escaped(ids[rows].tolist()), number_lines(values), strict=True)
            for i, (sample, numbers) in enumerate(pairs):
                if words:
                    cells = (words[j][i] if j in words else text for j, text in enumerate(numbers.split(",")))
                    stream.write(record([sample, *cells]))
                else:
                    stream.write(record([sample, ""]).removesuffix("\r\n") + numbers)
    return path


def number_lines(values: np.ndarray) -> list[str]:
    """Each row's shortest exact digits, with NaN left empty. orjson prints them far faster than pandas."""
    native = np.dtype(f"{values.dtype.kind.replace('b', 'u')}{min(values.itemsize, 8)}")
    text = orjson.dumps(np.ascontiguousarray(values, native), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"null", b"").decode().split("],[")


def _write_npz(matrix: sparse.csr_array, ids: np.ndarray, columns: list[str] | None, path: Path) -> None:
    arrays: dict[str, Any] = {part: getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
    if columns is not None:
        arrays["columns"] = np.array(columns, dtype=str)
    np.savez_compressed(path, format=b"csr", sample_ids=ids.astype(str), **arrays)


def free_name(name: str, suffix: str, taken: set[str]) -> str:
    """A file name that stays inside its folder and is not `taken`, even ignoring case. It is then taken."""
    stem = re.sub(r"[^\w .+-]", "_", name).strip(". ")[:60] or "view"
    while (stem + suffix).casefold() in taken:
        stem += "_"
    taken.add((stem + suffix).casefold())
    return stem + suffix
