"""What the page's scripts work on: a `Summary` as plain values, a table being a list for each column."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from viewmend.report.colours import GREY, category_colour
from viewmend.report.findings import Level, label_text
from viewmend.report.summary import Summary
from viewmend.report.worklist import Worklist

_MAP_STEPS = 9_999  # places are whole numbers up to this
_CLUSTERS = 200  # of a level: the largest
_MARKERS = 2_000  # of a level: each cluster's strongest
_CLASSES = 200  # of a way to colour the map: the commonest


def page_data(summary: Summary, hidden: set[str]) -> dict[str, Any]:
    """Issues name their samples by position in `samples`. The `hidden` metadata columns are left out."""
    work = summary.worklist
    samples, issues, cells = work.samples, work.issues, work.cells
    position = samples.index.get_indexer
    classes = {name: _classes(values) for name, values in work.classes.items() if name not in hidden}
    most = max(*summary.levels, *(len(key["names"]) for key in classes.values()), summary.n_clusters)
    return {
        "samples": _samples(samples),
        "classes": classes,
        "levels": [_level(level, samples[f"level_{i}"]) for i, level in enumerate(summary.level_tables)],
        "chosen": next(i for i, level in enumerate(summary.level_tables) if level.chosen),
        "rows": {
            "sample": position(issues["row"]).tolist(),
            "owner": position(issues["owner"]).tolist(),
            "says": issues["view_cluster"].tolist(),
            "clean": _rounded(issues["clean_proba"]),
            "belongsTo": _coded(issues["belongs_to"].map(str).where(issues["owner"] >= 0, "")),
            **{name: _coded(issues[name]) for name in ("view", "issue", "detail")},
        },
        "cells": _cells(work, position(cells["row"])),
        "histograms": [[view, str(column), *bars] for (view, column), bars in work.histograms.items()],
        "colours": [category_colour(index) for index in range(most)],
        "grey": GREY,
    }


def _samples(samples: pd.DataFrame) -> dict[str, Any]:
    places = samples[["x", "y"]] - samples[["x", "y"]].min()
    places = (places * _MAP_STEPS / (places.max(axis=None) or 1)).fillna(-1).round().astype(int)
    return {
        "id": samples["sample"].astype(str).tolist(),
        **places.to_dict("list"),
        "confidence": _rounded(samples["confidence"].fillna(0)),
        "issueCount": samples["n_issues"].tolist(),
    }


def _classes(known: pd.Categorical) -> dict[str, Any]:
    common = known.categories[np.sort(np.argsort(-known.value_counts().to_numpy(), kind="stable")[:_CLASSES])]
    return {
        "names": list(map(label_text, common)),
        "codes": common.get_indexer(known.astype(object)).tolist(),
    }


def _level(level: Level, labels: pd.Series) -> dict[str, Any]:
    filled = level.clusters[level.clusters["size"] > 0]
    clusters = filled.nlargest(_CLUSTERS, "size").sort_index()
    markers = level.markers[level.markers["cluster"].isin(clusters["cluster"])]
    markers = markers.sort_values("effect", key=abs, ascending=False, kind="stable")
    markers = markers.groupby("cluster").head(_MARKERS // max(len(clusters), 1))
    return {
        "count": len(filled),
        "labels": labels.tolist(),
        "clusters": {
            **clusters[["cluster", "size"]].to_dict("list"),
            **{name: _rounded(clusters[name], 3) for name in ("share", "confidence", "stability")},
        },
        "markers": {
            "cluster": markers["cluster"].tolist(),
            "effect": _rounded(markers["effect"]),
            "view": _coded(markers["view"]),
            "feature": _coded(markers["feature"]),
            "here": [float(f"{mean:.4g}") for mean in markers["mean_in_cluster"]],
            "elsewhere": [float(f"{mean:.4g}") for mean in markers["mean_elsewhere"]],
        },
    }


def _cells(work: Worklist, samples: np.ndarray) -> dict[str, Any]:
    cells = work.cells
    return {
        "sample": samples.tolist(),
        "clean": _rounded(cells["clean_proba"]),
        **{name: _coded(cells[name].map(str)) for name in ("view", "column", "issue", "detail")},
        **{name: list(map(_value, cells[name])) for name in ("value", "expected")},
    }


def _value(value: Any) -> float | str | None:
    """A cell as a number that JSON can hold, or else as text."""
    if pd.isna(value):
        return None
    return float(f"{value:.7g}") if isinstance(value, Real) and np.isfinite(float(value)) else str(value)


def _coded(texts: pd.Series) -> dict[str, list[Any]]:
    """Texts that repeat, each written once."""
    codes, names = pd.factorize(texts)
    return {"codes": codes.tolist(), "names": names.tolist()}


def _rounded(values: pd.Series, digits: int = 2) -> list[float | None]:
    return [None if pd.isna(value) else round(value, digits) for value in values.astype(float)]
