"""What `--batch` and `--metadata` add to the views that were read."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from viewmend.data.batches import as_batch, named_column, table_holding
from viewmend.data.views import Views
from viewmend.errors import InputError
from viewmend.io.metadata import read_metadata, read_observations
from viewmend.io.options import listing


def read_known(
    views: Views, paths: Sequence[Path], batch: str | None, metadata: Path | None, encoding: str | None
) -> pd.DataFrame:
    """The metadata, a row a sample. Sets `views.batch` from a file, the metadata, `obs` or a view."""
    ids, count = views.sample_ids, len(views)
    known = read_observations(paths, ids, count)
    if metadata is not None:
        given = read_metadata(metadata, ids, count, encoding)
        known = pd.concat([given, known.drop(columns=given.columns, errors="ignore")], axis=1)
    if batch is not None:
        views.batch = as_batch(_batch(views, known, batch, encoding), ids, count)
    # A modality's column stands there under its own name too.
    return known[[name for name in known if ":" not in name or name.partition(":")[2] not in known]]


def _batch(views: Views, known: pd.DataFrame, batch: str, encoding: str | None) -> object:
    if table_holding(views, batch):
        return named_column(views, batch)
    if batch in known:
        return known[batch].to_numpy(object)
    if not Path(batch).is_file():
        there = f" The metadata has {listing(list(known))}." * bool(known.shape[1])
        raise InputError(
            f"--batch {batch} is neither a file nor a column of the data or the metadata.{there}"
        )
    table = read_metadata(Path(batch), views.sample_ids, len(views), encoding)
    if table.shape[1] > 1 and "batch" not in table:
        raise InputError(
            f"{batch} has the columns {listing(list(table))}. Use --metadata {batch} --batch COLUMN."
        )
    return table.get("batch", table.iloc[:, 0]).to_numpy(object)
