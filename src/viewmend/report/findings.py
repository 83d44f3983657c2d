"""The numbers behind each figure, measured from a fitted model. All are small at any sample count."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from viewmend.data.assessment import Assessment
from viewmend.errors import InputError
from viewmend.estimators.markers import find_markers, sample_clusters
from viewmend.estimators.parameters import check_column_types
from viewmend.report.map import lay_out

_MAP_SAMPLES = 3_000
_MAP_SAMPLES_A_CLUSTER = 30
_MAX_CLASSES = 200
_CURVE_POINTS = 60


class Level(NamedTuple):
    """A `cluster_table` and a `marker_table` for one column of `levels_`; `chosen` if that is `labels_`."""

    clusters: pd.DataFrame
    markers: pd.DataFrame
    chosen: bool


def cluster_table(model: Any) -> pd.DataFrame:
    """A row a cluster: `cluster`, `size`, `share` of those clustered, mean `confidence` and `stability`."""
    table = _sizes(model.labels_, model.n_clusters_)
    confidence = np.bincount(model.labels_ + 1, model.confidence_, model.n_clusters_ + 1)[1:]
    stability = np.nan if model.support_ is None else model.support_.stability.astype(float)
    return table.assign(confidence=confidence / table["size"], stability=stability)


def _sizes(labels: np.ndarray, n_clusters: int = 0) -> pd.DataFrame:
    size = np.bincount(labels + 1, minlength=n_clusters + 1)[1:]
    return pd.DataFrame({"cluster": np.arange(len(size)), "size": size, "share": size / size.sum()})


def level_tables(model: Any, X: Any, sound: np.ndarray, top: int) -> list[Level]:
    """The levels from coarse to fine. Only the chosen one has confidence and stability."""
    chosen = (model.levels_ == model.labels_[:, None]).sum(axis=0).argmax()
    return [
        Level(cluster_table(model), marker_table(model, X, sound, top, model.labels_), True)
        if level == chosen
        else Level(
            _sizes(labels).assign(confidence=np.nan, stability=np.nan),
            marker_table(model, X, sound, top, labels),
            False,
        )
        for level, labels in enumerate(model.levels_.T)
    ]


def marker_table(model: Any, X: Any, sound: np.ndarray, top: int, labels: np.ndarray) -> pd.DataFrame:
    """What `model.find_markers(X, top)` gives, from these clusters and the rows that are `sound`."""
    views, kinds = model._corrected(X).views, [model.view_kinds_[name] for name in model.view_names_]
    return find_markers(views, labels, sound, top, check_column_types(model.column_types, views), kinds)


def weight_table(model: Any) -> pd.DataFrame:
    """A row a view: `view`, `kind` and `weight`."""
    kinds = [model.view_kinds_[name] for name in model.view_names_]
    return pd.DataFrame({"view": model.view_names_, "kind": kinds, "weight": model.view_weights_})


def view_table(model: Any, threshold: float = 0.5) -> pd.DataFrame:
    """`weight_table` with counts. `bad_share` is of the rows that are there, `missing_share` of all."""
    missing = model.missing_
    bad = (model.clean_proba_ < threshold) & ~missing
    table = weight_table(model).assign(bad=bad.sum(axis=0), missing=missing.sum(axis=0))
    return table.assign(
        bad_share=table["bad"] / (len(missing) - table["missing"]),
        missing_share=table["missing"] / len(missing),
    )


def agreement_table(model: Any, X: Any) -> pd.DataFrame:
    """For each pair of views, the share of samples whose two rows point to the same cluster.

    The last column compares each view with the final clusters. Only rows that look sound by themselves
    count, so garbage is left out and conflicts are not. NaN where a pair has no such sample.
    """
    found = Assessment(*map(np.asarray, model.assess(X)))
    votes = np.where(found.look_proba >= 0.5, found.view_cluster, -1)
    votes = np.column_stack([votes, found.proba.argmax(axis=1)])
    cast = votes >= 0
    both = cast.T[:-1].astype(float) @ cast
    same = np.array([((votes == vote[:, None]) & cast).sum(axis=0) for vote in votes.T[:-1]])
    names = list(model.view_names_)
    return pd.DataFrame(same / np.where(both, both, np.nan), names, [*names, "final"])


def map_table(
    model: Any, labels: ArrayLike | None = None, size: int = _MAP_SAMPLES, keep: ArrayLike = ()
) -> pd.DataFrame:
    """About `size` random samples, small clusters, and the rows to `keep`, laid out and indexed by row.

    `reliability` is the lowest clean probability among the sample's rows, and `worst_view` is that row's
    view. There is a `label` column where labels are given.
    """
    floor = min(_MAP_SAMPLES_A_CLUSTER, 2 * _MAP_SAMPLES // model.n_clusters_)
    rows = np.union1d(sample_clusters(model.labels_, size, floor), keep).astype(int)
    rows = rows[model.labels_[rows] >= 0]
    clean = np.where(model.missing_[rows], np.inf, model.clean_proba_[rows])
    table = pd.DataFrame(lay_out(model.embedding_[rows], model.labels_[rows]), rows, ["x", "y"]).assign(
        cluster=model.labels_[rows],
        confidence=model.confidence_[rows],
        reliability=clean.min(axis=1),
        worst_view=np.array(model.view_names_)[clean.argmin(axis=1)],
    )
    return table if labels is None else table.assign(label=as_classes(labels, model)[rows].astype(object))


def confusion_table(model: Any, labels: ArrayLike) -> pd.DataFrame:
    """Samples by known class (rows) and cluster (columns), ordered so that matches run diagonally.

    Samples without a class or a cluster are left out, and so are the rarest of very many classes.
    """
    known = as_classes(labels, model)
    codes, classes = known.codes.astype(int), known.categories
    common = np.sort(np.argsort(-np.bincount(codes + 1)[1:], kind="stable")[:_MAX_CLASSES])
    if not len(common):
        raise InputError("No sample has a known class.")
    keep = np.isin(codes, common) & (model.labels_ >= 0)
    counts = np.zeros((len(common), model.n_clusters_), int)
    np.add.at(counts, (np.searchsorted(common, codes[keep]), model.labels_[keep]), 1)
    order = np.lexsort((-counts.max(axis=0), counts.argmax(axis=0)))
    return pd.DataFrame(counts[:, order], [label_text(name) for name in classes[common]], order)


def loss_curves(model: Any) -> dict[str, pd.Series]:
    """Each loss term over its records, averaged in runs where there are many."""
    curves = {}
    for term, values in model.history_.items():
        if len(values):
            run = -(-len(values) // _CURVE_POINTS)
            curves[term] = pd.Series(values, dtype=float).groupby(np.arange(len(values)) // run * run).mean()
    return curves


def label_text(label: object) -> str:
    """A class as people write it: 3.0 from a numeric file is "3"."""
    return str(label).removesuffix(".0") if isinstance(label, float | np.floating) else str(label)


def as_classes(labels: ArrayLike, model: Any) -> pd.Categorical:
    """The known class of each fitted sample; None and NaN are unknown."""
    if np.shape(labels) != model.labels_.shape:
        raise InputError(
            f"Expected a label for each of the {len(model.labels_):,} fitted samples, "
            f"got an array of shape {np.shape(labels)}."
        )
    return pd.Categorical(labels)
