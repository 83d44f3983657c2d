"""The commands in one program, and what a user sees when one fails."""

import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from viewmend import __version__
from viewmend.cli.bench import bench
from viewmend.cli.cluster import cluster
from viewmend.cli.demo import demo
from viewmend.cli.inspect import inspect
from viewmend.cli.predict import predict
from viewmend.cli.terminal import note, say
from viewmend.errors import InputError, MissingExtraError, TrainingError

_INTERRUPTED = 130
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

app = typer.Typer(
    add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
)
for command in (demo, cluster, predict, inspect, bench):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"viewmend {__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Cluster several tables about the same samples, find their bad rows, and mend them."""


def main(args: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. A user's error is a line or two on stderr."""
    args = sys.argv[1:] if args is None else args
    earlier = {number: signal.signal(number, _stop) for number in _STOP_SIGNALS}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: note(f"warning: {message}")
            status = (
                typer.main.get_command(app).main(args or ["--help"], "viewmend", standalone_mode=False) or 0
            )
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        note(
            f"error: {error.format_message()}",
            f"See '{context.command_path if context else 'viewmend'} --help'.",
        )
        return error.exit_code
    except (InputError, MissingExtraError, TrainingError, OSError, MemoryError) as error:
        note(*f"error: {_describe(error)}".splitlines())
        return 1
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    if status == _INTERRUPTED:
        note("Interrupted.")
    return status


def _stop(number: int, frame: object) -> None:
    """Unwind, so that temporary files and workers go. A repeated signal must not cut that short."""
    if not isinstance(sys.exception(), KeyboardInterrupt | GeneratorExit):
        raise KeyboardInterrupt


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)
