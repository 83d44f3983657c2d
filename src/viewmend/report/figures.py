"""Each figure, drawn on the axes it is given from a table of `report.findings`.

Users' text is always drawn with `**_PLAIN`, so that `$x$` is never read as mathematics.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator, PercentFormatter

from viewmend.report.colours import BLUE, GREY, INK, RED, RELIABILITY, categories, category_colour
from viewmend.report.wording import percent, short_names

_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_MAX_TICKS = 24
_MAX_WRITTEN = 12  # rows or columns of a grid whose cells still have room for their numbers


def embedding(ax: Axes, points: pd.DataFrame, colour: str) -> None:
    """The map, coloured by its `cluster`, `reliability` or `label` column."""
    style: dict[str, Any] = {"s": np.clip(12_000 / len(points), 5, 30), "linewidths": 0}
    if colour == "reliability":
        dots = ax.scatter(points.x, points.y, c=points[colour], cmap=RELIABILITY, vmin=0, vmax=1, **style)
        ax.figure.colorbar(dots, ax=ax, shrink=0.6, label="Lowest clean probability")
    else:
        codes, key = categories(points, colour)
        ax.scatter(points.x, points.y, c=np.append(key["colour"], GREY)[codes], **style)
        text: dict[str, Any] = {"ha": "center", "va": "center", "size": 9 if len(key) < 30 else 6, **_PLAIN}
        halo = [withStroke(linewidth=2, foreground="white")]
        for x, y, name in zip(key["x"][:200], key["y"], short_names(key["name"]), strict=False):
            ax.text(x, y, name, color=INK, path_effects=halo, **text)
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="datalim")
    ax.spines[:].set_visible(False)


def cluster_sizes(ax: Axes, clusters: pd.DataFrame) -> None:
    """A bar a cluster in the colours of the map or, for many clusters, their sizes in falling order."""
    if len(clusters) <= _MAX_TICKS:
        colours = list(map(category_colour, clusters["cluster"]))
        ax.bar(clusters["cluster"], clusters["size"], color=colours)
        ax.set(xlabel="Cluster", ylabel="Samples", xlim=(-0.7, len(clusters) - 0.3))
    else:
        ax.stairs(np.sort(clusters["size"])[::-1], fill=True, color=BLUE)
        ax.set(xlabel="Clusters, from the largest to the smallest", ylabel="Samples", xlim=(0, len(clusters)))
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter("{x:,.0f}")
    _open(ax)


def markers(ax: Axes, found: pd.DataFrame) -> None:
    """The effect of each marker in `found`, which holds one cluster's."""
    found = found.sort_values("effect", ascending=False)
    names = list(
        map("{} ({})".format, short_names(found["feature"]), short_names(found["view"]), strict=False)
    )
    _bars(ax, names, found["effect"], np.where(found["effect"] > 0, BLUE, RED))
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.set_xlabel("Difference from other clusters (standard deviations)")
    if found.empty:
        ax.text(0.5, 0.5, "No feature stands out", ha="center", transform=ax.transAxes)


def view_weights(ax: Axes, views: pd.DataFrame) -> None:
    """Each view's weight in the clustering."""
    _share_bars(ax, short_names(views["view"]), views["weight"], BLUE)
    ax.set_xlabel("Weight in the clustering")


def bad_rows(ax: Axes, views: pd.DataFrame) -> None:
    """Each view's share of bad rows among those that are there; its missing share is under its name."""
    names = [
        name + (f"\n({percent(missing)} missing)" if missing else "")
        for name, missing in zip(short_names(views["view"]), views["missing_share"], strict=True)
    ]
    _share_bars(ax, names, views["bad_share"], RED)
    ax.set_xlabel("Bad rows, of those present")


def agreement(ax: Axes, table: pd.DataFrame) -> None:
    """How often two views point to the same cluster. A view always agrees with itself: that is blank."""
    shares = table.mask(np.eye(len(table), table.shape[1], dtype=bool))
    _grid(ax, shares, shares.map(lambda share: "" if pd.isna(share) else f"{share:.0%}"))
    ax.axvline(len(table) - 0.5, color="white", linewidth=4)


def confusion(ax: Axes, table: pd.DataFrame) -> None:
    """Known classes against clusters; the shade is the share of the class."""
    _grid(ax, table.div(table.sum(axis=1), axis=0), table.map(lambda n: _compact(n) if n else ""))
    ax.set(xlabel="Cluster", ylabel="Label")


def k_scores(ax: Axes, scores: dict[int, float], chosen: int) -> None:
    """The score of each number of clusters that was tried, with the chosen one marked."""
    ax.plot(*zip(*sorted(scores.items()), strict=True), "o-", color=BLUE, markersize=3.5, linewidth=1.2)
    label = "no groups found" if chosen == 1 else f"chosen: {chosen}"
    ax.axvline(chosen, color=RED, linewidth=1, linestyle="--", label=label)
    ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    ax.set(xlabel="Number of clusters", ylabel="Score (higher is better)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _open(ax)


def training(ax: Axes, curves: dict[str, pd.Series]) -> None:
    """A lane for each "stage/term", on its own scale and with its first and last value; a colour a stage."""
    stages = list(dict.fromkeys(term.rpartition("/")[0] for term in curves))
    for lane, (term, curve) in enumerate(curves.items()):
        low, high = curve.min(), curve.max()
        colour = category_colour(stages.index(term.rpartition("/")[0]))
        marker = "o" if len(curve) == 1 else ""
        heights = lane - 0.75 * (curve - (low + high) / 2) / (high - low or 1)
        ax.plot(np.linspace(0, 1, len(curve)), heights, color=colour, linewidth=1.2, marker=marker)
        ax.text(1.03, lane, f"{curve.iloc[0]:.3g} → {curve.iloc[-1]:.3g}", va="center", size="small")
    names = [term.replace("_", " ").replace("/", ": ") for term in curves]
    ax.set_yticks(range(len(curves)), names, size="small")
    ax.set_xticks([0, 1], ["start", "end"])
    ax.hlines(np.arange(len(curves) - 1) + 0.5, 0, 1, color=GREY, linewidth=0.4)
    ax.set(xlabel="Progress of the stage", xlim=(0, 1), ylim=(len(curves) - 0.5, -0.5))
    ax.tick_params(axis="y", length=0)
    _open(ax)


def image_rows(ax: Axes, images: np.ndarray, names: list[str]) -> None:
    """A named row of pictures for each entry of (rows, m, height, width), on the first row's grey scale."""
    rows, _, height, _ = images.shape
    gap = max(1, height // 8)
    spaced = np.pad(images, [(0, 0), (0, 0), (0, gap), (0, gap)], constant_values=np.nan)
    sheet = np.block(list(map(list, spaced)))[:-gap, :-gap]
    ax.imshow(sheet, cmap="gray", vmin=np.nanmin(images[0]), vmax=np.nanmax(images[0]), interpolation="none")
    ax.set_xticks([])
    ax.set_yticks(np.arange(rows) * (height + gap) + (height - 1) / 2, names)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _share_bars(ax: Axes, names: list[str], shares: pd.Series, colour: str) -> None:
    ax.bar_label(_bars(ax, names, shares, colour), list(map(percent, shares)), padding=3)
    ax.set_xlim(0, min(max(1.25 * shares.max(), 0.1), 1))
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _bars(ax: Axes, names: list[str], values: pd.Series, colour: Any) -> BarContainer:
    bars = ax.barh(range(len(names)), values, height=0.65, color=colour)
    ax.set_yticks(range(len(names)), names, **_PLAIN)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    _open(ax)
    return bars


def _grid(ax: Axes, shares: pd.DataFrame, texts: pd.DataFrame) -> None:
    """A heat map of shares from 0 to 1, with `texts` in its cells where they fit and a key where not."""
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    size = "medium" if max(shares.shape) < 8 else "small"
    if max(shares.shape) <= _MAX_WRITTEN:
        for (row, column), text in np.ndenumerate(texts.to_numpy()):
            if text:
                colour = "white" if shares.iat[row, column] > 0.6 else INK
                ax.text(column, row, text, ha="center", va="center", color=colour, size=size, in_layout=False)
    else:
        ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1), shrink=0.7, ticks=[0, 0.5, 1])
    (rows, row_names), (columns, column_names) = _ticks(shares.index), _ticks(shares.columns)
    longest = max(map(len, column_names))
    crowded = longest > 2 and longest * len(columns) > 36
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(columns, column_names, size=size, **slant, **_PLAIN)
    ax.set_yticks(rows, row_names, size=size, **_PLAIN)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _ticks(names: pd.Index) -> tuple[range, list[str]]:
    """Evenly spaced positions that end at the last name, and their names."""
    step = 1 if len(names) <= _MAX_TICKS else -(-len(names) // 10)
    positions = range((len(names) - 1) % step, len(names), step)
    return positions, short_names(names[positions])


def _compact(n: int) -> str:
    return str(n) if n < 10_000 else f"{n / 1000:.0f}k"


def _open(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
