"""Everything that the page, summary.json and the terminal say about a fit, measured once."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from viewmend import __version__
from viewmend.cluster.support import FIRMNESS
from viewmend.data.views import Views
from viewmend.metrics import evaluate
from viewmend.report import findings
from viewmend.report.faults import Faults
from viewmend.report.metadata import Crossing, as_levels, cross, sentences, with_batch
from viewmend.report.wording import count, join, percent
from viewmend.report.worklist import Worklist

_MARKERS = 5
_WORST_ISSUES = 6  # of each kind
_WORST_CELLS = 20  # each the worst of its column and kind
_AGREEMENT_SAMPLES = 2_000
_RUNNERS_UP = 2
_NAMED_VIEWS = 4


@dataclass(frozen=True, eq=False)
class Summary:
    """The findings of one fit, in tables whose size does not grow with the samples.

    `report.findings` describes the tables. `agreement` is None with one view or one cluster; `scores` and
    `confusion` are None without labels. `k_scores` is empty when the number of clusters was given.
    `levels` has the number of clusters at each level, and `firmness` is None where the method does not tell.
    `name` is the data set's, and `mending` says what was mended, if anything was.
    """

    method: str
    n_samples: int
    threshold: float
    clusters: pd.DataFrame
    views: pd.DataFrame
    markers: pd.DataFrame
    agreement: pd.DataFrame | None
    n_flagged: int
    issue_counts: dict[str, int]
    worst_issues: pd.DataFrame
    k_scores: dict[int, float]
    curves: dict[str, pd.Series]
    scores: dict[str, float] | None
    confusion: pd.DataFrame | None
    notes: list[str]
    faults: Faults
    worst_cells: pd.DataFrame
    levels: list[int]
    firmness: str | None
    other_groupings: list[str]
    name: str
    level_tables: list[findings.Level]
    worklist: Worklist
    mending: str = ""
    metadata: list[Crossing] = field(default_factory=list)

    @property
    def points(self) -> pd.DataFrame:
        """The samples on the map."""
        return self.worklist.samples.dropna(subset="x")

    @property
    def n_clusters(self) -> int:
        return len(self.clusters)

    @property
    def n_unclustered(self) -> int:
        """The number of samples that have no view, and so no cluster."""
        return self.n_samples - int(self.clusters["size"].sum())

    @property
    def runners_up(self) -> list[int]:
        """The numbers of clusters that scored best, the chosen one apart."""
        ranked = sorted(self.k_scores, key=lambda k: -self.k_scores[k])
        return [k for k in ranked if k != self.n_clusters][:_RUNNERS_UP]

    def sentences(self) -> list[str]:
        """The plain summary: the groups, the faults, what is missing, the weights and the scores."""
        parts = self.faults.around([self._groups(), self._support(), self._bad_rows()])
        parts = [*parts, self._metadata(), self._missing(), self._weights(), self._scores()]
        return [part for part in parts if part]

    def about_groups(self) -> list[str]:
        """The sentences that tell how far to believe the groups."""
        parts = self._support(), self._metadata(), self._groups(), self._weights(), self._scores()
        return [part for part in parts if part]

    def to_dict(self) -> dict[str, Any]:
        """The content of summary.json: plain Python values, with None for what is undefined."""
        agreement, confusion = self.agreement, self.confusion
        return {
            "version": __version__,
            "name": self.name,
            "method": self.method,
            "summary": self.sentences(),
            "n_samples": self.n_samples,
            "n_clusters": self.n_clusters,
            "n_unclustered": self.n_unclustered,
            "n_flagged": self.n_flagged,
            "threshold": self.threshold,
            "clusters": _records(self.clusters),
            "views": _records(self.views),
            "issue_counts": self.issue_counts,
            "worst_issues": _records(self.worst_issues),
            **self.faults.to_dict(),
            "worst_cells": _records(self.worst_cells),
            "levels": self.levels,
            "firmness": self.firmness,
            "other_groupings": self.other_groupings,
            "metadata": [crossing.to_dict() for crossing in self.metadata],
            "markers": _records(self.markers),
            "agreement": None if agreement is None else _grid(agreement),
            "k_scores": _records(pd.DataFrame(self.k_scores.items(), columns=["k", "score"])),
            "runners_up": self.runners_up,
            "scores": self.scores,
            "confusion": None if confusion is None else _grid(confusion),
            "notes": self.notes,
        }

    def _groups(self) -> str:
        data = f"{count(self.n_samples, 'sample')} in {count(len(self.views), 'view')}"
        if self.n_clusters == 1:
            return f"No groups found among {data}." if self.k_scores else f"All {data} form one cluster."
        filled = self.clusters["size"][self.clusters["size"] > 0]
        low, high = filled.min(), filled.max()
        sizes = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        text = f"{data} fall into {count(len(filled), 'cluster')} of {sizes} samples."
        if len(filled) < self.n_clusters:
            text += f" Another {self.n_clusters - len(filled):,} stayed empty."
        if self.runners_up:
            text += f" The number was chosen from the data; next best: {join(self.runners_up)}."
        return text

    def _support(self) -> str:
        parts = [FIRMNESS[self.firmness]] if self.firmness else []
        if others := [k for k in self.levels if k != self.n_clusters]:
            parts.append(f"Other levels have {join(others)} clusters.")
        if self.other_groupings:
            parts.append(
                f"The samples group differently in {join(self.other_groupings)}; to see how, give such a "
                "view more weight, or cluster it alone."
            )
        return " ".join(parts)

    def _bad_rows(self) -> str:
        if not self.n_flagged:
            conflicts = count(self.issue_counts.get("conflict", 0), "row")
            doubt = f", though views conflict in {conflicts}" if "conflict" in self.issue_counts else ""
            return f"No row was flagged as bad{doubt}."
        return (
            f"{count(self.n_flagged, 'sample')} ({percent(self.n_flagged / self.n_samples)}) "
            f"{'has' if self.n_flagged == 1 else 'have'} a bad row. "
            f"Bad rows make up {self._largest('bad_share')}."
        )

    def _metadata(self) -> str:
        return sentences(self.metadata)

    def _missing(self) -> str:
        if not self.views["missing"].any():
            return ""
        text = f"Missing rows, which do not count as bad: {self._largest('missing_share')}."
        if self.n_unclustered:
            text += f" With no view at all, {count(self.n_unclustered, 'sample')} got no cluster."
        return text

    def _weights(self) -> str:
        if len(self.views) == 1 or self.n_clusters == 1:
            return ""
        if self.views["weight"].max() < 1.2 * self.views["weight"].min():
            return "The views weigh about the same in the clustering."
        best = self.views.loc[self.views["weight"].idxmax()]
        return f"The view that weighs most in the clustering is {best['view']} ({percent(best['weight'])})."

    def _scores(self) -> str:
        if self.scores is None:
            return ""
        scores = (f"{name.upper()} {self.scores[name]:.3f}" for name in ("acc", "nmi", "ari"))
        return f"Against the given labels, which the fit never saw: {', '.join(scores)}."

    def _largest(self, share: str, most: int = 3) -> str:
        """The views with the largest values in a column, as in: 12% of rna and 3% of protein."""
        views = self.views[self.views[share] > 0].sort_values(share, ascending=False, kind="stable")
        parts = [f"{percent(value)} of {name}" for name, value in views[["view", share]].to_numpy()[:most]]
        if len(views) > most:
            parts.append(f"some of {count(len(views) - most, 'other view')}")
        return join(parts)


def summarize(
    model: Any,
    views: Views,
    issues: pd.DataFrame,
    threshold: float = 0.5,
    cell_issues: pd.DataFrame | None = None,
    name: str | None = None,
    metadata: pd.DataFrame | None = None,
) -> Summary:
    """Measure what there is to say about a fit.

    Args:
        model: an estimator that was fitted on `views`.
        views: the data. Where it holds labels, the clusters are scored against them.
        issues: the result of `model.find_issues(views, threshold)`.
        threshold: a row whose clean probability is lower counts as bad.
        cell_issues: the result of `model.find_cell_issues(views, threshold)`, if it is at hand.
        name: the data set's name, for the report's title. The views' names by default.
        metadata: what else is known about the samples, a row each, to set against the results.
    """
    cell_issues = model.find_cell_issues(views, threshold) if cell_issues is None else cell_issues
    labels = scores = confusion = agreement = None
    if views.labels is not None and pd.notna(views.labels).any():
        labels = findings.as_classes(views.labels, model)
        scores = evaluate(np.where(labels.isna(), np.nan, labels.codes), model.labels_)
        confusion = findings.confusion_table(model, labels)
    if len(model.view_names_) > 1 and model.n_clusters_ > 1:
        rows = np.random.default_rng(0).choice(len(views), min(len(views), _AGREEMENT_SAMPLES), replace=False)
        agreement = findings.agreement_table(model, views[np.sort(rows)])
    worst = issues.groupby("issue", observed=True).head(_WORST_ISSUES)
    sound = model.clean_proba_ >= threshold
    levels = findings.level_tables(model, views, sound & ~model.missing_, _MARKERS)
    chosen = next(level for level in levels if level.chosen)
    per_view = findings.view_table(model, threshold).assign(columns=model.layout_.widths)
    faults, support = Faults.from_tables(per_view.to_dict("records"), issues, cell_issues), model.support_
    cells = cell_issues.drop_duplicates(["view", "column", "issue"]).head(_WORST_CELLS)
    bad = (~sound & ~model.missing_).any(axis=1)
    crossings, known = (
        cross(views, metadata, model.labels_, model.n_clusters_, bad),
        with_batch(views, metadata),
    )
    classes = {} if labels is None else {"label": labels}
    classes = classes | {c.name: as_levels(known[c.name]) for c in crossings if c.name not in classes}
    return Summary(
        method=type(model).__name__,
        n_samples=len(views),
        threshold=threshold,
        clusters=chosen.clusters,
        views=per_view.assign(bad_cells=list(map(faults.bad_cells, model.view_names_))),
        markers=chosen.markers,
        agreement=agreement,
        n_flagged=int(bad.sum()),
        issue_counts={str(kind): int(n) for kind, n in issues["issue"].value_counts().items() if n},
        worst_issues=worst[worst["issue"] != "missing"],
        k_scores={int(k): float(score) for k, score in sorted(model.k_scores_.items())},
        curves=findings.loss_curves(model),
        scores=scores,
        confusion=confusion,
        notes=list(views.notes),
        faults=faults,
        worst_cells=cells[["sample", "view", "column", "issue", "clean_proba", "detail"]],
        levels=(model.levels_.max(axis=0) + 1).tolist(),
        firmness=None if support is None else support.firmness,
        other_groupings=[] if support is None else [model.view_names_[v] for v in support.other_groupings],
        name=name or join(views.names, _NAMED_VIEWS),
        level_tables=levels,
        worklist=Worklist.draw(model, views, issues, cell_issues, classes),
        metadata=crossings,
    )


def _defined(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna() & ~table.isin([float("inf"), float("-inf")]), None)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return _defined(table).to_dict("records")


def _grid(table: pd.DataFrame) -> dict[str, list[Any]]:
    rows, columns = table.index.tolist(), table.columns.tolist()
    return {"rows": rows, "columns": columns, "values": _defined(table).to_numpy().tolist()}
