"""Plan the runs of a comparison, do those that are still to do, and write the tables and pictures."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from rich.console import Console
from rich.progress import track

from viewmend.bench import figures, studies
from viewmend.bench.comparison import to_latex, to_markdown
from viewmend.bench.methods import BUILT_IN, Method, parse_method
from viewmend.bench.record import Record
from viewmend.bench.runs import Run, execute
from viewmend.bench.sets import Files, Noise, fingerprint, load, noise_grid
from viewmend.bench.snapshots import take_snapshots
from viewmend.data.views import Views
from viewmend.errors import InputError
from viewmend.io.atomic import atomic_outputs, refuse_existing

RESULTS = "results.csv"
DERIVED = ("tables.md", "tables.tex", "noise.png", "ablations.png", "sweeps.png", "training.png")


def compare(
    sets: Mapping[str, Files | Views],
    directory: str | Path,
    *,
    methods: Sequence[str | type] = tuple(BUILT_IN),
    noise: Sequence[str] = ("uniform",),
    rates: Sequence[float] = (0.0, 0.3),
    where: str = "any",
    seeds: int = 3,
    ablations: bool = False,
    sweeps: Sequence[str] = (),
    tsne: bool = False,
    jobs: int = 1,
    force: bool = False,
    verbose: bool = False,
) -> pd.DataFrame:
    """Fit every method on every set, under every noise, with every seed. Returns a row for each run.

    Runs that `directory` already holds are kept and not repeated; failed ones are tried again.

    Args:
        sets: Labelled data by name. Methods are told the number of classes, never the classes.
        directory: Receives results.csv, tables.md, tables.tex and the pictures.
        methods: Classes, or `NAME[:PARAM=VALUE]...` with a name from `BUILT_IN` or a `module.Class`. A class
            gets `n_clusters` and `random_state`, and its `fit(list of matrices)` must set `labels_`.
        noise: Kinds of noise; kinds joined by "+" are mixed.
        rates: Rates of noise; 0 is the clean data.
        where: "any" or "rest", as in `datasets.corrupt`.
        seeds: How many seeds, counted from 0. A seed decides the row order, the noise and the fit.
        ablations: Add each estimator's ablations.
        sweeps: Parameters to vary one at a time, each as `PARAM` or `PARAM=A,B,C`.
        tsne: Picture the embedding during training, with the first seed and the last noise.
        jobs: Parallel processes, through joblib's active backend; -1 is all cores.
        force: Discard earlier results instead of resuming.
        verbose: Show progress on stderr.
    """
    directory, chosen, grid = (
        Path(directory),
        list(map(parse_method, methods)),
        noise_grid(noise, rates, where),
    )
    if not (sets and chosen and grid and seeds > 0 and jobs):
        raise InputError("A comparison needs at least one set, method, kind of noise, rate, seed and job.")
    removed = studies.ablate(chosen) if ablations else []
    points = [point for text in sweeps for point in studies.sweep(chosen, text)]
    watched = [method.label for method in chosen if tsne and method.accepts("callback")]
    if tsne and not watched:
        raise InputError("t-SNE over training needs a method that takes a callback, such as viewmend.")
    record = Record(directory / RESULTS, resume=not force)
    refuse_existing([directory / name for name in DERIVED], force or bool(record.rows))
    runs = _plan(sets, [*chosen, *removed, *(point.method for point in points)], grid, seeds)
    pending = record.pending(runs)
    with atomic_outputs(directory, force=True, stale=(RESULTS, *DERIVED) if force else ()):
        pass  # finds an unusable folder before any fit

    parallel = Parallel(jobs, return_as="generator_unordered", batch_size=1)
    title = f"{len(pending):,} of {len(runs):,} runs to do"
    # Closing stops the workers at once, wherever an interruption strikes.
    with closing(parallel(delayed(execute)(run) for run in pending)) as rows:
        record.collect(track(rows, title, len(pending), console=Console(stderr=True), disable=not verbose))

    results = record.frame()
    done = results[results["error"].isna()]
    # Ablations and sweeps have pictures of their own, and would crowd this one.
    added = {method.label for method in removed} | {point.method.label for point in points}
    plain = done[~done["method"].isin(added)]
    pictures = {"noise.png": figures.noise_figure(plain)} if plain["rate"].any() else {}
    ablated = [method.label for method in [*chosen, *removed] if removed and method.name in studies.ABLATIONS]
    if done["method"].isin(ablated).any():
        pictures["ablations.png"] = figures.ablation_figure(done[done["method"].isin(ablated)])
    if done["method"].isin([point.method.label for point in points]).any():
        pictures["sweeps.png"] = figures.sweep_figure(done, points)
    finished = set(done["run"])
    shown = [run for run in runs if run.method.label in watched and (run.noise, run.seed) == (grid[-1], 0)]
    if shown := [run for run in shown if run.settings()["run"] in finished]:
        fits = Parallel(jobs)(delayed(take_snapshots)(run) for run in shown)
        pictures["training.png"] = figures.training_figure(fits)
    _write(directory, results, pictures)
    return results


def _plan(
    sets: Mapping[str, Files | Views], methods: list[Method], grid: list[Noise], seeds: int
) -> list[Run]:
    runs = []
    for name, source in sets.items():
        views = load(source)
        if views.labels is None or pd.isna(views.labels).all():
            raise InputError(f"{name} has no known classes to score against. Name them with --labels.")
        own = {each.label: each for method in methods for each in method.for_views(views.names)}
        data = fingerprint(views)
        runs += [
            Run(name, source, data, method, noise, seed)
            for noise, method, seed in product(grid, own.values(), range(seeds))
        ]
    return runs


def _write(directory: Path, results: pd.DataFrame, pictures: dict[str, Figure]) -> None:
    with atomic_outputs(directory, force=True) as staging:
        (staging / "tables.md").write_text(to_markdown(results), encoding="utf-8")
        (staging / "tables.tex").write_text(to_latex(results), encoding="utf-8")
        for name, figure in pictures.items():
            figure.savefig(staging / name, dpi=130)
