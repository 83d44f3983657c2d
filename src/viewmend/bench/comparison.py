"""Mean and spread over seeds, as Markdown and LaTeX."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from viewmend.bench.sets import Noise

_PERCENTAGES = {"acc": "ACC", "nmi": "NMI", "ari": "ARI", "purity": "Purity"}
_EXTRAS = {
    "auroc": ("AUROC", "{:.3f}"),
    "false_alarms": ("False alarms", "{:.1%}"),
    "warm_acc": ("Warm-start ACC", "{:.1%}"),
    "k": ("k", "{:.3g}"),
    "seconds": ("Seconds", "{:.2f}"),
}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"} | {c: "\\" + c for c in "&%$#_{}"}
LEGEND = "Mean ± standard deviation over seeds, in percent. The best mean under each noise is bold."


class Comparison(NamedTuple):
    """Text cells, whose first two columns name the noise and the method, and which cells are the best."""

    title: str
    cells: pd.DataFrame
    best: pd.DataFrame


def tables(results: pd.DataFrame, overview: bool = True) -> Iterator[Comparison]:
    """ACC of all sets side by side where there are several, then every score of each set."""
    results = results.assign(Noise=noise_labels(results), Method=results["method"])
    if overview and results["set"].nunique() > 1:
        yield _table("ACC", results, {name: rows["acc"] for name, rows in results.groupby("set", sort=False)})
    for name, rows in results.groupby("set", sort=False):
        table = _table(str(name), rows, {title: rows[score] for score, title in _PERCENTAGES.items()})
        groups = rows.groupby(["Noise", "Method"], sort=False)
        for score, (title, form) in _EXTRAS.items():
            if rows[score].notna().any():
                means = groups[score].mean().astype(float)
                table.cells[title] = means.map(form.format).str.rstrip("%").where(means.notna(), "")
        table.cells["Runs"] = groups["acc"].count().astype(str)
        if rows["error"].notna().any():
            table.cells["Failed"] = groups["error"].count().astype(str)
        yield table


def noise_labels(results: pd.DataFrame) -> list[str]:
    """Each row's noise in words."""
    return [Noise(*row).label for row in results[["noise", "rate", "where"]].to_numpy()]


def _table(title: str, rows: pd.DataFrame, columns: dict[str, pd.Series]) -> Comparison:
    rows = rows.iloc[pd.factorize(rows["Noise"])[0].argsort(kind="stable")]
    scores = 100 * pd.DataFrame(columns, index=rows.index)
    groups = scores.groupby([rows["Noise"], rows["Method"]], sort=False)
    mean, spread = groups.mean().round(1), groups.std()
    cells = mean.map("{:.1f}".format) + spread.map(" ± {:.1f}".format).where(spread.notna(), "")
    return Comparison(title, cells.where(mean.notna(), ""), mean == mean.groupby(level=0).transform("max"))


def _rows(table: Comparison) -> Iterator[list[tuple[str, bool]]]:
    best = table.best.reindex(columns=table.cells.columns, fill_value=False)
    yield [(str(name), False) for name in [*table.cells.index.names, *table.cells.columns]]
    for names, cells, bold in zip(table.cells.index, table.cells.to_numpy(), best.to_numpy(), strict=True):
        yield [*((name, False) for name in names), *zip(cells, bold, strict=True)]


def to_markdown(results: pd.DataFrame) -> str:
    """All tables as GitHub-flavoured Markdown."""

    def escape(text: str) -> str:
        return re.sub(r"[\\`*<\[|]|\b_|_\b", r"\\\g<0>", text)

    parts = [LEGEND]
    for table in tables(results):
        lines = [
            [f"**{escape(text)}**" if bold else escape(text) for text, bold in row] for row in _rows(table)
        ]
        lines.insert(1, ["---"] * 2 + ["---:"] * table.cells.shape[1])
        parts += [f"## {escape(table.title)}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
    return "\n\n".join(parts) + "\n"


def to_latex(results: pd.DataFrame) -> str:
    """All tables as LaTeX floats, which need the booktabs package."""

    def escape(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    parts = []
    for table in tables(results):
        head, *body = (
            " & ".join(rf"\textbf{{{escape(text)}}}" if bold else escape(text) for text, bold in row) + r" \\"
            for row in _rows(table)
        )
        parts += [
            r"\begin{table*}\centering\footnotesize",
            rf"\caption{{{escape(f'{table.title}. {LEGEND}')}}}",
            rf"\begin{{tabular}}{{ll{'r' * table.cells.shape[1]}}}",
            *[r"\toprule", head, r"\midrule", *body, r"\bottomrule"],
            "\\end{tabular}\n\\end{table*}\n",
        ]
    return "\n".join(parts)
