"""The samples, issues and columns that the page lets a user go through. Each part is bounded."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from viewmend.data.matrix import row_slices, take_rows, to_dense
from viewmend.data.views import Views
from viewmend.report import findings

_SAMPLES = 10_000
_SAMPLES_WITH_ISSUES = 6_000  # of those; the rest are drawn at random, so that the map keeps its shape
_ISSUES = 8_000
_CELLS = 4_000
_HISTOGRAMS = 300
_HISTOGRAM_SAMPLES = 2_000
_BINS = 20
_CELL_GROUPS = ["view", "column", "issue"]


class Histogram(NamedTuple):
    """A column's sound values, in bins of equal width from the lowest to the highest."""

    low: float
    high: float
    counts: list[int]


@dataclass(frozen=True, eq=False)
class Worklist:
    """Where there are too many issues, it keeps the worst of each view and kind.

    Attributes:
        samples: `findings.map_table`, by row of the data, with `sample` (the ID), `n_issues` (in all the
            data) and `level_0`, `level_1`, ... A sample that has no view has no place.
        classes: what else is known of those samples, by its name: labels, batch and metadata.
        issues, cells: lines of `find_issues` and `find_cell_issues` about those samples, with the sample's
            `row`. The issues also have the row of the `owner`, or -1; missing rows come last.
        histograms: by (view, column), for the columns of numbers that have the most bad cells.
        row_counts, cell_counts: the number of all issues by (view, issue) and (view, column, issue).
    """

    samples: pd.DataFrame
    classes: dict[str, pd.Categorical]
    issues: pd.DataFrame
    cells: pd.DataFrame
    histograms: dict[tuple[str, Any], Histogram]
    row_counts: pd.Series
    cell_counts: pd.Series

    @classmethod
    def draw(
        cls,
        model: Any,
        views: Views,
        issues: pd.DataFrame,
        cells: pd.DataFrame,
        classes: dict[str, pd.Categorical],
    ) -> Self:
        """From a model that was fitted on `views`, its tables of issues, and the samples' classes."""
        issues, cells = issues.reset_index(drop=True), cells.reset_index(drop=True)
        ids = np.arange(len(views)) if views.sample_ids is None else views.sample_ids
        row_of = pd.Series(np.arange(len(ids)), ids)
        row_of = row_of[~row_of.index.duplicated()]
        owners = issues["belongs_to"].dropna().map(row_of).reindex(issues.index, fill_value=-1)
        issues = issues.assign(
            row=row_of[issues["sample"]].to_numpy(),
            owner=owners.astype(int),
            issue=issues["issue"].where(owners < 0, "mix-up"),
        )
        cells = cells.assign(row=row_of[cells["sample"]].to_numpy())

        kept_issues = _worst(issues, ["view", "issue"], _ISSUES)
        kept_cells = _worst(cells, _CELL_GROUPS, _CELLS)
        named = [kept_issues["row"], kept_issues["owner"], kept_cells["row"]]
        wanted = pd.concat([pd.Series(rows.to_numpy(int)) for rows in named]).sort_index(kind="stable")
        rows = wanted[wanted >= 0].unique()[:_SAMPLES_WITH_ISSUES]
        size = (_SAMPLES - len(rows)) * len(views) // max(len(views) - len(rows), 1)  # some are drawn anyway
        samples = findings.map_table(model, None, size, rows)
        samples = samples.reindex(np.union1d(samples.index, rows))

        rows = samples.index.to_numpy()
        n_issues = np.bincount(np.r_[issues["row"], cells["row"]].astype(int), minlength=len(views))
        levels = {f"level_{level}": column for level, column in enumerate(model.levels_[rows].T)}
        cell_counts = cells[_CELL_GROUPS].value_counts(sort=False).sort_values(ascending=False)
        listed = _about(issues, kept_issues, rows, _ISSUES)
        return cls(
            samples.assign(sample=ids[rows], cluster=model.labels_[rows], n_issues=n_issues[rows], **levels),
            {name: known[rows] for name, known in classes.items()},
            listed.sort_values("issue", key=lambda issue: issue == "missing", kind="stable"),
            _worst(_about(cells, kept_cells, rows, _CELLS), _CELL_GROUPS, _CELLS),
            _histograms(model._arrange(views).views, model.clean_proba_ >= 0.5, cells, cell_counts),
            issues[["view", "issue"]].value_counts(),
            cell_counts,
        )


def _worst(table: pd.DataFrame, groups: list[str], most: int) -> pd.DataFrame:
    """The first line of each group, then the second of each, and so on."""
    rank = table.groupby(groups, sort=False).cumcount().to_numpy()
    return table.iloc[np.argsort(rank, kind="stable")[:most]]


def _about(table: pd.DataFrame, worst: pd.DataFrame, rows: np.ndarray, most: int) -> pd.DataFrame:
    """The lines about these rows, in the table's order; if they are too many, `worst` goes first."""
    table = table[table["row"].isin(rows)]
    return table.iloc[np.sort(np.argsort(~table.index.isin(worst.index), kind="stable")[:most])]


def _histograms(
    views: Views, sound: np.ndarray, cells: pd.DataFrame, counts: pd.Series
) -> dict[tuple[str, Any], Histogram]:
    wanted = counts.index.to_frame(index=False)[["view", "column"]].drop_duplicates().head(_HISTOGRAMS)
    size, histograms = min(_HISTOGRAM_SAMPLES, next(row_slices(views.matrices)).stop), {}
    for view, columns in wanted.groupby("view", sort=False)["column"]:
        v = views.names.index(view)
        names: list[Any] = views.columns[v] or list(range(views.widths[v]))
        rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(sound[:, v]))[:size])
        positions = [names.index(column) for column in columns]
        block = to_dense(take_rows(views.matrices[v], rows)[:, positions]).astype(float)
        bad = cells[(cells["view"] == view) & cells["row"].isin(rows)]
        for column, position, values in zip(columns, positions, block.T, strict=True):
            values = values[np.isfinite(values) & ~np.isin(rows, bad["row"][bad["column"] == column])]
            if len(values) and position not in views.codings[v]:
                low, high = values.min(), values.max()
                bars = np.histogram((values - low) / (high - low or 1), _BINS, (0, 1))[0]
                histograms[view, column] = Histogram(float(low), float(high), bars.tolist())
    return histograms
