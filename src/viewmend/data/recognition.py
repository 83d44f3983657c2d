"""Decide what a column holds: numbers as typed, dates, a category, free text, or names and keys."""

import os.path
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from viewmend.data import spelling
from viewmend.data.codings import ITEMS, MISSING, NUMBER, Coding, distinct, held_as
from viewmend.data.images import is_image_name

KEY = Coding("key")
COMMON_LEVELS = 100
"""A column is a category if this many repeated values cover half of it. Beyond, the values are names."""
SENTENCE_WORDS = 5
"""Free text has at least this many words in its median cell. Few personal names have as many."""
FEW = 15
"""A scale has at most this many values. More distinct words than this among whole numbers are codes."""
ANSWERED = 0.05
"""Words that fill this share of a scale are answers. Rarer ones are slips, unless they are like "5+"."""
_PROBED = 2_500  # The commonest values, and as many others, tell numbers and dates from words.

_KEY_NAME = re.compile(
    r"(u?u|gu)?id|.*[ _.](id|key)|"
    r"sample|barcode|subject|patient|(?-i:.*[a-z]I[Dd])|identifier|unnamed: ?0|row[._]?names",
    re.I,
)
_PROPER_NAME = re.compile(r"(.*[ _.])?(name|address)", re.I)
_WORD = re.compile(
    r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|[^\s\u0e00-\u0e7f\u3040-\u9fff]+"
)  # unspaced scripts too


def recognise(
    column: pd.Series,
    name: str = "",
    declared: str | Coding | None = None,
    *,
    alone: bool = False,
    decimal: str | None = None,
    thousands: str | None = None,
    missing: Collection[str] = (),
) -> Coding:
    """The coding of a column. Numbers with a stray word are of kind "number", and `encode` then refuses them.

    Args:
        column: the cells, of any dtype.
        name: the column's name, which tells a numeric key from a measurement, and long names from text.
        declared: the type that the user gave it, or its coding in an earlier fit.
        alone: it is its table's only feature, so even a few words a cell are text.
        decimal, thousands: the marks in numbers; None to work them out.
        missing: further words that stand for a gap.
    """
    if isinstance(declared, Coding):
        if not declared.has_levels:
            return declared
        declared = declared.kind
    held = held_as(column)
    if declared == "key" or (declared is None and held == "number" and is_numeric_key(column, name)):
        return KEY
    if held != "words" and declared not in ITEMS:
        return Coding("date") if held == "date" else NUMBER
    codes, words = distinct(column, missing)
    counts = np.bincount(codes[codes >= 0], minlength=len(words))
    pictured = bool(words) and all(map(is_image_name, words))
    if declared in ITEMS or (
        declared is None and alone and pictured and any(map(os.path.isfile, words[:20]))
    ):
        return Coding("image" if pictured else str(declared), words)
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if declared != "category" and not categorical:
        probed = np.union1d(
            np.argsort(-counts)[:_PROBED], np.arange(0, len(words), len(words) // _PROBED + 1)
        )
        filled = [i for i in probed if words[i] not in MISSING]
        if declared is None and is_numeric_key(column, name):
            return KEY
        coding = _as_quantity([words[i] for i in filled], counts[filled], declared, decimal, thousands)
        if coding is not None:
            return coding
    common = np.sort(counts[counts > 1])[-COMMON_LEVELS:]
    if declared or 2 * common.sum() >= counts.sum():
        order = distinct(pd.Series(column.cat.categories))[1] if categorical else sorted(words)
        seen = set(words)
        return Coding("category", [word for word in order if word in seen])
    length = np.median([len(_WORD.findall(word)) for word in words[:1000]])
    if length < (2 if alone else SENTENCE_WORDS) or (not alone and _PROPER_NAME.fullmatch(name)):
        return KEY
    return Coding("text", words)


def is_key_name(name: str) -> bool:
    """Whether a column is named as keys are."""
    return _KEY_NAME.fullmatch(name) is not None


def is_numeric_key(column: pd.Series, name: str) -> bool:
    """Whether a column is named as a key and holds whole numbers or codes such as 15A, mostly different."""
    if not is_key_name(name):
        return False
    words = distinct(column)[1]
    return all(map(str.isalnum, words)) and 2 * len(words) > max(column.count(), 2)


def _as_quantity(
    words: list[str], counts: np.ndarray, declared: str | None, decimal: str | None, thousands: str | None
) -> Coding | None:
    """The coding of distinct words that are numbers or dates but for a few slips, or else None."""

    def mostly(read: np.ndarray) -> bool:
        return 2 * counts[read].sum() > counts.sum() or 2 * read.sum() > len(read)

    if not words:
        return Coding("date") if declared == "date" else NUMBER
    if declared != "date":
        marks = [decimal] if decimal else [".", ","]
        readable = {mark: ~np.isnan(spelling.read_numbers(words, mark, thousands)) for mark in marks}
        mark = max(marks, key=lambda mark: readable[mark].sum())
        if mostly(readable[mark]):
            codes = declared is None and _are_codes(words, counts, readable[mark])
            return None if codes else Coding("number", spelling=mark)
    form = spelling.date_format(words)
    if declared == "date" or (form and mostly(~np.isnan(spelling.read_dates(words, form)))):
        return Coding("date", spelling=form or "")
    if declared is None and decimal and mostly(~np.isnan(spelling.read_numbers(words, ".,"[decimal == "."]))):
        return Coding("number", spelling=decimal)  # Numbers with the other mark are slips, not names.
    return None if declared in (None, "binary", "ordinal") else NUMBER


def _are_codes(words: list[str], counts: np.ndarray, numeric: np.ndarray) -> bool:
    """Whether numbers are labels: "007", a scale that ends in "3+", or tickets such as "A/5 21171"."""
    numbers = [word for word, is_number in zip(words, numeric, strict=True) if is_number]
    others = [word for word, is_number in zip(words, numeric, strict=True) if not is_number]
    whole = all(map(str.isdecimal, numbers))
    if not others:
        return whole and any(len(word) > 2 and word[0] == "0" for word in numbers)
    if len(words) > FEW:
        return whole and len(others) > FEW
    worded = all(re.search(r"\w", word) for word in others)  # "?" and "." only ever mark a gap
    repeated = counts.sum() >= 3 * len(words) and counts[~numeric].max() > 1
    steps = all(re.search(r"\d", word) for word in others)
    return bool(worded and repeated and (steps or counts[~numeric].sum() >= ANSWERED * counts.sum()))
