"""The table of suspect rows: what is wrong with each, and the evidence."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.assessment import ROW_ISSUES, Assessment, Model, row_issues
from viewmend.data.blocks import gather_blocks, is_dask
from viewmend.data.streaming import assess_chunk, chunks, labels_of
from viewmend.data.views import Views
from viewmend.detect.mixups import settings
from viewmend.detect.mixups.search import Doubts, Search, comparing, doubts
from viewmend.detect.mixups.stories import STORIES

_STUCK, _GARBAGE, _CONFLICT, _MISSING = range(len(ROW_ISSUES))
_EVIDENCE = ("issue", "look", "view_cluster", "other", "other_cluster", "unresolved")
_ROW = ["sample", "view"]
_STORY_SENTENCES = {
    "swap": "Swapped with sample {}: each row fits the other sample.",
    "shift": "Shifted by one place: the row fits the neighbouring sample {}.",
    "move": "The row fits sample {}, which lacks a fitting row of its own.",
    "duplicate": "A duplicate: the row fits sample {}, which has its own row as well.",
}

Suspects = dict[str, np.ndarray]
Part = tuple[Suspects, Doubts]


def find_issues(model: Model, views: Views, ids: Any, threshold: float) -> pd.DataFrame:
    """One row for each suspect (sample, view), worst first. Warns of what concerns whole views."""
    job = partial(_search, model, threshold)
    blocks = gather_blocks(job, views) if is_dask(views) else [job(views, 0)]
    table = issues_across(model, views, [part for block in blocks for part in block], ids, threshold)
    for note in table.attrs["notes"]:
        warnings.warn(note, stacklevel=3)
    return table


def _search(model: Model, threshold: float, views: Views, first: int) -> list[Part]:
    return [part_of(assess_chunk(model, chunk), start, threshold) for start, chunk in chunks(views, first)]


def part_of(found: Assessment, first: int, threshold: float) -> Part:
    """What `issues_across` needs of one chunk, whose samples are counted from `first`."""
    return suspects(found, first, threshold), doubts(found, first)


def issues_across(model: Model, views: Views, parts: list[Part], ids: Any, threshold: float) -> pd.DataFrame:
    """The table of all chunks' suspects, with owners; `attrs["notes"]` has sentences on whole views."""
    found, notes = _joined([part[0] for part in parts]), []
    if inner := comparing(model):
        search = Search(model, inner, views, [part[1] for part in parts])
        conflicted = np.bincount(found["view"][found["issue"] == _CONFLICT], minlength=len(views.names))
        notes = search.notes(ids, conflicted)
        found = _with_owners(model, views, found, search.owners(), threshold)
    table = _table(found, views.names, ids)
    table.attrs["notes"] = notes
    return table


def _with_owners(
    model: Model, views: Views, found: pd.DataFrame, owners: pd.DataFrame, threshold: float
) -> pd.DataFrame:
    """Add the rows that only their owners give away, and each listed row's owner and story."""
    owners = owners[owners["blame"] > 1 - settings.CLEAR]
    wrong = owners[1 - owners["misplaced"] < threshold]
    new = wrong[~pd.MultiIndex.from_frame(wrong[_ROW]).isin(pd.MultiIndex.from_frame(found[_ROW]))]
    if len(new):
        samples, at = np.unique(new["sample"], return_inverse=True)
        assessed = assess_chunk(model, views[samples].matrices)
        flagged = np.zeros_like(assessed.missing)
        flagged[at, new["view"]] = True
        clean, unresolved = assessed.clean_proba.copy(), assessed.unresolved.copy()
        clean[at, new["view"]] = 1 - new["misplaced"]
        unresolved[at, new["view"]] = new["blame"] < settings.CLEAR
        added = _described(assessed._replace(clean_proba=clean, unresolved=unresolved), flagged, 0)
        found = pd.concat([found, pd.DataFrame(added | {"sample": samples[added["sample"]]})])
    named = owners.loc[owners["owner"] >= 0, [*_ROW, "owner", "story", "blame"]]
    found = found.merge(named, how="left", on=_ROW)
    found["unresolved"] = np.where(
        found["blame"].isna(), found["unresolved"], found["blame"] < settings.CLEAR
    )
    return found


def suspects(found: Assessment, first: int, threshold: float) -> Suspects:
    """The suspect rows of one chunk, as columns of numbers; its samples are counted from `first`."""
    # Either side of an unresolved conflict is as likely wrong as right.
    flagged = found.missing | (found.clean_proba < threshold) | (found.unresolved & (threshold >= 0.5))
    return _described(found, flagged, first)


def _described(found: Assessment, flagged: np.ndarray, first: int) -> Suspects:
    at = rows, own = np.nonzero(flagged)
    others = ~found.missing[rows]
    others[np.arange(len(rows)), own] = False
    issue = row_issues(found)[at]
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
    """The table of chunks' suspects, without owners; `ids` names the samples, if they have names."""
    return _table(_joined(parts), names, ids)


def _joined(parts: list[Suspects]) -> pd.DataFrame:
    return pd.DataFrame({key: np.concatenate([part[key] for part in parts]) for key in parts[0]}, copy=False)


def _table(found: pd.DataFrame, names: list[str], ids: Any) -> pd.DataFrame:
    found = found.iloc[
        np.lexsort((found["view"], found["sample"], found["issue"] == _MISSING, found["clean_proba"]))
    ]
    # Few sentences are distinct, so each is written once.
    evidence = found[list(_EVIDENCE)]
    sentence = evidence.groupby(list(_EVIDENCE), sort=False).ngroup().to_numpy()
    sentences = [_detail(names, *case) for case in evidence.drop_duplicates().itertuples(index=False)]
    samples, details = found["sample"].to_numpy(), np.array(sentences, dtype=object)[sentence]
    belongs_to = np.full(len(found), None, object)
    if "owner" in found:
        named = found["owner"].notna().to_numpy()
        owners, stories = found.loc[named, ["owner", "story"]].to_numpy(np.intp).T
        belongs_to[named] = owners if ids is None else np.asarray(ids[owners], object)
        details[named] = list(
            map(_story, stories, belongs_to[named], found["unresolved"][named], strict=False)
        )
    return pd.DataFrame(
        {
            "sample": samples if ids is None else np.asarray(ids[samples]),
            "view": np.array(names, dtype=object)[found["view"]],
            "issue": np.array(ROW_ISSUES, dtype=object)[found["issue"]],
            **{key: found[key].to_numpy() for key in ("clean_proba", "cluster", "view_cluster")},
            "detail": details,
            "belongs_to": pd.Series(belongs_to, dtype=object),
        }
    )


def _story(story: int, owner: Any, unresolved: bool) -> str:
    sentence = _STORY_SENTENCES[STORIES[story]].format(owner)
    return f"{sentence} Nothing shows in which view the mix-up happened." if unresolved else sentence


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
