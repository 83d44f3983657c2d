"""report.html: one file that needs no network, rendered from a `Summary` alone."""

import os
import re
from collections.abc import Callable
from io import StringIO
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from viewmend import __version__
from viewmend.io.atomic import atomic_file
from viewmend.report import figures
from viewmend.report.attention import attention
from viewmend.report.colours import GREY, INK
from viewmend.report.page_data import page_data
from viewmend.report.summary import Summary
from viewmend.report.wording import count, join, percent

_GRID_ROWS, _GRID_COLUMNS = 30, 20  # what fits across a page of A4
_NOTES = 100
_METADATA = 12
_UNSTABLE = 0.6  # Hennig's (2007) clusterwise Jaccard under which a cluster is not to be trusted
_FOLDERS = re.compile(
    r"""^(?:[A-Za-z]:)?[^:]*[/\\](?=[^/\\:]+\.\w[^/\\:]*: )  # of the file that a note begins with
    | (?<![^\s'"(=])(?:[A-Za-z]:|~|\.\.?)?[/\\](?:[^\s/\\][^/\\,;:'"]*[/\\])+  # of any path from a root""",
    re.VERBOSE,
)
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


class _Grid(NamedTuple):
    """Counts by class (rows) and cluster (columns), their shares of the class, and what was left out."""

    counts: pd.DataFrame
    shares: pd.DataFrame
    cut: str


def write_report(summary: Summary, path: str | os.PathLike[str], force: bool = False) -> None:
    """Write the page to `path`, which must be free unless `force` is set."""
    environment = Environment(
        loader=PackageLoader("viewmend.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, counted=count, known=pd.notna, listed=join, grid=_grid)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    crossings = sorted(
        summary.metadata, key=lambda c: (not c.is_batch, -max(c.cluster_association, c.bad_association))
    )
    with atomic_file(path, force) as temporary:
        page = environment.get_template("report.html").render(
            summary=summary,
            version=__version__,
            attention=attention(summary),
            unstable=summary.clusters["cluster"][summary.clusters["stability"] < _UNSTABLE].tolist(),
            unstable_under=_UNSTABLE,
            left_out=_left_out(summary),
            notes=[_FOLDERS.sub("", note) for note in summary.notes[:_NOTES]],
            compared_views=_GRID_COLUMNS,
            charts=_charts(summary),
            metadata=crossings[:_METADATA],
            data=page_data(summary, {crossing.name for crossing in crossings[_METADATA:]}),
        )
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _left_out(summary: Summary) -> list[str]:
    """A sentence for each thing of which the page holds only a part."""
    work = summary.worklist
    choice = "the worst of each view and kind"
    parts = [
        (
            len(work.samples),
            summary.n_samples,
            "sample",
            "those with issues first, then a random draw",
            "labels.csv",
        ),
        (len(work.issues), work.row_counts.sum(), "row issue", choice, "issues.csv"),
        (len(work.cells), work.cell_counts.sum(), "bad cell", choice, "cell_issues.csv"),
        (_METADATA, len(summary.metadata), "metadata column", "the most telling", "summary.json"),
        (_NOTES, len(summary.notes), "reading note", "the first", "summary.json"),
    ]
    return [
        f"{held:,} of the {count(total, noun)}: {which}. All are in {file}."
        for held, total, noun, which, file in parts
        if held < total
    ]


def _grid(counts: pd.DataFrame) -> _Grid:
    rows = counts.sum(axis=1).rank(method="first", ascending=False).to_numpy() <= _GRID_ROWS
    columns = counts.sum().rank(method="first", ascending=False).to_numpy() <= _GRID_COLUMNS
    parts = [
        f"{kept.sum()} largest of {len(kept):,} {noun}"
        for kept, noun in ((rows, "classes"), (columns, "clusters"))
        if not kept.all()
    ]
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    return _Grid(counts.loc[rows, columns], shares.loc[rows, columns], " and the ".join(parts))


def _charts(summary: Summary) -> dict[str, Markup]:
    """The figures that have something to show, as SVG."""
    charts = {}
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
        if summary.k_scores:
            charts["k"] = _svg(figures.k_scores, 2.8, summary.k_scores, summary.n_clusters)
        if summary.curves:
            charts["training"] = _svg(figures.training, 1 + 0.3 * len(summary.curves), summary.curves)
    return charts


def _svg(draw: Callable[..., None], height: float, *data: Any) -> Markup:
    figure = FigureCanvasSVG(Figure((_WIDTH, height), dpi=72)).figure
    draw(figure.add_subplot(), *data)
    TightLayoutEngine(pad=0.5).execute(figure)  # a figure that holds an engine is drawn twice when saved
    buffer = StringIO()
    figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    text = buffer.getvalue()
    return Markup(text[text.index("<svg") :])  # matplotlib has escaped the text in it
