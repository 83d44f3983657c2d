"""The overrides of `read`, in the one form that every reader takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from viewmend.errors import InputError

NONE = "none"
ALL = "all"
EVERY_VIEW = "*"


@dataclass(frozen=True)
class Options:
    """See `viewmend.read` for the meaning of each field."""

    labels: str | None
    id_column: str | None
    variables: list[str]
    drop: list[str]
    transpose: list[str] | None
    header: bool | None
    skip_rows: int | None
    delimiter: str | None
    decimal: str | None
    thousands: str | None
    encoding: str | None
    missing_values: list[str]
    mask: str | None
    layer: dict[str, str]
    obsm: dict[str, str]
    split_types: bool
    lazy: bool

    def transposes(self, *names: str) -> bool | None:
        """Whether the user said that the view known by these names has its samples in columns."""
        if self.transpose is None:
            return None
        return not {ALL, *names}.isdisjoint(self.transpose)


def hint(option: str, value: str = "") -> str:
    """An option as Python and the command line spell it."""
    flag = "--" + option.replace("_", "-")
    return f'{option}="{value}" ({flag} {value})' if value else f"{option}= ({flag})"


def switch(option: str, value: bool) -> str:
    """An on-or-off option as Python and the command line spell it."""
    return f"{option}={value} (--{'' if value else 'no-'}{option.replace('_', '-')})"


def listing(items: Sequence[Any], most: int = 8) -> str:
    """The first few items, for a message."""
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def as_list(value: str | Sequence[str] | None) -> list[str]:
    """An option that takes one string or several."""
    return [value] if isinstance(value, str) else [str(item) for item in value or ()]


def as_pairs(value: str | Sequence[str] | Mapping[str, Any] | None, option: str) -> dict[str, Any]:
    """An option that takes a dict or "view=value" strings. A bare value is filed under `EVERY_VIEW`."""
    if isinstance(value, Mapping):
        return dict(value)
    pairs: dict[str, str] = {}
    for item in as_list(value):
        view, setting = item.split("=", 1) if "=" in item else (EVERY_VIEW, item)
        if view in pairs:
            raise InputError(f"{hint(option)} sets the same view twice. Write each as NAME=VALUE.")
        pairs[view] = setting
    return pairs
