"""Where a view's cells lie in their file, so that a mended file can be the input with only the changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from viewmend.io.files import Stamp


@dataclass(frozen=True, eq=False)
class Source:
    """One table of a file. Views that were cut from it share this object.

    Attributes:
        format: "text", "sheet", or the name of a format that pandas reads as a DataFrame.
        encoding, delimiter, newline: of text. A space stands for any run of white space.
        decimal: the mark in numbers that are written as text.
    """

    stamp: Stamp
    format: str
    load: Callable[[], Any]
    sheet: str | None = None
    encoding: str = "utf-8"
    delimiter: str = ","
    newline: str = "\n"
    decimal: str = "."

    @property
    def path(self) -> Path:
        return self.stamp.path

    def cells(self) -> Any:
        """The table read again, untouched: every row of a text or a sheet as a list, or else a DataFrame."""
        with self.stamp.unchanged():
            return self.load()


@dataclass(frozen=True, eq=False)
class Origin:
    """Positions in `source.cells()` for one view.

    Attributes:
        layout: whether a sample is a row, a column, or several lines of one value each ("long").
        samples: for each row of the view, its row (or column) in the source, or -1.
        features: for each column of the view, its column (or row) in the source.
        ids: the column (or row) that holds the sample IDs, unless they are absent or a DataFrame's index.
        lines: of a long table, the row of each value, at [samples, features], or -1.
        value_column, feature_column: of a long table, the columns of the values and of the features' names.
    """

    source: Source
    layout: Literal["rows", "columns", "long"]
    samples: np.ndarray
    features: np.ndarray
    ids: int | None = None
    lines: np.ndarray | None = None
    value_column: int = -1
    feature_column: int | None = None

    def locate(self, rows: Any, columns: Any) -> tuple[np.ndarray, np.ndarray]:
        """The source's rows and columns of these cells of the view; both are -1 where it has no such cell."""
        samples, features = np.broadcast_arrays(self.samples[rows], self.features[columns])
        if self.lines is not None:
            down, across = self.lines[samples, features], np.full(samples.shape, self.value_column)
        else:
            down, across = (samples, features) if self.layout == "rows" else (features, samples)
        absent = (samples < 0) | (down < 0)
        return np.where(absent, -1, down), np.where(absent, -1, across)

    def take_rows(self, rows: np.ndarray) -> Origin:
        """For the view's rows in a new order, where -1 is a sample that it lacks."""
        return replace(self, samples=np.append(self.samples, -1)[rows])

    def take_columns(self, columns: np.ndarray) -> Origin:
        """For some of the view's columns."""
        return replace(self, features=self.features[columns])
