"""Time and peak memory of every feature, beside a scikit-learn pipeline and any installed peers.

    python benchmarks/speed.py                          every feature at every size
    python benchmarks/speed.py --sizes 1000000 --features fit,predict --interfaces python
    python benchmarks/speed.py --cases sparse,csv       two wide sparse views; reading CSV files
    python benchmarks/speed.py --cases wide,words       300 samples by 400,000 columns; columns of words
    python benchmarks/speed.py --files a.mat b.h5mu     a fit and each peer on labelled files

`ratio` is a row's time over that of the first row of its case. Data are generated, and need 2 GB of
temporary files at a million samples. Needs psutil.
"""

import argparse
import os
import platform
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import psutil
from measuring import MIB, Cost, measure, measure_command
from peers import installed_peers
from sklearn.base import clone

import viewmend
from viewmend import Views
from viewmend.datasets import corrupt, make_views
from viewmend.metrics import evaluate
from viewmend.report import summarize, write_report

FEATURES = [
    "read",
    "fit",
    "auto",
    "predict",
    "one-row",
    "batch",
    "find_issues",
    "find_cell_issues",
    "mend",
    "report",
    "save",
    "load",
    "help",
]
WIDTHS, GROUPS, RARE_SHARE, NOISE_RATE = (128, 64, 32), 10, 0.002, 0.3
BATCHES, WIDE = 4, (300, (400_000, 64))
Row = dict[str, Any]


def dense_views(n: int, widths: tuple[int, ...] = WIDTHS) -> Views:
    """Ten equal groups and a rare one that lies twice as far out, with 30% of the samples corrupted."""
    views = make_views(
        n, GROUPS + 1, widths, shares=[(1 - RARE_SHARE) / GROUPS] * GROUPS + [RARE_SHARE], random_state=0
    )
    rare = views.labels == GROUPS
    for matrix in views.matrices:
        matrix[rare] += matrix[rare].sum(axis=0) / max(rare.sum(), 1)
    return corrupt(views, NOISE_RATE, random_state=0)[0]


def row(what: str, interface: str, cost: Cost, truth: Any = None, labels: Any = None) -> Row:
    """One line of the table. `rare_f1` is any cluster's best F1 for a class under 1%, of 10 or more."""
    line = {"what": what, "interface": interface, **cost._asdict()}
    del line["result"]
    if labels is not None:
        line |= {"acc": 100 * evaluate(truth, labels)["acc"], "k": len(np.unique(labels))}
        counts = pd.crosstab(truth, np.asarray(labels))
        smallest = counts.loc[counts.sum(axis=1).idxmin()]
        if 10 <= smallest.sum() < 0.01 * len(truth):
            line["rare_f1"] = (2 * smallest / (smallest.sum() + counts.sum())).max()
            line["rare_found"] = bool(line["rare_f1"] >= 0.8)
    return line


def fit_row(what: str, views: Views, k: int | str, args: argparse.Namespace) -> tuple[Row, Any]:
    model = getattr(viewmend, args.method)(k, random_state=0)
    return row(
        what, "python", measure(partial(model.fit, views.matrices)), views.labels, model.labels_
    ), model


def peer_rows(views: Views, args: argparse.Namespace) -> Iterator[Row]:
    k = pd.Series(views.labels).nunique()
    for name, peer in installed_peers(small=len(views) <= args.peer_limit).items():
        cost = measure(partial(peer, views.matrices, k))
        yield row(name, "peer", cost, views.labels, cost.result)


def save_views(views: Views, folder: Path) -> list[Path]:
    folder.mkdir()
    for name, matrix in views.items():
        np.save(folder / name, matrix)
    return [folder / f"{name}.npy" for name in views.names]


def dense_case(n: int, widths: tuple[int, ...], folder: Path, args: argparse.Namespace) -> Iterator[Row]:
    views = dense_views(n, widths)
    print(f"{n:,} samples take {sum(m.nbytes for m in views.matrices) / MIB:,.0f} MiB", file=sys.stderr)
    yield from peer_rows(views, args)
    files, first = save_views(views, folder / "all"), save_views(views[:1], folder / "one")
    fitted, model = fit_row("fit", views, GROUPS + 1, args)
    model.save(folder / "model")
    if "python" in args.interfaces:
        yield from [fitted] if "fit" in args.features else []
        yield from python_rows(model, views, files, folder, args)
    if "cli" in args.interfaces:
        yield from command_rows(views, files, first, folder, args)


def python_rows(
    model: Any, views: Views, files: list[Path], folder: Path, args: argparse.Namespace
) -> Iterator[Row]:
    if "auto" in args.features:
        yield fit_row("auto", views, "auto", args)[0]
    issues = model.find_issues(views) if "report" in args.features else None
    calls: dict[str, Callable[[], Any]] = {
        "read": partial(viewmend.read, *files, lazy=False),
        "predict": partial(model.predict, views.matrices),
        "one-row": partial(model.predict, views[:1].matrices),
        "find_issues": partial(model.find_issues, views.matrices),
        "find_cell_issues": partial(model.find_cell_issues, views.matrices),
        "batch": partial(clone(model).fit, views.matrices, batch=np.arange(len(views)) % BATCHES),
        "mend": partial(model.mend, views.matrices),
        "report": lambda: write_report(summarize(model, views, issues), folder / "report.html"),
        "save": partial(model.save, folder / "model"),
        "load": partial(viewmend.load, folder / "model"),
    }
    for feature, call in calls.items():
        if feature in args.features:
            yield row(feature, "python", measure(call, repeats=101 if feature == "one-row" else 1))


def command_rows(
    views: Views, files: list[Path], first: list[Path], folder: Path, args: argparse.Namespace
) -> Iterator[Row]:
    """Finding issues, saving and loading have no command: `cluster` and `predict` include them."""
    pd.Series(np.arange(len(views)) % BATCHES, name="batch").to_csv(folder / "batch.csv", index=False)
    output = ["-o", folder / "out", "--force", "--quiet"]
    cluster = ["cluster", *files, "--method", args.method.lower(), *output]
    commands = {
        "read": ["inspect", *files],
        "fit": [*cluster, "-k", GROUPS + 1, "--no-report"],
        "auto": [*cluster, "--no-report"],
        "predict": ["predict", folder / "model", *files, *output],
        "one-row": ["predict", folder / "model", *first, *output],
        "mend": ["predict", folder / "model", *files, "--mend", *output],
        "report": [*cluster, "-k", GROUPS + 1],
        "batch": [*cluster, "-k", GROUPS + 1, "--no-report", "--batch", folder / "batch.csv"],
        "help": ["--help"],
    }
    for feature, command in commands.items():
        if feature in args.features:
            cost = measure_command(*command)
            labels = (
                pd.read_csv(folder / "out" / "labels.csv")["cluster"] if feature in ("fit", "auto") else None
            )
            yield row(feature, "cli", cost, views.labels, labels)


def words_case(n: int, folder: Path, args: argparse.Namespace) -> Iterator[Row]:
    """A table of 24 numbers, then the same with half of its columns cut into five words each."""
    views = make_views(n, GROUPS, (24,), random_state=0)
    numbers = pd.DataFrame(views.matrices[0]).add_prefix("x")
    words = {name: pd.qcut(numbers[name], 5, list("abcde")).astype(str) for name in numbers.columns[::2]}
    for what, table in (("numbers", numbers), ("words", numbers.assign(**words))):
        if "python" in args.interfaces:
            yield row(what, "python", measure(partial(viewmend.ViewMend(GROUPS, random_state=0).fit, table)))
        if "cli" in args.interfaces:
            table.to_csv(path := folder / "table.csv", index_label="sample")
            options = ["-k", GROUPS, "-o", folder / "out", "--force", "--quiet", "--no-report"]
            yield row(what, "cli", measure_command("cluster", path, *options))


def sparse_case(folder: Path, args: argparse.Namespace) -> Iterator[Row]:
    """Our fit comes first, so that its `total_mib` holds nothing that a peer left behind."""
    views = make_views(
        args.sparse_size, GROUPS, (30_000, 30_000), sparse=True, terms_per_row=200, random_state=0
    )
    yield fit_row("fit", views, GROUPS, args)[0]
    yield from peer_rows(views, args)


def csv_case(shape: tuple[int, int], folder: Path, args: argparse.Namespace) -> Iterator[Row]:
    path, values = folder / "table.csv", np.random.default_rng(0).normal(size=shape).round(4)
    pd.DataFrame(values).add_prefix("x").add_prefix("s", axis=0).to_csv(path, index_label="sample")
    for name, read in (("pandas.read_csv", pd.read_csv), ("viewmend.read", viewmend.read)):
        yield row(name, "python", measure(partial(read, path), repeats=3))


def file_case(path: Path, folder: Path, args: argparse.Namespace) -> Iterator[Row]:
    """Our fit comes first, so each peer's ratio says how many times slower it is."""
    views = viewmend.read(path, labels=args.labels, lazy=False)
    if views.labels is None:
        sys.exit(f"{path} has no labels. Name them with --labels.")
    yield fit_row("fit", views, pd.Series(views.labels).nunique(), args)[0]
    yield from peer_rows(views, args)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )

    def some_of(flag: str, choices: list[str], default: list[str]) -> None:
        def parse(text: str) -> list[str]:
            if not set(text.split(",")) <= set(choices):
                raise argparse.ArgumentTypeError(f"choose from {','.join(choices)}")
            return text.split(",")

        parser.add_argument(flag, type=parse, default=default, help=f"any of {','.join(choices)}")

    some_of("--cases", ["dense", "wide", "words", "sparse", "csv"], ["dense"])
    some_of("--features", FEATURES, FEATURES)
    some_of("--interfaces", ["python", "cli"], ["python", "cli"])
    parser.add_argument("--sizes", default="500,10000,100000,1000000", help="samples of the dense cases")
    parser.add_argument("--sparse-size", type=int, default=200_000, help="samples of the sparse case")
    parser.add_argument(
        "--csv-shapes", default="500x20000,1000000x50", help="rows x columns of the CSV cases"
    )
    parser.add_argument("--files", type=Path, nargs="+", help="labelled files to run on instead of the cases")
    parser.add_argument("--labels", help="the labels' name in those files")
    parser.add_argument("--method", default="ViewMend", choices=["ViewMend", "AIRMVC", "DealMVC"])
    parser.add_argument(
        "--peer-limit", type=int, default=10_000, help="the most samples for peers that build graphs"
    )
    parser.add_argument("--csv", type=Path, help="also write the rows to this file")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    shapes = {text: tuple(map(int, text.split("x"))) for text in args.csv_shapes.split(",")}
    known: dict[str, dict[str, Callable[..., Iterator[Row]]]] = {
        "dense": {f"dense {n}": partial(dense_case, int(n), WIDTHS) for n in args.sizes.split(",")},
        "wide": {"wide": partial(dense_case, *WIDE)},
        "words": {f"words {n}": partial(words_case, int(n)) for n in args.sizes.split(",")},
        "sparse": {f"sparse {args.sparse_size}": sparse_case},
        "csv": {f"csv {text}": partial(csv_case, shape) for text, shape in shapes.items()},
        "files": {path.name: partial(file_case, path) for path in args.files or []},
    }
    memory = psutil.virtual_memory().total / 2**30
    print(f"{platform.machine()}, {os.cpu_count()} logical cores, {memory:.0f} GiB")
    # A fit of each side first, so that no row pays for imports, or for muon's compilation.
    warm = dense_views(300)
    fit_row("warm-up", warm, GROUPS, args)
    list(peer_rows(warm, args))

    tables = []
    for kind in ["files"] if args.files else args.cases:
        for name, case in known[kind].items():
            with TemporaryDirectory() as folder:
                table = pd.DataFrame(case(Path(folder), args))
            table.insert(3, "ratio", table["seconds"] / table["seconds"].iloc[0])
            print(
                f"\n{name}\n{table.to_string(index=False, na_rep='', float_format='{:.4g}'.format)}",
                flush=True,
            )
            tables.append(table.assign(case=name))
            if args.csv:
                pd.concat(tables).to_csv(args.csv, index=False)


if __name__ == "__main__":
    main()
