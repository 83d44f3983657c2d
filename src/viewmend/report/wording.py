"""Numbers and lists as they stand in a sentence."""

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


def join(items: list[Any]) -> str:
    """As in: a, b and c."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
