"""If a table's samples are in columns, which columns they are. The others describe the features."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from viewmend.io.tables.parsed import PROBED, ParsedTable
from viewmend.io.vocabulary import FEATURE_FACT, MEASURES, SAMPLE_ACCESSION, STATISTIC

_SERIES_LENGTH = 3
"""So many names that differ only in their numbers are samples' names, whatever words they hold."""
_DIGITS, _LETTERS, _ALPHANUMERIC = re.compile(r"\d+"), re.compile(r"[^\W\d_]+"), re.compile(r"[^\W_]+")
_SEPARATORS = re.compile(r"[\s._:|/-]+")


def pattern(name: str) -> str:
    """A name with each run of letters as A and each run of digits as 9."""
    return _DIGITS.sub("9", _LETTERS.sub("A", name))


def sample_columns(
    table: ParsedTable, taken: Collection[int], known: Collection[str] = ()
) -> tuple[dict[int, str], str]:
    """The sample of each such column, and the measure chosen if each sample has several.

    `taken` columns are never samples, and those that bear a `known` sample's name always are.
    """
    names, numeric = table.names, set(table.numeric_columns)
    free = [j for j in range(len(names)) if j not in taken]
    if table.describing:
        return {j: names[j] for j in free if j >= table.describing[0]}, ""
    if table.header is None or not free:
        return {j: names[j] for j in free if j in numeric}, ""
    if found := _by_measure({j: names[j] for j in free if j in numeric}):
        return found
    if not numeric.issuperset(free):
        patterns = {j: pattern(names[j]) for j in free}
        usual = Counter(patterns.values()).most_common(1)[0][0]
        alike = [j for j in free if patterns[j] == usual]
        if "9" in usual and 2 * len(numeric.intersection(alike)) < len(alike):
            numeric.update(alike)  # samples of words, such as genotypes
    chosen = _among_numbers(table, [j for j in free if j in numeric and names[j]])
    return {j: names[j] for j in free if j in chosen or names[j] in known}, ""


def _among_numbers(table: ParsedTable, columns: list[int]) -> set[int]:
    """The longest run of numeric columns without its odd ends, and whatever is named like it."""
    names = table.names
    shapes = {j: (_ALPHANUMERIC.sub("", names[j]), bool(_DIGITS.search(names[j]))) for j in columns}
    stems = Counter(_DIGITS.sub("", names[j]) for j in columns)
    facts = {
        j
        for j in columns[:PROBED] + columns[-PROBED:]
        if _describes(names[j]) and stems[_DIGITS.sub("", names[j])] < _SERIES_LENGTH
    }
    runs = _runs([j for j in columns if j not in facts])
    runs = runs or [run for run in _runs([j for j in columns if shapes[j][1]]) if len(run) > 1]
    if not runs:
        return set()
    run = max(reversed(runs), key=len)
    usual = Counter(shapes[j] for j in run).most_common(1)[0][0]
    core = [j for j in run if shapes[j] == usual]
    ends = [j for j in run if not core[0] <= j <= core[-1]]
    chosen = set(run) - set(_unlike(table, ends[:PROBED], core[:PROBED]))
    # A name with the samples' marks and digits is a sample's, whatever words it holds: wt_total_1.
    return chosen | {j for j in columns if shapes[j] == usual and (j not in facts or all(usual))}


def _runs(columns: list[int]) -> list[list[int]]:
    return [[j for _, j in run] for _, run in groupby(enumerate(columns), lambda pair: pair[1] - pair[0])]


def _describes(name: str) -> bool:
    worded = FEATURE_FACT.fullmatch(name) or _rank(name) < len(MEASURES)
    return bool(worded) and not SAMPLE_ACCESSION.fullmatch(name)


def _unlike(table: ParsedTable, columns: list[int], samples: list[int]) -> list[int]:
    """The columns whose values are twice as far from the samples' as any sample's own are.

    One distance is between distributions, and one between the orders in which they put the features.
    """
    values = table.probe(samples + columns) if columns and len(samples) > 2 else np.empty((0, 0))
    if not values.size:
        return []
    ranks = pd.DataFrame(pd.Series(values.ravel()).rank(pct=True).to_numpy().reshape(values.shape))
    own, quantiles = slice(len(samples)), ranks.quantile([0.1, 0.5, 0.9])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # about constant columns
        distances = [
            quantiles.sub(quantiles.iloc[:, own].median(axis=1), axis=0).abs().max(),
            1 - ranks.corrwith(ranks.iloc[:, own].mean(axis=1)).fillna(0),
        ]
    near = np.all([(distance <= 2 * distance[own].max()).to_numpy() for distance in distances], axis=0)
    return [j for j, is_near in zip(columns, near[len(samples) :], strict=True) if not is_near]


def _rank(measure: str) -> int:
    if STATISTIC.fullmatch(measure):
        return len(MEASURES)
    return next((rank for rank, words in enumerate(MEASURES) if words.fullmatch(measure)), len(MEASURES))


def _by_measure(names: dict[int, str]) -> tuple[dict[int, str], str] | None:
    """Where the same samples recur under several prefixes or suffixes, the columns of the best measure."""
    groups: dict[str, dict[int, str]] = defaultdict(dict)
    for j, name in names.items():
        for mark in _SEPARATORS.finditer(name):
            before, after = name[: mark.start()], name[mark.end() :]
            groups[f"{before}{mark[0]}*"][j], groups[f"*{mark[0]}{after}"][j] = after, before
    held = {measure: frozenset(group.values()) for measure, group in groups.items() if len(group) > 1}
    repeats = Counter(held.values())
    ranks = {measure: _rank(measure) for measure in held if len(held[measure]) > 1}
    grids = [held[m] for m, rank in ranks.items() if rank < len(MEASURES) and repeats[held[m]] > 1]
    grids = [grid for grid in grids if not _are_measures(list(grid))]
    if not grids:
        return None
    samples = max(grids, key=lambda grid: (repeats[grid] * len(grid), len(grid)))
    best = min((m for m in ranks if held[m] >= samples), key=lambda measure: (ranks[measure], len(measure)))
    return {j: sample for j, sample in groups[best].items() if sample in samples}, best


def _are_measures(names: Sequence[str]) -> bool:
    return 2 * sum(_rank(name) < len(MEASURES) for name in names) > len(names)
