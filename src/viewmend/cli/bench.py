"""`viewmend bench`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from viewmend.cli import options
from viewmend.cli.terminal import note, say, say_table

if TYPE_CHECKING:
    import pandas as pd


@options.with_reading_options
def bench(
    files: Annotated[
        list[Path], Argument(metavar="FILE", help="Labelled data, a set a file.", show_default=False)
    ],
    methods: Annotated[
        str,
        Option(metavar="A,B", help="Names or module.Class, each with any settings: airmvc:preset=paper."),
    ] = "viewmend,airmvc,dealmvc,kmeans,spectral,views",
    noise: Annotated[str, Option(metavar="A,B", help="Kinds of noise; uniform+stuck mixes two.")] = "uniform",
    rates: Annotated[str, Option(metavar="A,B", help="Rates of noise; 0 is the clean data.")] = "0,0.3",
    where: Annotated[
        Literal["any", "rest"], Option(help="Noise in any view, or in all but the first, as AIRMVC assumes.")
    ] = "any",
    seeds: Annotated[int, Option(metavar="N", min=1, help="The number of seeds.")] = 3,
    output: options.Output = Path("viewmend-bench"),
    together: Annotated[bool, Option("--together", help="The files are the views of one set.")] = False,
    ablations: Annotated[
        bool, Option("--ablations", help="Add the estimators with parts switched off.")
    ] = False,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="PARAM[=A,B]", help="Vary alpha, beta, mu, tau or any other. Repeatable."),
    ] = None,
    tsne: Annotated[
        bool, Option("--tsne", help="Picture the embedding over the course of training.")
    ] = False,
    jobs: Annotated[int, Option("--jobs", "-j", metavar="N", help="Parallel runs; -1 is one a core.")] = 1,
    scheduler: options.Scheduler = None,
    force: Annotated[
        bool, Option("--force", help="Discard the folder's earlier runs instead of resuming.")
    ] = False,
    quiet: options.Quiet = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Compare methods on labelled data, under noise.

    Writes results.csv, tables.md, tables.tex and plots. Run it again to resume or to add runs.
    """
    shares = options.parse_list(rates, float, "--rates")

    from viewmend.bench import Files, compare

    if labels := options.input_paths([], reading):
        reading["labels"] = str(labels[0].absolute())
    groups = [files] if together else [[path] for path in files]
    names = ["+".join(path.name.partition(".")[0] for path in group) for group in groups]
    sets = {
        name if names.count(name) == 1 else str(group[0]): Files([path.absolute() for path in group], reading)
        for name, group in zip(names, groups, strict=True)
    }
    sys.path.append(str(Path.cwd()))  # a module.Class may lie in the current folder
    with _backend(scheduler):
        results = compare(
            sets,
            output,
            methods=options.parse_list(methods, str, "--methods"),
            noise=options.parse_list(noise, str, "--noise"),
            rates=shares,
            where=where,
            seeds=seeds,
            ablations=ablations,
            sweeps=sweep or (),
            tsne=tsne,
            jobs=-1 if scheduler else jobs,
            force=force,
            verbose=not quiet,
        )
    _tell(results, output)


@contextmanager
def _backend(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    from joblib import parallel_config

    from viewmend.distributed import connect

    with connect(scheduler), parallel_config("dask"):
        yield


def _tell(results: pd.DataFrame, output: Path) -> None:
    from viewmend.bench.comparison import tables

    for title, cells, _ in tables(results, overview=False):
        shown = cells.reset_index().filter(["Noise", "Method", "ACC", "NMI", "AUROC", "Seconds"])
        say(title)
        say_table(shown.columns, shown.to_numpy(), text_columns=2)
    say(f"Wrote {len(results):,} runs to {output / 'results.csv'}, with tables and plots beside it.")
    if len(failed := results.dropna(subset="error")):
        first = failed.iloc[0]
        note(
            f"{len(failed):,} of the runs failed. The first was {first['method']} on {first['set']}:",
            first["error"],
        )
    if len(failed) == len(results):
        raise Exit(1)
