"""Match the rows of several tables by their sample IDs."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from viewmend.errors import InputError

_RUN = re.compile(r"\d+|[^\W\d]|-")
"""An ID may be cut short after one of these, so never inside a number."""
_RESPELLED_FREELY = 10_000


class Matched(NamedTuple):
    """The samples in order of first appearance, each table's row of each (-1 if none), and any guesses."""

    samples: pd.Index
    positions: list[np.ndarray]
    notes: list[str]


def match_ids(indexes: Mapping[str, pd.Index], advice: str = "") -> Matched:
    """Match tables, keyed by what messages call them. `advice` ends the message of a refusal.

    IDs that differ from the earlier tables' in one uniform way are matched where that is one to one, and keep
    the earlier spelling.
    """
    samples = next(iter(indexes.values()))
    rows: list[np.ndarray] = []
    notes = []
    for source, index in indexes.items():
        if rows and index.equals(samples):
            rows.append(np.arange(len(index)))
            continue
        if not index.is_unique:
            repeated = index[index.duplicated()].tolist()[0]
            raise InputError(f"{source} has the duplicate sample ID {repeated!r}. {advice}".strip())
        exact = samples.get_indexer(index)
        found = _respelled(samples, index, exact)
        if len(loose := np.flatnonzero(found != exact)):
            own, known = index[loose[:1]].tolist()[0], samples[found[loose[:1]]].tolist()[0]
            notes.append(
                f"{source}: matched {len(loose):,} IDs spelled otherwise, such as {own!r} to {known!r}."
            )
        if (new := found < 0).any():
            found[new] = len(samples) + np.arange(new.sum())
            samples = samples.append(index[new])
        rows.append(found)
    _check_overlap(indexes, rows, advice)
    positions = [np.full(len(samples), -1) for _ in rows]
    for position, found in zip(positions, rows, strict=True):
        position[found] = np.arange(len(found))
    return Matched(samples, positions, notes)


def shared_ids(first: Any, second: Any) -> int:
    """How many distinct IDs of one list `match_ids` would find in the other."""
    first, second = (pd.Index(ids, dtype=object).unique() for ids in (first, second))
    exact, (few, many) = first.get_indexer(second), sorted([len(first), len(second)])
    if many > _RESPELLED_FREELY and many > 20 * few:  # Features against samples, and slow to respell.
        return int((exact >= 0).sum())
    return int((_respelled(first, second, exact) >= 0).sum())


def _check_overlap(indexes: Mapping[str, pd.Index], rows: list[np.ndarray], advice: str) -> None:
    holders = np.bincount(np.concatenate(rows))
    examples = {source: index[:1].tolist()[0] for source, index in indexes.items() if len(index)}
    for source, found in zip(indexes, rows, strict=True):
        if len(found) and len(examples) > 1 and holders[found].max() == 1:
            other = next(other for other in examples if other != source)
            raise InputError(
                f"{source} (IDs such as {examples[source]!r}) and {other} ({examples[other]!r}) "
                f"have no sample ID in common. {advice}".strip()
            )


def _respelled(known: pd.Index, index: pd.Index, exact: np.ndarray) -> np.ndarray:
    """`exact`, the position in `known` of each ID, with those added that are only spelled otherwise."""
    left, free = np.flatnonzero(exact < 0), np.delete(np.arange(len(known)), exact[exact >= 0])
    found = exact.copy()
    if not len(left) or not len(free) or not any(pd.api.types.is_string_dtype(i) for i in (known, index)):
        return found
    ours, theirs = list(map(str, known[free].tolist())), list(map(str, index[left].tolist()))
    if len(left) < len(index):  # Tables that share IDs spell them alike, unless R rewrote some.
        pairs = [_pair(_as_r_names(ours), theirs), _pair(ours, _as_r_names(theirs))]
    else:
        tries = (_pair(*spellings) for spellings in _common_spellings(ours, theirs))
        pairs = [next((pair for pair in tries if (pair >= 0).any()), np.full(len(left), -1))]
    best = max(pairs, key=lambda pair: (pair >= 0).sum())
    found[left[best >= 0]] = free[best[best >= 0]]
    return found


def _common_spellings(ours: list[str], theirs: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Both lists respelled, from the least change to the most.

    Only one side loses a part, as "AAC-1" and "AAC-2" are different cells, unless both name files.
    """
    files = all(re.search(r"[/\\].*\.\w+$", ids[0]) for ids in (ours, theirs))
    ours, theirs = _plain(ours), _plain(theirs)
    yield ours, theirs
    if all(map(str.isdecimal, ours + theirs)):
        yield [text.lstrip("0") for text in ours], [text.lstrip("0") for text in theirs]
        return
    yield _shortened(ours, theirs), theirs
    yield ours, _shortened(theirs, ours)
    for long, short, step in ((ours, theirs, 1), (theirs, ours, -1)):
        if not all(map(str.isdecimal, short)) and (bare := _without_prefix(long)) != long:
            sides = [_shortened(bare, short), short][::step]
            yield sides[0], sides[1]
    if files:
        yield _core(ours), _core(theirs)


def _without_prefix(ids: list[str]) -> list[str]:
    """Without the leading fields that all share, such as a folder or "LFQ intensity"."""
    length = os.path.commonprefix(ids).rfind("-") + 1  # noqa: RUF071
    return [text[length:] for text in ids]


def _core(ids: list[str]) -> list[str]:
    return [text[::-1] for text in _without_prefix([text[::-1] for text in _without_prefix(ids)])]


def _pair(ours: list[str], theirs: list[str]) -> np.ndarray:
    """The position among ours of each of theirs, or -1; all -1 unless that is one to one."""
    first, second = pd.Index(ours, dtype=object), pd.Index(theirs, dtype=object)
    return first.get_indexer(second) if first.is_unique and second.is_unique else np.full(len(second), -1)


def _as_r_names(ids: list[str]) -> list[str]:
    return [("X" if text[:1].isdigit() else "") + re.sub(r"\W", ".", text) for text in ids]


def _plain(ids: list[str]) -> list[str]:
    """In one case, with one separator, and without a leading "[1]" or the X that R puts before a digit."""
    return [re.sub(r"[\W_]", "-", re.sub(r"^X(?=\d)|^\[\d+\] ?", "", text)).casefold() for text in ids]


def _shortened(ids: list[str], short: list[str]) -> list[str]:
    """The IDs cut to one of `short`, if what is cut off has the same number of fields in all."""
    stems, cut = set(short), []
    if all(map(str.isdecimal, short)):  # Row numbers would fit the start of too much.
        return ids
    for text in ids:
        ends = (run.end() for run in _RUN.finditer(text))
        whole = [end for end in ends if text[:end] in stems and not text[end - 1 : end + 1].isalpha()]
        cut.append(text[: whole[-1]] if whole else text)
    fields = {text[len(stem) :].count("-") for text, stem in zip(ids, cut, strict=True) if stem != text}
    return cut if len(fields) == 1 else ids
