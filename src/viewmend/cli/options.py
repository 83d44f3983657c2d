"""Options that several commands share, and parsers for options' text."""

import re
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from viewmend.io.options import Options

Files = Annotated[
    list[Path],
    Argument(metavar="FILE", help="Tables, or files that hold several views.", show_default=False),
]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the results.")]
Force = Annotated[
    bool, Option("--force", help="Replace earlier results in that folder. Other files are kept.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")]
Threshold = Annotated[
    float, Option(metavar="P", min=0, max=1, help="A row or cell with a lower clean probability is bad.")
]
Mend = Annotated[
    bool, Option("--mend", help="Also write the files with their faults mended, and a list of the changes.")
]
Fix = Annotated[
    list[str] | None,
    Option(metavar="WHAT", help="With --mend: only gaps, cells, rows or mixups. Repeatable, or as a list."),
]
Keep = Annotated[
    list[str] | None, Option(metavar="VIEW", help="With --mend: a view to leave as it is. Repeatable.")
]
Annotate = Annotated[
    bool, Option("--annotate", help="Also write a copy of the h5mu or h5ad input that holds the results.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS|local", help="Run on this Dask cluster, or on one started here.")
]

Batch = Annotated[
    str | None,
    Option(metavar="COLUMN|FILE", help="Each sample's run, site or device, whose effects are removed."),
]
Metadata = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table about the samples, to set against the results. Never fitted on."),
]

Types = Annotated[
    list[str] | None,
    Option(
        "--type",
        metavar="COLUMN=TYPE",
        help="The type of a column or of a whole view, instead of the one recognised. Repeatable.",
    ),
]

_READING = {option.name: option.metadata for option in fields(Options) if option.metadata}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `viewmend.read`; it receives those that were set as `reading`."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _READING}
        command(**arguments, reading={name: value for name, value in given.items() if value is not None})

    parameters = [
        parameter for parameter in signature(command).parameters.values() if parameter.name != "reading"
    ]
    for name, about in _READING.items():
        flag, kind, metavar = name.replace("_", "-"), about["kind"], about["placeholder"]
        text = about["help"] + " Repeatable." * (kind == list[str])
        option = Option(f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}", metavar=metavar, help=text)
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])
        )
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def input_paths(files: Iterable[Path], reading: dict[str, Any], *others: str | Path | None) -> list[Path]:
    """Every file that will be read, with the labels and those of the `others` that name a file."""
    named = (Path(name) for name in (reading.get("labels"), *others) if name)
    return [*files, *filter(Path.is_file, named)]


def annotated_source(files: Iterable[Path], annotate: bool, scheduler: str | None) -> Path | None:
    """The file that `--annotate` copies, if it was given."""
    if not annotate:
        return None
    sources = [path for path in files if path.suffix.lower() in (".h5mu", ".h5ad")]
    if len(sources) != 1 or scheduler:
        raise BadParameter(
            "it needs exactly one h5mu or h5ad file, and no --scheduler.", param_hint="--annotate"
        )
    return sources[0]


def parse_mending(mend: bool, fix: list[str] | None, keep: list[str] | None) -> dict[str, Any] | None:
    """The keywords for `mend`, or None if nothing is to be mended."""
    from viewmend.mend.options import FIXES

    if not mend:
        if fix or keep:
            raise BadParameter("it needs --mend.", param_hint="--fix" if fix else "--keep")
        return None
    wanted = parse_list(",".join(fix or FIXES), str, "--fix")
    if unknown := [name for name in wanted if name not in FIXES]:
        raise BadParameter(f"{unknown[0]!r} is not one of {', '.join(FIXES)}.", param_hint="--fix")
    return {"fix": wanted, "keep": keep or []}


def parse_k(text: str) -> int | str | range | list[int]:
    """`auto`, a number, bounds such as `2-10` (both included), or a list such as `3,5,8`."""
    if text == "auto":
        return text
    if (bounds := re.fullmatch(r"(\d+)(?:-|:|\.\.)(\d+)", text)) and 1 <= int(bounds[1]) <= int(bounds[2]):
        return range(int(bounds[1]), int(bounds[2]) + 1)
    if re.fullmatch(r"0*[1-9]\d*(,0*[1-9]\d*)*", text):
        return [int(part) for part in text.split(",")] if "," in text else int(text)
    raise BadParameter(f"{text!r} is not auto, a positive number, or a range such as 2-10.", param_hint="-k")


def parse_list[T](text: str, convert: Callable[[str], T], flag: str) -> list[T]:
    """Values between commas."""
    return [_converted(part.strip(), convert, flag) for part in text.split(",")]


def parse_pairs[T](
    pairs: Iterable[str] | None, convert: Callable[[str], T], flag: str, of: str = "view"
) -> dict[str, T] | None:
    """`VIEW=VALUE` strings as a dict, or None if there are none."""
    settings = {}
    for pair in pairs or ():
        view, _, value = pair.rpartition("=")
        if not view or view in settings:
            raise BadParameter(f"write {pair!r} as {of.upper()}=VALUE, once for each {of}.", param_hint=flag)
        settings[view] = _converted(value, convert, flag)
    return settings or None


def _converted[T](text: str, convert: Callable[[str], T], flag: str) -> T:
    try:
        return convert(text)
    except ValueError:
        raise BadParameter(f"{text!r} is not a number.", param_hint=flag) from None
