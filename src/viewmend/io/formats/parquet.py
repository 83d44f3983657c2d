"""Parquet, as one file or a folder of parts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from viewmend.data.limits import check_column_count, check_declared_bytes
from viewmend.data.matrix import CHUNK_BYTES
from viewmend.errors import InputError, require
from viewmend.io.contents import Contents, as_ids, natural_key, stem
from viewmend.io.lazy import FileMatrix, stays_on_disk
from viewmend.io.options import Options
from viewmend.io.tables.header import Cells
from viewmend.io.tables.parsed import ParsedTable, add_table
from viewmend.io.tables.roles import reserved_columns
from viewmend.io.vocabulary import ROW_INDEX_NAME


def read_parquet(path: Path, options: Options, contents: Contents) -> None:
    """Add a Parquet table. Of a large one, only the IDs and labels are loaded."""
    types = require("pyarrow.types", "parquet")
    files = (
        sorted(path.glob("*.parquet"), key=lambda file: natural_key(file.name)) if path.is_dir() else [path]
    )
    parts = [_open(file) for file in files]
    schema = parts[0].schema_arrow
    check_column_count(len(schema), str(path))
    index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if name in schema.names]
    names = index + [name for name in schema.names if name not in index]
    count = sum(part.metadata.num_rows for part in parts)
    if not count:
        raise InputError(f"{path} has no rows of data.")
    lazy = stays_on_disk(8 * count * len(names), path, options.lazy)
    loaded = list(range(len(names)))
    if lazy:
        check_declared_bytes(64 * count, str(path))
        tests = (types.is_floating, types.is_integer, types.is_boolean)
        other = [j for j in loaded if not any(test(schema.field(names[j]).type) for test in tests)]
        loaded = sorted({*other, *reserved_columns(names, len(names), options)})
    tables = [part.read([names[j] for j in loaded], use_threads=False) for part in parts]
    frame = require("pyarrow", "parquet").concat_tables(tables).to_pandas(ignore_metadata=True)
    table = ParsedTable(stem(path), str(path), frame.set_axis(loaded, axis=1), names)
    if len(index) == 1 and not ROW_INDEX_NAME.fullmatch(index[0]) and options.id_column is None:
        options = replace(options, id_column=index[0])

    def stream(features: list[int]) -> FileMatrix:
        columns = [names[j] for j in features]
        dtype = np.dtype("f4" if all(types.is_float32(schema.field(name).type) for name in columns) else "f8")
        groups = [
            (file.absolute(), g, part.metadata.row_group(g).num_rows)
            for file, part in zip(files, parts, strict=True)
            for g in range(part.num_row_groups)
        ]
        rows = ParquetRows(
            [(file, g) for file, g, _ in groups],
            np.cumsum([0, *(size for *_, size in groups)]),
            columns,
            dtype,
        )
        return FileMatrix(path, rows, (count, len(columns)), dtype, count * len(columns) * dtype.itemsize)

    table.stream = stream if lazy else None
    add_table(table, options, contents)


def read_cells(path: Path, options: Options, contents: Contents) -> Cells:
    """A Parquet file of labels as rows of text."""
    part = _open(path)
    check_declared_bytes(64 * part.metadata.num_rows * part.metadata.num_columns, str(path))
    table = part.read()
    return [
        table.column_names,
        *map(list, zip(*(as_ids(column.to_pylist()) for column in table.columns), strict=True)),
    ]


def _open(path: Path) -> Any:
    return require("pyarrow.parquet", "parquet").ParquetFile(path, buffer_size=2**16, pre_buffer=False)


@dataclass(eq=False)
class ParquetRows:
    """Reads runs of rows. A row group can only be decoded from its top, so the place reached is kept."""

    groups: list[tuple[Path, int]]
    starts: np.ndarray
    columns: list[str]
    dtype: np.dtype

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in dict(self.__dict__).items() if key != "_place"}

    def __call__(self, start: int, stop: int) -> np.ndarray:
        values = np.empty((stop - start, len(self.columns)), self.dtype)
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
                piece = [column.slice(first - top, last - first).to_numpy(False) for column in batch.columns]
                values[first - start : last - start] = np.array(piece, self.dtype).T
            if top + batch.num_rows >= stop:
                self.__dict__["_place"] = top, batch, batches
                return values
            top, batch = next(batches)

    def _batches(self, first: int) -> Iterator[tuple[int, Any]]:
        """(position of its first row, batch), from a row group to the table's end."""
        size = max(1, CHUNK_BYTES // (8 * len(self.columns)))
        top = int(self.starts[first])
        opened: dict[Path, Any] = {}
        for file, group in self.groups[first:]:
            opened = opened if file in opened else {file: _open(file)}
            for batch in opened[file].iter_batches(size, [group], self.columns, use_threads=False):
                yield top, batch
                top += batch.num_rows
