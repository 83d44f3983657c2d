"""Parquet, as one file or a folder of parts or partitions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.matrix import CHUNK_BYTES
from viewmend.errors import InputError, require
from viewmend.io.contents import Contents, natural_key
from viewmend.io.files import Stamp, stem
from viewmend.io.lazy import FileMatrix, stays_on_disk
from viewmend.io.options import Options
from viewmend.io.origin import Source
from viewmend.io.tables.parsed import PROBED, ParsedTable, from_frame
from viewmend.io.tables.roles import reserved_columns


def read_parquet(path: Path, options: Options, contents: Contents) -> list[ParsedTable]:
    """The table as pandas reads it back. Of a large one, the plain numbers stay on disk."""
    file = Source(Stamp.of(path), "parquet", partial(_frame, path.absolute()))
    dataset = _dataset(path.absolute())
    schema, count = dataset.schema, dataset.count_rows()
    if not count:
        raise InputError(f"{path} has no rows of data.")
    widths = {field.name: _count_numbers(dataset, field) for field in schema}
    width = sum(max(1, width) for width in widths.values())
    if not stays_on_disk(path, 8 * count * width, options.lazy, count, width):
        return [from_frame(stem(path), str(path), file.cells(), file)]
    return [_lazy_table(path, file, dataset, widths, options)]


def _lazy_table(
    path: Path, file: Source, dataset: Any, widths: dict[str, int], options: Options
) -> ParsedTable:
    schema = dataset.schema
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = [name for name in schema.names if name not in index]
    held = {names[j] for j in reserved_columns(names, len(names), options)} | set(options.column_types)
    in_files = set(_open(dataset.files[0]).schema_arrow.names)  # A partition's value is in its folder's name.
    left = {n for n in names if n in in_files and (widths[n] > 1 or (widths[n] and n not in held))}
    frame = _frame(path, [name for name in schema.names if name not in left])
    vectors = any(widths[name] > 1 for name in left)
    table = from_frame(stem(path), str(path), frame, None if vectors else file)
    places: list[tuple[str, int] | None] = [None] * table.has_index
    header, loaded = table.names[: table.has_index], [0] * table.has_index
    for name in names:
        count_here = widths[name] if name in left else 1
        loaded += [] if name in left else [len(places)]
        places += [(name, k) if widths[name] and name in in_files else None for k in range(count_here)]
        header += [f"{name}_{k}" for k in range(count_here)] if count_here > 1 else [name]
    table.frame.columns = loaded
    table.header = table.names = header
    table.stream = partial(_stream, file.stamp, places)
    table.streamed = {j for j, place in enumerate(places) if place and place[0] not in options.column_types}
    return table


def _dataset(path: Path) -> Any:
    """The parts of a folder come in the order of their numbers."""
    datasets = require("pyarrow.dataset", "parquet")
    files = sorted(datasets.dataset(path, format="parquet").files, key=natural_key)
    base = str(path if path.is_dir() else path.parent)
    return datasets.dataset(files, format="parquet", partitioning="hive", partition_base_dir=base)


def _frame(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    dataset = _dataset(path.absolute())
    frame = dataset.to_table(columns, use_threads=False).to_pandas(use_threads=False)
    return frame if len(frame.columns) or len(frame) else pd.DataFrame(index=range(dataset.count_rows()))


def _count_numbers(dataset: Any, field: Any) -> int:
    """How many numbers a column holds in a row: 1, the length of its vectors, or 0 for anything else."""
    types = require("pyarrow.types", "parquet")
    kind = getattr(field.type, "value_type", field.type)
    tests = (types.is_floating, types.is_integer, types.is_boolean)
    if types.is_dictionary(field.type) or not any(test(kind) for test in tests):
        return 0
    if kind == field.type:
        return 1
    batches = (
        batch for file in dataset.files for batch in _open(file).iter_batches(PROBED, None, [field.name])
    )
    lengths = set(next(batches)[0].value_lengths().drop_null().to_pylist())
    return lengths.pop() if len(lengths) == 1 and lengths != {1} else 0


def _stream(stamp: Stamp, places: list[Any], features: list[int]) -> FileMatrix:
    """A lazy matrix of some of `places`, each of which is a column's name and a position in its vectors."""
    dataset, wanted = _dataset(stamp.path), [places[j] for j in features]
    columns = list(dict.fromkeys(name for name, _ in wanted))
    spans = Counter(place[0] for place in places if place is not None)
    starts = dict(zip(columns, np.cumsum([0, *(spans[name] for name in columns)]), strict=False))
    kinds = {
        str(getattr(kind, "value_type", kind)) for kind in (dataset.schema.field(n).type for n in columns)
    }
    dtype = np.dtype("f4" if kinds == {"float"} else "f8")
    groups = [(part.path, group) for part in dataset.get_fragments() for group in part.row_groups]
    rows = ParquetRows(
        [(file, group.id) for file, group in groups],
        np.cumsum([0, *(group.num_rows for _, group in groups)]),
        {name: spans[name] for name in columns},
        np.array([starts[name] + k for name, k in wanted]),
        dtype,
    )
    count = int(rows.starts[-1])
    return FileMatrix(stamp, rows, (count, len(wanted)), dtype, count * len(wanted) * dtype.itemsize)


def _open(path: str) -> Any:
    return require("pyarrow.parquet", "parquet").ParquetFile(path, buffer_size=2**16, pre_buffer=False)


@dataclass(eq=False)
class ParquetRows:
    """Reads runs of rows. A row group can only be decoded from its top, so the place reached is kept."""

    groups: list[tuple[str, int]]
    starts: np.ndarray
    columns: dict[str, int]
    """How many numbers each holds in a row."""
    picked: np.ndarray
    dtype: np.dtype

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in dict(self.__dict__).items() if key != "_place"}

    def __call__(self, start: int, stop: int) -> np.ndarray:
        values = np.empty((stop - start, len(self.picked)), self.dtype)
        if start == stop:
            return values
        group = int(np.searchsorted(self.starts, start, side="right")) - 1
        # Taken out while in use, so that another thread starts a pass of its own.
        top, batch, batches = self.__dict__.pop("_place", (-1, None, None))
        if not self.starts[group] <= top <= start:
            batches = self._batches(group)
            top, batch = next(batches)
        while True:
            first, last = max(start, top), min(stop, top + batch.num_rows)
            if first < last:
                values[first - start : last - start] = self._numbers(batch.slice(first - top, last - first))
            if top + batch.num_rows >= stop:
                self.__dict__["_place"] = top, batch, batches
                return values
            top, batch = next(batches)

    def _numbers(self, batch: Any) -> np.ndarray:
        parts = []
        for column, width in zip(
            batch.select(list(self.columns)).columns, self.columns.values(), strict=True
        ):
            if width == 1:
                parts.append(column.to_numpy(False))
                continue
            vectors = np.full((len(column), width), np.nan, self.dtype)
            vectors[column.is_valid().to_numpy(False)] = column.flatten().to_numpy(False).reshape(-1, width)
            parts += list(vectors.T)
        return np.array([parts[k] for k in self.picked], self.dtype).T

    def _batches(self, first: int) -> Iterator[tuple[int, Any]]:
        """(position of its first row, batch), from a row group to the table's end."""
        size = max(1, CHUNK_BYTES // (8 * sum(self.columns.values())))
        top = int(self.starts[first])
        opened: dict[str, Any] = {}
        for file, group in self.groups[first:]:
            opened = opened if file in opened else {file: _open(file)}
            for batch in opened[file].iter_batches(size, [group], list(self.columns), use_threads=False):
                yield top, batch
                top += batch.num_rows
