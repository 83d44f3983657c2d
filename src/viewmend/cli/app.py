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
    # Being told to stop unwinds like Ctrl-C, so that temporary files are removed.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: note(f"warning: {message}")  # type: ignore[assignment]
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
        signal.signal(signal.SIGTERM, earlier)
    if status == _INTERRUPTED:
        note("Interrupted.")
    return status


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)
