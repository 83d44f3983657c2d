"""report.html: one file that needs no network, rendered from a `Summary` alone."""

import os
import warnings
from collections.abc import Callable
from io import StringIO
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from viewmend import __version__
from viewmend.io.atomic import atomic_file
from viewmend.report import figures
from viewmend.report.colours import GREY, INK, RELIABILITY, categories, category_colour
from viewmend.report.summary import Summary
from viewmend.report.wording import count, percent

_MAX_CLUSTER_ROWS = 200
_MAX_MARKER_VIEWS = 8
_MAX_CHARTED_VIEWS = 24
_WIDTH = 4.6  # inches: half of a wide page, and still legible across a phone
_STYLE = {
    "svg.fonttype": "none",  # text stays text, which the browser draws in any script
    "svg.hashsalt": "viewmend",  # the same fit gives the same bytes
    "font.size": 9.5,
    "axes.edgecolor": GREY,
    "xtick.color": GREY,
    "ytick.color": GREY,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
}


def write_report(summary: Summary, path: str | os.PathLike[str], force: bool = False) -> None:
    """Write the page to `path`, which must be free unless `force` is set."""
    environment = Environment(
        loader=PackageLoader("viewmend.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, counted=count, colour=category_colour, known=pd.notna)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    with atomic_file(path, force) as temporary:
        page = environment.get_template("report.html").render(
            summary=summary,
            version=__version__,
            charts=_charts(summary),
            map=_map_data(summary.points),
            **_cluster_rows(summary),
        )
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _charts(summary: Summary) -> dict[str, Markup]:
    """The figures that have something to show, as SVG."""
    views, charts = summary.views, {}
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        if summary.n_clusters > 1:
            charts["sizes"] = _svg(figures.cluster_sizes, 2.3, summary.clusters)
        if 1 < len(views) <= _MAX_CHARTED_VIEWS:
            charts["weights"] = _svg(figures.view_weights, 0.7 + 0.33 * len(views), views)
            charts["bad_rows"] = _svg(figures.bad_rows, 0.7 + 0.33 * len(views), views)
        if summary.agreement is not None:
            charts["agreement"] = _svg(figures.agreement, _grid_height(summary.agreement), summary.agreement)
        if summary.k_scores:
            charts["k"] = _svg(figures.k_scores, 2.8, summary.k_scores, summary.n_clusters)
        if summary.curves:
            charts["training"] = _svg(figures.training, 1 + 0.3 * len(summary.curves), summary.curves)
        if summary.confusion is not None:
            charts["confusion"] = _svg(figures.confusion, _grid_height(summary.confusion), summary.confusion)
    return charts


def _svg(draw: Callable[..., None], height: float, *data: Any) -> Markup:
    figure = FigureCanvasSVG(Figure((_WIDTH, height), dpi=72)).figure
    draw(figure.add_subplot(), *data)
    TightLayoutEngine(pad=0.5).execute(figure)  # a figure that holds an engine is drawn twice when saved
    buffer = StringIO()
    figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    text = buffer.getvalue()
    return Markup(text[text.index("<svg") :])  # matplotlib has escaped the text in it


def _grid_height(table: pd.DataFrame) -> float:
    return min(1.3 + 0.3 * len(table), 4.4)


def _map_data(points: pd.DataFrame) -> dict[str, Any]:
    """What map.js draws: the points column by column, and a key for each way to colour them."""
    data = points[["x", "y", "confidence", "reliability"]].astype(float).round(3).to_dict("list")
    views, names = pd.factorize(points["worst_view"].to_numpy())
    data.update(
        sample=points["sample"].astype(str).tolist(),
        view=views.tolist(),
        viewNames=names.tolist(),
        ramp=[to_hex(colour) for colour in RELIABILITY(np.linspace(0, 1, 21))],
        unknown=GREY,
    )
    for column in points.columns.intersection(["cluster", "label"]):
        codes, key = categories(points, column)
        data[column] = {"codes": codes.tolist(), "key": key.round(3).to_dict("records")}
    return data


def _cluster_rows(summary: Summary) -> dict[str, Any]:
    """The table of clusters, cut to the largest clusters and the heaviest views that have markers."""
    filled = summary.clusters[summary.clusters["size"] > 0]
    clusters = filled.nlargest(_MAX_CLUSTER_ROWS, "size").sort_index()
    marked = summary.views[summary.views["view"].isin(summary.markers["view"])]
    shown = marked.nlargest(_MAX_MARKER_VIEWS, "weight").sort_index()["view"].tolist()
    markers: dict[int, dict[str, list[Any]]] = {cluster: {} for cluster in clusters["cluster"]}
    for marker in summary.markers.itertuples():
        if marker.cluster in markers and marker.view in shown:
            markers[marker.cluster].setdefault(marker.view, []).append(marker)
    cut = len(clusters) < len(filled) or len(shown) < len(marked)
    return {"clusters": clusters.to_dict("records"), "markers": markers, "clusters_cut": cut}
