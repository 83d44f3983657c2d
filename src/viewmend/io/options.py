"""The options of `read`, listed once. The command line builds its flags from them, so imports stay light."""

# ruff: noqa: RUF009  (`_option` returns a field)

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from viewmend.errors import InputError

NONE = "none"
ALL = "all"
EVERY_VIEW = "*"


def _option(kind: Any, placeholder: str | None, text: str, default: Any = None) -> Any:
    """`kind` is the type of the flag, and a list makes it repeatable."""
    return field(default=default, metadata={"kind": kind, "placeholder": placeholder, "help": text})


@dataclass
class Options:
    """Takes what users pass, and holds it in the one form that every reader takes."""

    names: list[str] = _option(list[str], "A,B", "The views' names, in order.")
    labels: str | None = _option(
        str, "NAME|FILE", "The column, variable or file of known classes, or none. Never fitted on."
    )
    label_column: str | None = _option(str, "NAME", "The column to take from a file of labels.")
    id_column: str | None = _option(str, "NAME", "The column of sample IDs; none matches rows by order.")
    variables: list[str] = _option(list[str], "NAME", "A variable, sheet or modality to read as a view.")
    view_columns: dict[str, Any] = _option(
        list[str], "VIEW=COLUMNS", "Cut a view from a table, as in 'audio=v1_*' or audio=1-36."
    )
    drop: list[str] = _option(list[str], "NAME", "A column or variable to leave out, by name or pattern.")
    transpose: list[str] = _option(list[str], "VIEW|all|none", "A view or file whose samples are in columns.")
    header: bool | None = _option(bool, None, "Whether tables have a row of column names.")
    skip_rows: int | None = _option(int, "N", "The number of rows above the header.")
    delimiter: str | None = _option(str, "CHAR", "One character, or tab, space, comma, semicolon or bar.")
    decimal: str | None = _option(str, "CHAR", "The decimal mark.")
    thousands: str | None = _option(str, "CHAR", "The mark between thousands.")
    encoding: str | None = _option(str, "NAME", "The encoding of text files.")
    missing_values: list[str] = _option(
        list[str], "WORD", "A word that means missing, besides NA and its like."
    )
    mask: str | None = _option(
        str, "NAME", "A samples-by-views variable that is 0 where a view is absent, or none."
    )
    layer: dict[str, str] = _option(list[str], "[VIEW=]NAME", "The single-cell layer to read instead of X.")
    obsm: dict[str, str] = _option(list[str], "[VIEW=]NAME", "The obsm entry to read instead of X.")
    split_types: bool = _option(
        bool, None, "Whether each single-cell feature type is a view. It is by default.", default=True
    )
    lazy: bool = _option(bool, None, "Whether large matrices stay on disk. They do by default.", default=True)
    column_types: Mapping[str, Any] = field(default=None)  # type: ignore[arg-type]
    """It has no flag of its own: the command line passes on the estimator's."""

    def __post_init__(self) -> None:
        if isinstance(self.transpose, bool):
            self.transpose = [ALL if self.transpose else NONE]
        self.labels = None if self.labels is None else str(self.labels)
        self.column_types = self.column_types or {}
        for option in (option for option in fields(self) if option.metadata):
            value = getattr(self, option.name)
            if "=" in (option.metadata["placeholder"] or ""):
                setattr(self, option.name, as_pairs(value, option.name))
            elif option.metadata["kind"] == list[str]:
                setattr(self, option.name, as_list(value))

    def transposes(self, *names: str) -> bool | None:
        """Whether the user said that the view known by these names has its samples in columns."""
        if not self.transpose:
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
