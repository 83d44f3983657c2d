"""The table of suspect rows: what is wrong with each, and the evidence."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.assessment import Assessment, Model
from viewmend.data.blocks import gather_blocks, is_dask
from viewmend.data.streaming import assess_chunk, chunks, labels_of
from viewmend.data.views import Views

ISSUES = ("stuck", "garbage", "conflict", "missing")
_STUCK, _GARBAGE, _CONFLICT, _MISSING = range(len(ISSUES))
_EVIDENCE = ("issue", "look", "view_cluster", "other", "other_cluster", "unresolved")

Suspects = dict[str, np.ndarray]


def find_issues(model: Model, views: Views, ids: Any, threshold: float) -> pd.DataFrame:
    """One row for each suspect (sample, view), worst first."""
    job = partial(_search, model, threshold)
    blocks = gather_blocks(job, views) if is_dask(views) else [job(views, 0)]
    return issues_table([part for block in blocks for part in block], views.names, ids)


def _search(model: Model, threshold: float, views: Views, first: int) -> list[Suspects]:
    return [
        suspects(assess_chunk(model, matrices), start, threshold) for start, matrices in chunks(views, first)
    ]


def suspects(found: Assessment, first: int, threshold: float) -> Suspects:
    """The suspect rows of one chunk, as columns of numbers; its samples are counted from `first`."""
    # Either side of an unresolved conflict is as likely wrong as right.
    flagged = found.missing | (found.clean_proba < threshold) | (found.unresolved & (threshold >= 0.5))
    at = rows, own = np.nonzero(flagged)
    others = ~found.missing[rows]
    others[np.arange(len(rows)), own] = False
    issue = np.select(
        [found.missing[at], found.stuck[at], (found.look_proba[at] < 0.5) | ~others.any(axis=1)],
        [_MISSING, _STUCK, _GARBAGE],
        _CONFLICT,
    )
    # The other side is the most trusted other view, and a credible one that disagrees before all others.
    credible = (found.clean_proba[rows] >= 0.5) | found.unresolved[rows]
    disagrees = found.view_cluster[rows] != found.view_cluster[at][:, None]
    other = np.where(others, found.clean_proba[rows] + (credible & disagrees), -1).argmax(axis=1)
    conflict = issue == _CONFLICT
    return {
        "sample": first + rows,
        "view": own.astype(np.int16),
        "issue": issue.astype(np.int8),
        "clean_proba": found.clean_proba[at],
        "cluster": labels_of(found)[rows],
        "view_cluster": found.view_cluster[at],
        "look": np.where(issue == _GARBAGE, np.rint(100 * found.look_proba[at]), 0).astype(np.int8),
        "other": np.where(conflict, other, 0).astype(np.int16),
        "other_cluster": np.where(conflict, found.view_cluster[rows, other], 0),
        "unresolved": conflict & found.unresolved[at],
    }


def issues_table(parts: list[Suspects], names: list[str], ids: Any) -> pd.DataFrame:
    """Join chunks' suspects into the table that users see; `ids` names the samples, if they have names."""
    found = pd.DataFrame({key: np.concatenate([part[key] for part in parts]) for key in parts[0]}, copy=False)
    found = found.iloc[np.lexsort((found["issue"] == _MISSING, found["clean_proba"]))]
    # Few sentences are distinct, so each is written once.
    evidence = found[list(_EVIDENCE)]
    sentence = evidence.groupby(list(_EVIDENCE), sort=False).ngroup().to_numpy()
    sentences = [_detail(names, *case) for case in evidence.drop_duplicates().itertuples(index=False)]
    samples = found["sample"].to_numpy()
    return pd.DataFrame(
        {
            "sample": samples if ids is None else np.asarray(ids[samples]),
            "view": np.array(names, dtype=object)[found["view"]],
            "issue": np.array(ISSUES, dtype=object)[found["issue"]],
            **{key: found[key].to_numpy() for key in ("clean_proba", "cluster", "view_cluster")},
            "detail": np.array(sentences, dtype=object)[sentence],
        }
    )


def _detail(
    names: list[str], issue: int, look: int, own: int, other: int, theirs: int, unresolved: bool
) -> str:
    if issue == _MISSING:
        return "The sample has no row in this view."
    if issue == _STUCK:
        return "The row repeats a fixed reading that says nothing about the sample."
    if issue == _GARBAGE:
        chance = f"{look}%" if look else "under 1%"
        return (
            f"The row does not look like this view's sound rows: on its look alone, its chance is {chance}."
        )
    if own == theirs:
        sides = (
            f"The row does not fit the sample's row in {names[other]}, though both point to cluster {own}."
        )
    else:
        sides = f"The row points to cluster {own}, but {names[other]} points to cluster {theirs}."
    return f"{sides} Nothing shows which is wrong." if unresolved else sides
