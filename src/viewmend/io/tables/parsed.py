"""A table as its file holds it, before anything is known of its IDs or its orientation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.codings import MISSING
from viewmend.data.limits import check_column_count, check_declared
from viewmend.errors import InputError
from viewmend.io.contents import as_ids
from viewmend.io.origin import Source
from viewmend.io.vocabulary import FORMULA, NUMBER

PROBED = 200
"""How many rows and columns a guess about a table looks at."""


@dataclass(eq=False)
class ParsedTable:
    """Cells under a header.

    Attributes:
        source: how messages refer to it.
        frame: columns are labelled by position, and rows by their position in `file.cells()`.
        header: the names in the header, if there is one.
        file: None where the cells cannot be traced back to their places.
        header_row: the header's position in `file.cells()`.
        offset: the position there of the first column; -1 if that is a DataFrame's index.
        has_index: whether the file declares that the first column names the rows.
        describing: where the file declares samples in columns, the leading columns and rows without data.
        stream: makes a lazy matrix of the given columns, where `frame` leaves the plainly numeric ones out.
        streamed: the columns that are best taken from `stream`, even if `frame` has them as possible IDs.
    """

    name: str
    source: str
    frame: pd.DataFrame
    header: list[str] | None
    file: Source | None = None
    header_row: int | None = None
    offset: int = 0
    decimal: str | None = None
    has_index: bool = False
    describing: tuple[int, int] | None = None
    stream: Callable[[list[int]], Any] | None = None
    streamed: set[int] = field(default_factory=set)
    path: Path = field(default_factory=Path)

    def __post_init__(self) -> None:
        self.names = unescaped(column_names(self.header, self.frame.shape[1]))
        self._ids: dict[int, np.ndarray] = {}
        check_column_count(len(self.names), self.source)
        if not len(self.frame):
            raise InputError(f"{self.source} has no rows of data.")

    def ids(self, column: int) -> np.ndarray:
        """A column as text."""
        if column not in self._ids:
            self._ids[column] = np.array(unescaped(as_ids(self.frame[column])), dtype=object)
        return self._ids[column]

    @cached_property
    def numeric_columns(self) -> list[int]:
        """The columns that hold mostly numbers, or nothing."""
        others = [j for j, dtype in self.frame.dtypes.items() if dtype.kind not in "biuf"]
        words = set()
        for j, column in zip(others, self.frame[others].iloc[self._probed()].to_numpy(object).T, strict=True):
            cells = [cell for cell in as_ids(column) if cell not in MISSING]
            if 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) < len(cells):
                words.add(j)
        return [j for j in range(len(self.names)) if j not in words]

    def probe(self, columns: list[int]) -> np.ndarray:
        """Some rows of these columns, with NaN for whatever is no plain number."""
        if self.stream is not None:
            on_disk = [j for j in columns if j not in self.frame]
            head = pd.DataFrame(self.stream(on_disk)[:PROBED] if on_disk else None, columns=on_disk)
            cells = pd.concat([self.frame.iloc[:PROBED], head], axis=1)[columns].to_numpy(object)
        else:
            cells = self.frame[columns].iloc[self._probed()].to_numpy(object)
        return pd.to_numeric(pd.Series(cells.ravel()), errors="coerce").to_numpy(float).reshape(cells.shape)

    def load(self) -> None:
        """Bring the columns that were left on disk into `frame`."""
        if self.stream is not None:
            rest = [j for j in range(len(self.names)) if j not in self.frame]
            check_declared(self.path, 8 * len(self.frame) * len(rest))
            numbers = pd.DataFrame(self.stream(rest)[:] if rest else None, columns=rest, copy=False)
            self.frame, self.stream = pd.concat([self.frame, numbers], axis=1).sort_index(axis=1), None

    def _probed(self) -> np.ndarray:
        return np.linspace(0, len(self.frame) - 1, min(PROBED, len(self.frame))).astype(int)


def column_names(names: list[str] | None, width: int) -> list[str]:
    """What options call the columns: their names, or 1, 2, 3 where there is no header."""
    return [str(j + 1) for j in range(width)] if names is None else names + [""] * (width - len(names))


def unescaped(texts: Any) -> list[str]:
    """Without the apostrophe that the writer puts before what a spreadsheet would run."""
    return [text[1:] if text[:1] == "'" and FORMULA.fullmatch(text) else text for text in texts]


def from_frame(name: str, source: str, frame: pd.DataFrame, file: Source | None = None) -> ParsedTable:
    """A DataFrame's table. Its index becomes the first column, and each element of a vector a column."""
    index = frame.index
    has_index = index.name is not None or not index.equals(pd.RangeIndex(len(frame)))
    columns = [
        ("_".join(as_ids(np.atleast_1d(np.array(key, object)))), column) for key, column in frame.items()
    ]
    if has_index:
        keys = ["_".join(as_ids(key)) for key in index] if index.nlevels > 1 else index.to_numpy(object)
        ids = pd.Series(keys, dtype=object)
        columns.insert(0, ("_".join(str(level) for level in index.names if level is not None), ids))
    flat = [pair for heading, column in columns for pair in _unpacked(heading, column)]
    cells = pd.DataFrame(
        {j: column.array for j, (_, column) in enumerate(flat)}, range(len(frame)), copy=False
    )
    traced = file if [heading for heading, _ in flat] == [heading for heading, _ in columns] else None
    header = [heading for heading, _ in flat]
    return ParsedTable(name, source, cells, header, traced, offset=-has_index, has_index=has_index)


def _unpacked(name: str, column: pd.Series) -> list[tuple[str, pd.Series]]:
    filled = column.notna().to_numpy() if column.dtype == object else np.zeros(0, bool)
    if not filled.any() or not isinstance(column.iloc[filled.argmax()], list | np.ndarray | dict):
        return [(name, column)]
    try:
        vectors = np.stack(column[filled].tolist()).reshape(filled.sum(), -1)
        matrix = np.full((len(column), vectors.shape[1]), np.nan, "f4" if vectors.dtype == "f4" else "f8")
        matrix[filled] = vectors
    except TypeError, ValueError:
        return [(name, column.map(str, na_action="ignore"))]  # lists of tags, say
    return [(f"{name}_{k}", pd.Series(values)) for k, values in enumerate(matrix.T)]
