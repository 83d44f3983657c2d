"""Numbers and lists as they stand in a sentence."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd


def percent(share: float) -> str:
    """A share as text that never rounds a few to none, or most to all."""
    if pd.isna(share):
        return "–"
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"


def count(n: int, noun: str) -> str:
    """A number and its noun, in the plural where it needs one."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def join(items: list[Any], most: int | None = None) -> str:
    """As in: a, b and c; or beyond `most` items: a, b and 7 more."""
    if most and len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def short_names(names: Iterable[object], most: int = 22) -> list[str]:
    """The names cut to about `most` characters, but never so that two different ones read the same."""
    texts, half = [" ".join(str(name).split()) for name in names], most // 2
    short = {text: text if len(text) <= most else f"{text[:half]}…{text[1 - half :]}" for text in texts}
    for clash in (cut for cut, n in Counter(short.values()).items() if n > 1):
        alike = [text for text, cut in short.items() if cut == clash]
        start = max(_shared_start(alike) - half // 2, half)
        end = half // 2 - _shared_start([text[::-1] for text in alike])
        for text in alike:
            middle = text[start : len(text) + min(end, 0)]
            short[text] = f"{text[:half]}{'…' * (start > half)}{middle}{'…' * (end < 0)}"
    taken = Counter(short.values())
    return [short[text] if taken[short[text]] == 1 else text for text in texts]


def _shared_start(texts: list[str]) -> int:
    columns = enumerate(zip(*texts, strict=False))
    return next((at for at, letters in columns if len(set(letters)) > 1), min(map(len, texts)))
