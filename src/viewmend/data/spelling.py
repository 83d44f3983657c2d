"""Numbers and dates as people type them: read from text, and written again in a column's own spelling."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

_CURRENCY = r"[A-Z]{0,2}[$¢-¥₠-₿]|USD|EUR|GBP|JPY|CHF|CNY|INR|CAD|AUD|kr\.?|zł"
_TYPED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−]?)(?P<before>(?:{_CURRENCY}) ?)?(?P<inner>[-−]?)"
    rf"(?P<body>[.,]?\d(?:[\d.,'\u2019\s]*\d)?\.?)(?P<power>[eE][-+−]?\d+)?"
    rf"(?P<after>\s?(?:%|{_CURRENCY}))?(?(open)\)|(?P<last>-)?)"
)
_WORDS = {"true": 1.0, "false": 0.0, "inf": np.inf, "+inf": np.inf, "-inf": -np.inf}
_WORDS |= {f"{word}inity": value for word, value in _WORDS.items() if "inf" in word}
_ISO = "ISO8601"
_PROBED = 50  # values that a date format is guessed from
_DAY = 86_400 * 10**6  # microseconds


def read_numbers(texts: Sequence[str], decimal: str = ".", thousands: str | None = None) -> np.ndarray:
    """Each text's number, or NaN. "$1,200.50" is 1200.5, "(3)" is -3 and "5%" is 5.

    A currency or percent sign counts only if it is the usual one among the texts.
    """
    marks = re.escape(thousands) if thousands else rf"[{'.' if decimal == ',' else ','}'\u2019\s]"
    grouped = rf"[1-9]\d{{0,2}}(?:{marks}\d{{2,3}})*{marks}\d{{3}}"
    body = re.compile(rf"({grouped}|\d*)(?:{re.escape(decimal)}(\d*))?")
    found = [_TYPED.fullmatch(text if text.isascii() else _narrow(text)) for text in texts]
    usual = _commonest([_unit(match) for match in found if match], "")
    numbers = np.full(len(found), np.nan)
    for i, (text, match) in enumerate(zip(texts, found, strict=True)):
        if match is None or not (digits := body.fullmatch(match["body"])):
            numbers[i] = _WORDS.get(text.lower(), np.nan)
            continue
        whole, power = re.sub(r"\D", "", digits[1]), (match["power"] or "").replace("−", "-")
        value = float(f"{whole}.{digits[2] or 0}{power}")
        negative = match["open"] or match["inner"] or match["last"] or match["sign"] in ("-", "−")
        # Among percentages a bare 0.05 could mean either of two things; among prices it cannot.
        if _unit(match) == usual or (not _unit(match) and (usual != "%" or value == 0)):
            numbers[i] = -value if negative else value
    return numbers


def _narrow(text: str) -> str:
    """With full-width digits and marks as plain ones. A superscript stays, as 10² is not 102."""
    return re.sub("[\uff01-\uffe6]+", lambda run: unicodedata.normalize("NFKC", run[0]), text)


def _unit(match: re.Match[str]) -> str:
    return (match["before"] or match["after"] or "").strip()


def _commonest(values: list[str], default: str) -> str:
    return Counter(values).most_common(1)[0][0] if values else default


def write_numbers(values: np.ndarray, like: Sequence[str], decimal: str = ".") -> list[str]:
    """The values with the unit, decimal places and thousands mark of the texts in `like`."""
    found = [match for text in like if (match := _TYPED.fullmatch(text))]
    if not found and (words := {_WORDS.get(text.lower()): text for text in like}).keys() & {0, 1}:
        return [words.get(float(value > 0.5), str(bool(value > 0.5))) for value in values]
    if not found or any(match["power"] for match in found):
        return [repr(float(value)).replace(".", decimal) for value in values]
    before, after = (_commonest([match[side] or "" for match in found], "") for side in ("before", "after"))
    parts = [match["body"].partition(decimal) for match in found]
    places = max(len(fraction) for _, _, fraction in parts)
    mark = _commonest([mark for whole, _, _ in parts for mark in re.findall(r"\D", whole)], "")
    negative = "({})" if any(match["open"] for match in found) else "-{}"
    marks = str.maketrans({",": mark, ".": decimal})
    return [
        (negative if round(value, places) < 0 else "{}").format(
            before + f"{abs(value):,.{places}f}".translate(marks) + after
        )
        for value in values
    ]


def date_format(texts: Sequence[str]) -> str | None:
    """The format that reads most of the texts as dates. Where both orders do, only dots put the day first."""
    probe = [text for text in texts[:_PROBED] if len(text) < 40 and re.search(r"\d\d", text)]
    guesses: dict[str | None, None] = {}
    with warnings.catch_warnings(action="ignore"):
        for text in probe:
            dotted = re.match(r"\d\d?\.", text) is not None
            for day_first in (dotted, not dotted):
                guesses[guess_datetime_format(text, dayfirst=day_first)] = None
            if short := re.fullmatch(r"\d\d?([-/.])(\d\d?|[A-Za-z]{3})\1\d\d", text):  # pandas guesses none
                orders = ["dm", "md"] if dotted else ["md", "dm"] if short[2].isdigit() else ["db"]
                guesses |= dict.fromkeys(short[1].join([f"%{o[0]}", f"%{o[1]}", "%y"]) for o in orders)
    formats = [f for f in guesses if f and re.search("%[Yy]", f) and re.search("%[mbB]", f)]
    formats = [f for f in formats if not re.match("%Y.?%d", f)]
    formats += [_ISO] if any(f.startswith("%Y-%m") for f in formats) else []
    return min(formats, key=lambda f: np.isnan(read_dates(texts, f)).sum(), default=None)


def read_dates(texts: Sequence[str], spelling: str) -> np.ndarray:
    """Each text's days since 1970, or NaN."""
    return to_days(pd.to_datetime(pd.Series(texts, dtype=object), format=spelling, errors="coerce", utc=True))


def write_dates(days: np.ndarray, spelling: str) -> list[str]:
    """Days since 1970 as text, to the nearest day where the format has no time."""
    spelling = "%Y-%m-%d %H:%M:%S" if spelling in (_ISO, "") else spelling
    timed = re.search("%[HI]", spelling)
    return from_days(days if timed else np.rint(days)).tz_localize("UTC").strftime(spelling).tolist()


def to_days(dates: pd.Series) -> np.ndarray:
    """Days since 1970 in UTC, or NaN. A time without a zone counts as UTC."""
    moments = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy("M8[us]")
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64) / _DAY)


def from_days(days: np.ndarray) -> pd.DatetimeIndex:
    """The inverse of `to_days`, to the millisecond and without a zone."""
    return pd.DatetimeIndex(np.rint(np.asarray(days, float) * (_DAY / 1000)).astype("datetime64[ms]"))
