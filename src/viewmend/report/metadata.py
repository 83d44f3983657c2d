"""Set what is known about the samples, and was never fitted on, against the clusters and the bad rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import chi2

from viewmend.data.codings import as_word
from viewmend.data.views import Views
from viewmend.report.wording import join, percent

BATCH = "batch"
_SHOWN_LEVELS = 12
_QUANTILES = 4
_CHANCE = 1e-3  # of an association, under which it is told
_CLUSTERS_FOLLOW = 0.5  # the association from which the clusters all but repeat a column
_BAD_ROWS_FOLLOW = 0.1


@dataclass(frozen=True, eq=False)
class Crossing:
    """One column against the results.

    Attributes:
        table: Samples by cluster and level. Numbers are cut into quartiles, and rare levels pooled.
        bad_share: For each of those levels, the share of samples that have a bad row.
        worst: The level with the most bad rows beyond its due, be it rare, and its share.
        cluster_association, bad_association: From 0, for no more than chance, to 1, where one of the two
            determines the other: their mutual information over the smaller entropy.
    """

    name: str
    is_batch: bool
    table: pd.DataFrame
    bad_share: pd.Series
    worst: tuple[str, float]
    cluster_association: float
    bad_association: float

    @property
    def clusters_follow(self) -> bool:
        return self.cluster_association >= _CLUSTERS_FOLLOW

    @property
    def bad_rows_follow(self) -> bool:
        return self.bad_association >= _BAD_ROWS_FOLLOW

    def to_dict(self) -> dict[str, Any]:
        facts = ("name", "is_batch", "cluster_association", "bad_association")
        return {name: getattr(self, name) for name in (*facts, "clusters_follow", "bad_rows_follow")} | {
            "levels": self.table.columns.tolist(),
            "samples_by_cluster": self.table.to_numpy().tolist(),
            "bad_share": self.bad_share.tolist(),
        }


def with_batch(views: Views, metadata: pd.DataFrame | None) -> pd.DataFrame:
    """The metadata with the views' batch as the first column, in place of a column that repeats it."""
    table = (
        pd.DataFrame(index=range(len(views)))
        if metadata is None
        else metadata.reset_index(drop=True).rename(columns=str)
    )
    if views.batch is None:
        return table
    codes = pd.factorize(views.batch)[0]
    same = [name for name in table if np.array_equal(pd.factorize(table[name])[0], codes)]
    name = same[0] if same else BATCH if BATCH not in table else f"fitted {BATCH}"
    return pd.concat([pd.Series(views.batch, name=name), table.drop(columns=same)], axis=1)


def _all_levels(column: pd.Series) -> pd.Categorical:
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > _SHOWN_LEVELS:
        ranges = pd.qcut(column.where(np.isfinite(column.astype(float))), _QUANTILES, duplicates="drop").array
        return ranges.rename_categories(lambda span: f"{span.left:.6g} to {span.right:.6g}")
    codes, levels = pd.factorize(column)
    return pd.Categorical(np.array([*map(as_word, levels), None], dtype=object)[codes])


def as_levels(column: pd.Series) -> pd.Categorical:
    """At most 12 levels: quartiles of numbers, or the commonest words and "other"."""
    levels = _all_levels(column)
    if len(levels.categories) <= _SHOWN_LEVELS:
        return levels
    common = [name for name in levels.value_counts().nlargest(_SHOWN_LEVELS - 1).index if name != "other"]
    return pd.Categorical(np.where(levels.isin(common) | levels.isna(), levels, "other"), [*common, "other"])


def cross(
    views: Views, metadata: pd.DataFrame | None, labels: np.ndarray, n_clusters: int, bad: np.ndarray
) -> list[Crossing]:
    """A crossing for each column but constant ones and IDs. `bad` marks the samples with a bad row."""
    found = []
    for j, (name, column) in enumerate(with_batch(views, metadata).items()):
        levels = _all_levels(column)
        known = (levels.codes >= 0) & (labels >= 0)
        if not 1 < len(levels.categories) <= known.sum() / 2:
            continue
        shown = as_levels(column)[known].remove_unused_categories()
        table = pd.crosstab(labels[known], shown).reindex(range(n_clusters), fill_value=0)
        table = table.set_axis(list(table.columns), axis=1).rename_axis(None)
        shares = pd.Series(np.bincount(shown.codes, bad[known]) / np.bincount(shown.codes), table.columns)
        tally = pd.Series(bad[known]).groupby(levels[known], observed=True).agg(["sum", "size", "mean"])
        level = (tally["sum"] - tally["size"] * bad[known].mean()).idxmax()
        worst = str(level), float(tally["mean"][level])
        measured = (association(levels.codes[known], other[known]) for other in (labels, bad))
        found.append(Crossing(str(name), views.batch is not None and j == 0, table, shares, worst, *measured))
    return found


def association(first: np.ndarray, second: np.ndarray) -> float:
    """Mutual information over the smaller entropy, both less what chance gives; 0 unless a G-test holds."""
    table = pd.crosstab(first, second).to_numpy()
    n, freedom = table.sum(), (table.shape[0] - 1) * (table.shape[1] - 1)
    rows, columns, joint = (_entropy(counts / n) for counts in (table.sum(1), table.sum(0), table))
    shared, chance = rows + columns - joint, freedom / (2 * n)
    if not freedom or chi2.sf(2 * n * shared, freedom) > _CHANCE:
        return 0.0
    return float(np.clip((shared - chance) / (min(rows, columns) - chance), 0, 1))


def _entropy(shares: np.ndarray) -> float:
    return float(-np.sum(shares[shares > 0] * np.log(shares[shares > 0])))


def sentences(crossings: list[Crossing]) -> str:
    """What the summary says of them, if anything."""
    parts = []
    if followed := [c.name for c in crossings if c.clusters_follow and not c.is_batch]:
        parts.append(
            f"The clusters follow {join(followed)}. If that is a run, site or device, and not what you are "
            f"looking for, pass it as --batch {followed[0]}."
        )
    for crossing in crossings:
        if crossing.is_batch and crossing.clusters_follow:
            parts.append(
                f"The clusters still follow {crossing.name}: the batches hold different types, or differ in "
                "a way that no shift or factor removes."
            )
        if crossing.bad_rows_follow:
            worst, share = crossing.worst[0], percent(crossing.worst[1])
            advice = "" if crossing.is_batch else f" If that is a batch, pass --batch {crossing.name}."
            parts.append(
                f"Bad rows gather where {crossing.name} is {worst} ({share} of those samples).{advice}"
            )
    return " ".join(parts)
