"""The part of summary.json that needs only counts: all there is after a prediction, or a run on Dask."""

from collections import Counter
from typing import Any

from viewmend import __version__
from viewmend.data.assessment import ROW_ISSUES
from viewmend.report.faults import Faults
from viewmend.report.findings import weight_table
from viewmend.report.wording import count, join


def view_counts(model: Any, n_samples: int, issues: Counter[tuple[str, str]]) -> list[dict[str, Any]]:
    """A record a view, from the numbers of issues by (view, kind)."""
    views = weight_table(model).to_dict("records")
    for view in views:
        own = Counter({kind: n for (name, kind), n in issues.items() if name == view["view"]})
        missing = own.pop("missing", 0)
        view |= {
            "missing": missing,
            "bad": own.total(),
            "bad_share": own.total() / max(n_samples - missing, 1),
        }
    return views


def tally(
    model: Any, sizes: Counter[int], issues: Counter[tuple[str, str]], faults: Faults, threshold: float
) -> dict[str, Any]:
    """`sizes` counts the samples by label, and `issues` the rows by (view, kind of issue)."""
    n_samples, kinds = sizes.total(), Counter[str]()
    for (_, kind), n in issues.items():
        kinds[kind] += n
    used = sum(cluster >= 0 for cluster in +sizes)
    sentences = [
        f"{count(n_samples - sizes[-1], 'sample')} went into {used:,} of the model's "
        f"{count(model.n_clusters_, 'cluster')}."
    ]
    if sizes[-1]:
        sentences.append(f"With no view at all, {count(sizes[-1], 'sample')} got no cluster.")
    views = view_counts(model, n_samples, issues)
    return {
        "version": __version__,
        "method": type(model).__name__,
        "summary": faults.around(sentences),
        "n_samples": n_samples,
        "n_clusters": model.n_clusters_,
        "n_unclustered": sizes[-1],
        "threshold": threshold,
        "clusters": [{"cluster": k, "size": sizes[k]} for k in range(model.n_clusters_)],
        "views": [view | {"bad_cells": faults.bad_cells(view["view"])} for view in views],
        "issue_counts": dict(kinds),
        **faults.to_dict(),
        "k_scores": [{"k": int(k), "score": float(score)} for k, score in sorted(model.k_scores_.items())],
    }


def mending_sentence(changes: dict[str, int]) -> str:
    """What mending did, from the numbers of changes by their reason."""
    gaps, moved = changes.get("gap", 0), changes.get("mixup", 0)
    rows = sum(changes.get(why, 0) for why in ROW_ISSUES)
    done = [
        (gaps, "filled {}", "gap"),
        (sum(changes.values()) - gaps - moved - rows, "corrected {}", "cell"),
        (rows, "rebuilt {}", "row"),
        (moved, "gave {} back", "misplaced row"),
    ]
    parts = [text.format(count(n, noun)) for n, text, noun in done if n]
    return f"Mending {join(parts or ['changed nothing'])}."
