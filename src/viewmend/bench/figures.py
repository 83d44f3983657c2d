"""Pictures of a comparison. Each function takes finished runs only."""

from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from viewmend.bench.comparison import noise_labels
from viewmend.bench.snapshots import Snapshots
from viewmend.bench.studies import Point

_MARKERS = "os^Dv<>"


def _literal(text: object) -> str:
    """Keep matplotlib from reading a user's text as mathematics."""
    return str(text).replace("$", r"\$")


def _panels(
    groups: Any, width: float = 3.6, height: float = 2.8
) -> tuple[Figure, Iterator[tuple[Axes, Any]]]:
    """A figure with one titled panel for each group, at most four abreast."""
    columns = min(4, len(groups))
    rows = -(-len(groups) // columns)
    figure = Figure((width * columns + 2.4, height * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(len(groups))]
    for ax, (names, _) in zip(axes, groups, strict=True):
        ax.set_title(_literal(", ".join(names)), fontsize=10)
        ax.spines[["top", "right"]].set_visible(False)
    return figure, zip(axes, (group for _, group in groups), strict=True)


def _curves(runs: pd.DataFrame, panels: list[str], x: str) -> Figure:
    """Mean ACC and its standard deviation against column `x`, a line for each method."""
    figure, each_panel = _panels(runs.groupby(panels, sort=False))
    styles = {name: (f"C{i}", _MARKERS[i % len(_MARKERS)]) for i, name in enumerate(runs["method"].unique())}
    lines: dict[str, Any] = {}
    for ax, rows in each_panel:
        for name, own in rows.groupby("method", sort=False):
            acc = (100 * own["acc"]).groupby(own[x], sort=False).agg(["mean", "std"]).fillna(0)
            colour, marker = styles[name]
            lines[name] = ax.errorbar(
                acc.index, acc["mean"], acc["std"], c=colour, marker=marker, ms=4, lw=1.2
            )
        ax.set(xlabel=x, ylabel="ACC (%)")
    figure.legend(lines.values(), map(_literal, lines), loc="outside right upper", frameon=False, fontsize=8)
    return figure


def noise_figure(runs: pd.DataFrame) -> Figure:
    """ACC against the rate of noise, a panel for each set and kind. Clean runs start every line."""
    clean, noisy = runs[runs["rate"] == 0], runs[runs["rate"] > 0]
    panels = noisy[["set", "noise", "where"]].drop_duplicates()
    runs = pd.concat([noisy, clean.drop(columns=["noise", "where"]).merge(panels)])
    runs = runs.assign(noise=runs["noise"] + " (" + runs["where"] + ")", **{"noise (%)": 100 * runs["rate"]})
    return _curves(runs.sort_values("rate", kind="stable"), ["set", "noise"], "noise (%)")


def sweep_figure(runs: pd.DataFrame, points: Sequence[Point]) -> Figure:
    """ACC against each swept parameter."""
    swept = pd.DataFrame(
        [(point.method.label, point.base, _literal(point.param), _literal(point.value)) for point in points],
        columns=["method", "base", "param", "value"],
    ).merge(runs.assign(noise=noise_labels(runs)))
    return _curves(swept.assign(method=swept["base"]), ["set", "noise", "param"], "value")


def ablation_figure(runs: pd.DataFrame) -> Figure:
    """Bars of ACC, NMI and purity for each method."""
    groups = runs.assign(noise=noise_labels(runs)).groupby(["set", "noise"], sort=False)
    figure, each_panel = _panels(groups, 4.6, 1.2 + 0.35 * runs["method"].nunique())
    for ax, rows in each_panel:
        scores = (100 * rows[["acc", "nmi", "purity"]]).groupby(rows["method"].map(_literal), sort=False)
        mean, spread = scores.mean(), scores.std().fillna(0)
        places = np.arange(len(mean))
        for offset, score in zip((-0.27, 0, 0.27), mean, strict=True):
            ax.barh(places + offset, mean[score], 0.27, xerr=spread[score], error_kw={"lw": 0.8})
        ax.set_yticks(places, mean.index, fontsize=8)
        ax.set(xlim=(0, 100), xlabel="%", ylim=(len(mean) - 0.5, -0.5))
    bars: list[Any] = [container for container in ax.containers if hasattr(container, "patches")]
    figure.legend(bars, ["ACC", "NMI", "Purity"], loc="outside right upper", frameon=False)
    return figure


def training_figure(fits: Sequence[Snapshots]) -> Figure:
    """A row of t-SNE maps for each fit, coloured by class."""
    columns = max(len(fit.maps) for fit in fits)
    figure = Figure((2.6 * columns, 2.7 * len(fits)), layout="constrained")
    for row, fit in enumerate(fits):
        classes, names = pd.factorize(fit.truth)
        palette = mpl.colormaps["tab10"] if len(names) <= 10 else mpl.colormaps["turbo"].resampled(len(names))
        colours = np.where(classes[:, None] < 0, 0.7, palette(classes))
        for column, (moment, points) in enumerate(fit.maps.items()):
            ax = figure.add_subplot(len(fits), columns, row * columns + column + 1, xticks=[], yticks=[])
            ax.scatter(points[:, 0], points[:, 1], c=colours, s=5, linewidths=0)
            ax.set_title(_literal(moment), fontsize=9)
            ax.set_ylabel("" if column else _literal(fit.title), fontsize=9)
    return figure
