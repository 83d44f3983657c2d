"""What one table says of itself: whether its rows or its columns are the samples."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from string import digits
from typing import Any

import pandas as pd

from viewmend.io.tables.parsed import PROBED, ParsedTable
from viewmend.io.tables.roles import Roles
from viewmend.io.tables.sample_columns import pattern, sample_columns
from viewmend.io.vocabulary import (
    ABOUT_FEATURES,
    ABOUT_SAMPLES,
    FEATURE_ACCESSION,
    FEATURE_NAME,
    GROUP_NAME,
    ID_NAME,
    NUMBER,
    NUMBERED_NAME,
    ONE_SAMPLE_MEASURE,
    ONLY_OF_FEATURES,
    SAMPLE_ACCESSION,
    SAMPLE_WORD,
    SHORT_SAMPLE_WORD,
)

_PATTERN_NAMES = 5
"""Fewer names than this follow one pattern by chance, as CD3, CD4 and CD8 do."""
_NEARLY_ALL = 0.9
_CLEAR_EFFECT = 0.25
"""By how much of the ranks' variance the rows must explain more than the columns, or the reverse."""
_SERIES = re.compile(r"[^\W\d]{1,3}(?-i:[a-z_ .]{2,})[\W_]?\d+|.*(?<!\d)(19|20)\d\d(?!\d).*", re.IGNORECASE)
"""One quantity at several times or places: sensor_1, gdp_1990."""
_ITEM = re.compile(r"[a-rt-z]{1,2}[\W_]?\d{1,2}", re.IGNORECASE)
"""Questions, time points or patients: q1, t12, P3."""


class Samples(IntEnum):
    """Where the samples are, the surest verdicts first."""

    COLUMNS = 0
    ROWS = 1
    LIKELY_COLUMNS = 2
    UNCLEAR = 3
    USUAL = 4
    """Nothing speaks against the convention that a row is a sample."""


@dataclass(eq=False)
class Structure:
    """The names along a table's two axes, and what they and the values show."""

    table: ParsedTable
    roles: Roles

    @cached_property
    def rows(self) -> list[str]:
        """The IDs, if the rows are samples."""
        return [] if self.roles.ids is None else self.table.ids(self.roles.ids).tolist()

    @cached_property
    def _as_turned(self) -> tuple[dict[int, str], str]:
        features = set(self.roles.features)
        taken = {j for j in (0, self.roles.ids) if j is not None and j not in features}
        return ({}, "") if self.table.header is None else sample_columns(self.table, taken)

    @property
    def columns(self) -> list[str]:
        """The IDs, if the columns are samples."""
        return list(self._as_turned[0].values())

    @cached_property
    def row_effect(self) -> float:
        """Features differ in level far more than samples do: 1 if only rows differ, -1 if only columns."""
        values = self.table.probe(_spread(list(self._as_turned[0])))
        if len(values) < 3 or values.shape[1] < 2:
            return 0.0
        ranks = pd.DataFrame(pd.Series(values.ravel()).rank().to_numpy().reshape(values.shape))
        total = ranks.stack().var()
        rows, columns = (ranks.mean(axis=axis).var() - total / ranks.shape[axis] for axis in (1, 0))
        return float((rows - columns) / total) if total > 0 else 0.0

    @property
    def columns_differ(self) -> bool:
        """Whether the columns are on different scales, which samples are not."""
        return self.row_effect < -_CLEAR_EFFECT

    @cached_property
    def verdict(self) -> Samples:
        """By what the names stand for, and failing that by their patterns and the values."""
        rows, columns, names = self.rows, self.columns, self.table.names
        if self.table.describing:
            return Samples.COLUMNS
        corner = "" if self.roles.ids is None else names[self.roles.ids]
        of_samples = bool(ABOUT_SAMPLES.fullmatch(corner))
        numbered = not rows or _most(rows, NUMBER.fullmatch)
        stay = _most(columns, FEATURE_ACCESSION.fullmatch) or any(
            _most(rows, words.fullmatch) for words in (SAMPLE_ACCESSION, SAMPLE_WORD, SHORT_SAMPLE_WORD)
        )
        if _most(columns, SAMPLE_ACCESSION.fullmatch) or (rows and GROUP_NAME.fullmatch(rows[0])):
            return Samples.UNCLEAR if stay else Samples.COLUMNS
        turn = (
            (not of_samples and bool(ABOUT_FEATURES.fullmatch(corner) or FEATURE_NAME.fullmatch(corner)))
            or _most(rows, FEATURE_ACCESSION.fullmatch)
            or (bool(rows) and not columns and any(map(ONE_SAMPLE_MEASURE.fullmatch, names)))
            or (
                not (numbered or of_samples or ID_NAME.fullmatch(corner))
                and _most(columns, SAMPLE_WORD.fullmatch)
            )
        )
        if not (turn or stay or of_samples) and self._describes_features():
            unsure = self.columns_differ or _most(columns, _ITEM.fullmatch)
            return Samples.UNCLEAR if unsure else Samples.COLUMNS
        if turn and self.columns_differ and not _most(columns, _has_digit):
            return Samples.USUAL  # The properties of compounds, say.
        if turn:
            return Samples.UNCLEAR if stay or self.columns_differ else Samples.COLUMNS
        if stay or self.roles.labels is not None:
            return Samples.ROWS
        return Samples.USUAL if numbered else self._by_pattern(of_samples)

    def _describes_features(self) -> bool:
        """Whether columns that follow one pattern come in several measures, or beside facts of features."""
        (samples, measure), columns = self._as_turned, self.columns
        if len(columns) < _PATTERN_NAMES or not _alike(columns, pattern) or not _most(columns, _has_digit):
            return False
        others = [name for j, name in enumerate(self.table.names) if j not in samples][:PROBED]
        facts = any(words.fullmatch(name) for name in others for words in (ABOUT_FEATURES, ONLY_OF_FEATURES))
        return (bool(measure) or facts) and not _most(columns, _is_series)

    def _by_pattern(self, of_samples: bool) -> Samples:
        """Samples are named by one scheme, and genes are not."""
        rows, columns = self.rows, self.columns
        if len(columns) < 3 or not _most(columns, _has_digit) or self.columns_differ:
            return Samples.USUAL
        symbols = not _alike(rows, pattern) and not _alike(rows, len) and _are_codes(rows)
        if symbols and self.row_effect > _CLEAR_EFFECT and len(rows) > len(columns):
            series = _most(columns, _is_series) and _alike(columns, lambda name: name.rstrip(digits))
            return Samples.UNCLEAR if series else Samples.LIKELY_COLUMNS
        if not self.columns_are_codes or _alike(rows, len):
            return Samples.USUAL
        if symbols:
            sure = _alike(columns, len) and len(rows) > len(columns)
            return Samples.LIKELY_COLUMNS if sure else Samples.UNCLEAR
        return Samples.USUAL if of_samples else Samples.UNCLEAR

    @property
    def columns_are_codes(self) -> bool:
        """Whether the columns are named as samples are: by a word for one, or by codes of one length."""
        columns = self.columns
        if len(columns) < _PATTERN_NAMES:
            return False
        if _most(columns, SAMPLE_WORD.fullmatch) or _most(columns, SHORT_SAMPLE_WORD.fullmatch):
            return True
        lettered = _most(columns, lambda name: len(name) > 2 and _has_digit(name) and not _is_series(name))
        return lettered and _alike(columns, len)

    @property
    def row_pattern(self) -> str | None:
        """The pattern that the rows' names follow, if they follow one."""
        return pattern(self.rows[0]) if self.rows and _alike(self.rows, pattern) else None


def _spread(items: Sequence[Any]) -> list[Any]:
    return list(items[:: len(items) // PROBED + 1])


def _most(names: Sequence[str], test: Callable[[str], object]) -> bool:
    probed = _spread(names)
    return 2 * sum(bool(test(name)) for name in probed) > len(probed)


def _alike(names: Sequence[str], key: Callable[[str], object]) -> bool:
    probed = _spread(names)
    return max(Counter(map(key, probed)).values()) >= _NEARLY_ALL * len(probed)


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


def _is_series(name: str) -> bool:
    numbered = NUMBER.fullmatch(name) or NUMBERED_NAME.fullmatch(name) or _SERIES.fullmatch(name)
    return bool(numbered) and not SAMPLE_WORD.fullmatch(name)


def _are_codes(names: Sequence[str]) -> bool:
    """Symbols such as TP53 and Xkr4, and not words such as Norway."""
    return _most(names, lambda name: " " not in name and (_has_digit(name) or name.isupper()))
