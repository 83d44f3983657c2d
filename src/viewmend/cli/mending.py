"""What `--mend` adds to a run: the mended files, the list of changes, and the corrected samples' labels."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewmend.data.assessment import Assessment
from viewmend.data.layout import Arranged
from viewmend.data.views import Views
from viewmend.io.origin import Origin
from viewmend.io.results import MENDED, Results
from viewmend.io.rewriting.edits import Moves
from viewmend.io.rewriting.files import write_mended
from viewmend.report.tally import mending_sentence

if TYPE_CHECKING:
    from viewmend.estimators.base import MultiViewClusterer


def mend(
    model: MultiViewClusterer,
    views: Views,
    origins: list[Origin | None],
    arranged: Arranged,
    found: Assessment,
    results: Results,
    **options: Any,
) -> tuple[Assessment, list[str]]:
    """Mend, with the keywords of `model.mend`, and write the files.

    Returns `found` with the samples that got a row back or gave one up judged again, and sentences for the
    summary. Other samples are not: a rebuilt row would only repeat their sound rows' vote.
    """
    names = model.view_names_
    mended, mask, changes = model.mend(views, return_mask=True, return_changes=True, **options)
    moves, changed = _moves(changes, views, arranged), np.flatnonzero(mask.any(axis=1))
    notes = write_mended(views, origins, mended, changed, moves, results.path / MENDED)
    results.write_changes(views.sample_ids, names, mask, changes)
    results.summary["mended_rows"] = dict(zip(names, mask.sum(axis=0).tolist(), strict=True))
    results.summary["change_counts"] = counts = changes["why"].value_counts().to_dict()
    if moves:
        corrected = np.unique(
            np.concatenate([rows for move in moves for rows in (move.owners, move.holders)])
        )
        found = Assessment(*(values.copy() for values in found))
        for values, new in zip(found, model.assess(mended[corrected]), strict=True):
            values[corrected] = new
    return found, [mending_sentence(counts), *notes]


def _moves(changes: pd.DataFrame, views: Views, arranged: Arranged) -> list[Moves]:
    """The rows that were given back, by position in the views as they were read."""
    moved = changes[changes["why"] == "mixup"]
    ids = pd.RangeIndex(len(views)) if views.sample_ids is None else pd.Index(views.sample_ids)
    return [
        Moves(place.table.name, place.columns, ids.get_indexer(own["sample"]), ids.get_indexer(own["new"]))
        for name, place in zip(arranged.views.names, arranged.places, strict=True)
        if place and len(own := moved[moved["view"] == name])
    ]
