"""How a column of words or dates travels as numbers, and how numbers become its cells again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data import spelling
from viewmend.data.stored import stored
from viewmend.errors import InputError

UNKNOWN = -1
"""The code of a level that the fit did not see. It is no gap and no fault."""
ITEMS = ("text", "image")
"""The kinds that are a view of their own, which an encoder turns into features."""
MISSING = frozenset(
    ["", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "-nan", "NAN", "NULL", "null", "None"]
)
"""What stands for a gap among numbers or dates. Among words, "None" is a level like any other."""


@stored("coding", 1, "kind levels spelling")
@dataclass(frozen=True)
class Coding:
    """What a column's numbers stand for. NaN is always a missing cell.

    Attributes:
        kind: "category", "text" or "image", whose values are positions in `levels`; "date", in days since
            1970; "number", for numbers held as text; or "key", for a column that is left out.
        levels: the distinct words, texts or image paths.
        spelling: the format of dates held as text, or the decimal mark of numbers held as text.
    """

    kind: str
    levels: list[str] = field(default_factory=list)
    spelling: str = ""

    @property
    def has_levels(self) -> bool:
        """Whether the values are positions in `levels`."""
        return self.kind in ("category", *ITEMS)


Codings = dict[int, Coding]
"""A view's coded columns by position. The others hold plain numbers."""
NUMBER = Coding("number")


class StrayValueError(InputError):
    """A cell that is not what the rest of its column is: `value`, at position `row`, is no `kind`."""

    def __init__(self, row: int, value: str, kind: str) -> None:
        super().__init__(row, value, kind)
        self.row, self.value, self.kind = row, value, kind

    def __str__(self) -> str:
        return f"holds {self.value[:40]!r}, which is not a {self.kind}"


def as_word(value: Any) -> str:
    """A cell as text without outer spaces; 7.0 is "7"."""
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def distinct(column: pd.Series, missing: Collection[str] = ()) -> tuple[np.ndarray, list[str]]:
    """Each cell's position among the column's distinct words, or -1 for a gap; and those words."""
    codes, values = pd.factorize(column)
    words = [word if (word := as_word(value)) and word not in missing else None for value in values]
    merged, kept = pd.factorize(np.array([*words, None], dtype=object))
    return merged[codes], kept.tolist()


def held_as(column: pd.Series) -> str:
    """Whether the cells are of type "number", "date" or "duration", or else "words"."""
    held = pd.api.types.infer_dtype(column, skipna=True)
    if held in ("integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty", "complex"):
        return "number"
    if held in ("datetime64", "datetime", "date", "period"):
        return "date"
    return "duration" if held.startswith("timedelta") else "words"


def encode(
    column: pd.Series, coding: Coding = NUMBER, missing: Collection[str] = (), thousands: str | None = None
) -> np.ndarray:
    """The column as float64. A word that `coding.levels` lacks becomes `UNKNOWN`.

    Raises:
        StrayValueError: among numbers or dates, a cell is neither one nor a gap.
    """
    held = held_as(column)
    if coding.has_levels:
        codes, words = distinct(column, missing)
        return np.append(pd.Index(coding.levels, dtype=object).get_indexer(words), np.nan)[codes]
    if held == "duration":
        return (pd.to_timedelta(column) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    if held == "number" and not (coding.kind == "date" and coding.spelling):
        return column.astype("Float64").to_numpy(float, na_value=np.nan)
    if held == coding.kind == "date":
        periods = isinstance(column.dtype, pd.PeriodDtype)
        return spelling.to_days(column.dt.to_timestamp() if periods else column)
    codes, words = distinct(column, {*MISSING, *missing})
    if coding.kind == "date":
        values = spelling.read_dates(words, coding.spelling or "ISO8601")
        if np.isnan(values).any() and (own := spelling.date_format(words)):
            values = min(values, spelling.read_dates(words, own), key=lambda days: np.isnan(days).sum())
    else:
        values = spelling.read_numbers(words, coding.spelling or ".", thousands)
        if coding.spelling == "," and column.dtype == object:  # A cell that is a float has a decimal point.
            for code, cell in zip(codes, column, strict=True):
                if isinstance(cell, float) and code >= 0:
                    values[code] = cell
    if (stray := np.isnan(values)).any():
        word = int(stray.argmax())
        raise StrayValueError(int((codes == word).argmax()), words[word], coding.kind)
    return np.append(values, np.nan)[codes]


def decode(values: np.ndarray, coding: Coding = NUMBER, like: pd.Series | None = None) -> np.ndarray:
    """Numbers as an object array of cells: the nearest level, a date or a number; None for NaN or `UNKNOWN`.

    With `like`, the user's own column, the cells have its types and spelling.
    """
    values = np.asarray(values, float)
    known = ~np.isnan(values) & ((values != UNKNOWN) | (not coding.has_levels))
    cells = np.full(len(values), None, dtype=object)
    if known.any():
        like = None if like is None or like.isna().all() else like.dropna()
        cells[known] = np.fromiter(_cells(values[known], coding, like), object)
    return cells


def _cells(values: np.ndarray, coding: Coding, like: pd.Series | None) -> Sequence[Any]:
    if coding.has_levels:
        own = {} if like is None else {as_word(cell): cell for cell in like.unique()[::-1]}
        if like is not None and isinstance(like.dtype, pd.CategoricalDtype):
            own = {as_word(cell): cell for cell in like.cat.categories}
        codes = np.clip(np.rint(values), 0, len(coding.levels) - 1).astype(int)
        return [own.get(coding.levels[code], coding.levels[code]) for code in codes]
    held = coding.kind if like is None else held_as(like)
    if held == "duration":
        return list(pd.to_timedelta(values, unit="D").round("s"))
    if coding.kind == "date" and (held == "words" or (like is None and coding.spelling)):
        return spelling.write_dates(values, _own_format(like, coding.spelling))
    if held == "date":
        return _dates(values, like)
    if like is None or held == "number" or not (texts := [c for c in like.unique() if isinstance(c, str)]):
        truths = like is not None and pd.api.types.infer_dtype(like) == "boolean"
        return (values > 0.5 if truths else values).tolist()
    return spelling.write_numbers(values, [text.strip() for text in texts], coding.spelling or ".")


def _own_format(like: pd.Series | None, fitted: str) -> str:
    words = [] if like is None else distinct(like, MISSING)[1]
    fits = fitted and not np.isnan(spelling.read_dates(words, fitted)).any()
    return fitted if fits else spelling.date_format(words) or fitted


def _dates(days: np.ndarray, like: pd.Series | None) -> Sequence[Any]:
    moments = spelling.from_days(days).round("s")
    if like is None:
        return list(moments)
    first = like.iloc[0]
    if isinstance(first, pd.Period):
        return list(moments.to_period(first.freq))
    if not isinstance(first, datetime) and isinstance(first, date):
        return list(moments.round("D").date)
    zone = getattr(first, "tzinfo", None)
    local = moments if zone is None else moments.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    if all(pd.Timestamp(cell).normalize() == cell for cell in like.iloc[:1000]):
        return list(local.round("D").tz_localize(zone, ambiguous=True, nonexistent="shift_forward"))
    return list(moments if zone is None else moments.tz_localize("UTC").tz_convert(zone))


def recode(values: np.ndarray, given: Coding | None, wanted: Coding | None) -> np.ndarray:
    """Values under one coding as values under another. None stands for plain numbers."""
    given, wanted = given or NUMBER, wanted or NUMBER
    if given == wanted or not (given.has_levels or wanted.has_levels):
        return values
    return encode(pd.Series(decode(values, given), dtype=object), wanted)
