"""Parquet and Feather, a batch of rows at a time, under the file's own schema."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import feather

from viewmend.io.origin import Source
from viewmend.io.rewriting.edits import INDEX, Edits, NotRewritableError

_BATCH_CELLS = 2**23


def fetch(source: Source, rows: np.ndarray, columns: np.ndarray) -> list[Any]:
    """The values of some cells."""
    cells, fields = np.full(len(rows), None, dtype=object), _fields(_schema(source))
    for start, table in _batches(source):
        if start > rows.max(initial=-1):
            break
        for column, places in _within(rows, columns, start, len(table)):
            cells[places] = table[fields[column]].take(rows[places] - start).to_pylist()
    return cells.tolist()


def rewrite(source: Source, edits: Edits, target: Path) -> None:
    """Write the file with the edits; samples that it lacked come last."""
    if edits.added and edits.axis:
        raise NotRewritableError("the samples that it lacks would be new columns")
    schema, counter = _schema(source), None
    if INDEX in edits.columns:
        schema, counter = _with_index_column(schema)
    if edits.added:
        schema = pa.schema([field.with_nullable(True) for field in schema], schema.metadata)
    fields = _fields(schema)
    with _writer(source, schema, target) as writer:
        for start, table in _extended(source, edits, schema, counter):
            arrays = table.columns
            for column, places in _within(edits.rows, edits.columns, start, len(table)):
                field = fields[column]
                arrays[field] = _replaced(arrays[field], edits.rows[places] - start, edits.cells[places])
            writer.write_table(pa.table(arrays, schema=schema))


def _schema(source: Source) -> pa.Schema:
    if source.format == "parquet":
        return pq.read_schema(source.path)
    return feather.read_table(source.path).schema


def _batches(source: Source) -> Iterator[tuple[int, pa.Table]]:
    """Runs of rows, each with the position of its first."""
    if source.format != "parquet":
        yield 0, feather.read_table(source.path)
        return
    with pq.ParquetFile(source.path) as file:
        start = 0
        for batch in file.iter_batches(max(1, _BATCH_CELLS // len(file.schema_arrow))):
            yield start, pa.Table.from_batches([batch])
            start += len(batch)


def _writer(source: Source, schema: pa.Schema, target: Path) -> Any:
    if source.format != "parquet":
        return pa.ipc.new_file(target, schema, options=pa.ipc.IpcWriteOptions(compression="lz4"))
    packing = pq.read_metadata(source.path).row_group(0).column(0).compression
    return pq.ParquetWriter(target, schema, compression=packing.replace("UNCOMPRESSED", "NONE"))


def _extended(
    source: Source, edits: Edits, schema: pa.Schema, counter: range | None
) -> Iterator[tuple[int, pa.Table]]:
    """The batches, with the `counter` as a last column, and with the added rows in place."""
    shift = 0
    for start, table in _batches(source):
        arrays, cut = table.columns, edits.start - start
        if counter is not None:
            arrays.append(pa.array(counter[start : start + len(table)]))
        table, first = pa.table(arrays, schema=schema), start + shift
        if edits.added and 0 < cut <= len(table):
            rows = np.insert(np.arange(len(table)), cut, np.full(edits.added, -1))
            table, shift = table.take(pa.array(rows, mask=rows < 0)), edits.added
        yield first, table


def _fields(schema: pa.Schema) -> dict[int, int]:
    """From a column's position in the DataFrame to its position in the schema."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    fields = dict(enumerate(j for j, name in enumerate(schema.names) if name not in index))
    return fields | {INDEX: next((j for j, name in enumerate(schema.names) if name in index), -1)}


def _with_index_column(schema: pa.Schema) -> tuple[pa.Schema, range | None]:
    """pandas stores evenly spaced IDs as a range, which takes no others: make it a column."""
    metadata = schema.pandas_metadata or {}
    if len(metadata.get("index_columns", [])) != 1:
        raise NotRewritableError("it has no one column of IDs under which to add the samples that it lacks")
    if isinstance(index := metadata["index_columns"][0], str):
        return schema, None
    name = str(index["name"] or "__index_level_0__")
    column = {"name": index["name"], "field_name": name, "pandas_type": "int64", "numpy_type": "int64"}
    metadata |= {"index_columns": [name], "columns": [*metadata["columns"], column | {"metadata": None}]}
    schema = schema.append(pa.field(name, pa.int64()))
    counter = range(index["start"], index["stop"], index["step"])
    return schema.with_metadata(schema.metadata | {b"pandas": json.dumps(metadata)}), counter


def _within(
    rows: np.ndarray, columns: np.ndarray, start: int, count: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Each column that has cells in a run of rows, with the places of those cells in order of row."""
    places = np.flatnonzero((rows >= start) & (rows < start + count))
    places = places[np.lexsort((rows[places], columns[places]))]
    found, starts = np.unique(columns[places], return_index=True)
    return zip(found.tolist(), np.split(places, starts)[1:], strict=True)


def _replaced(column: pa.ChunkedArray, rows: np.ndarray, cells: np.ndarray) -> pa.Array:
    old, mask = column.combine_chunks(), np.zeros(len(column), bool)
    mask[rows] = True
    try:
        if not pa.types.is_dictionary(old.type):
            return pc.replace_with_mask(old, pa.array(mask), _as_type(cells, old.type))
        new = _as_type(cells, old.type.value_type)
        levels = pa.concat_arrays([old.dictionary, new.drop_null()]).unique()
        codes = pc.replace_with_mask(
            old.indices, pa.array(mask), pc.index_in(new, levels).cast(old.indices.type)
        )
        return pa.DictionaryArray.from_arrays(codes, levels, ordered=old.type.ordered)
    except (pa.ArrowException, OverflowError) as error:
        raise NotRewritableError(f"a new value does not fit its column of type {old.type}") from error


def _as_type(cells: np.ndarray, kind: pa.DataType) -> pa.Array:
    if pa.types.is_floating(kind):
        return pa.array(cells.astype(kind.to_pandas_dtype()), from_pandas=True)
    if pa.types.is_integer(kind):
        return pa.array([round(c) if isinstance(c, float) else c and int(c) for c in cells], kind)
    return pa.array([None if c is None else pa.scalar(c).cast(kind).as_py() for c in cells], kind)
