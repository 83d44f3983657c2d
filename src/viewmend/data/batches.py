"""Each sample's batch, from whatever the user passes."""

from typing import Any

import numpy as np
import pandas as pd

from viewmend.data.codings import NUMBER, as_word, decode
from viewmend.data.containers import Table, open_tables
from viewmend.data.ids import match_ids
from viewmend.data.matching import some
from viewmend.data.matrix import ColumnSubset, row_slices, to_dense
from viewmend.errors import InputError


def observations(obs: pd.DataFrame, modalities: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A MuData's `obs` with its modalities' columns, each under its own name and as "rna:name"."""
    columns = {str(name): obs[name] for name in obs}
    for modality, own in modalities.items():
        own = own.astype(object) if own.index.is_unique and obs.index.is_unique else own[[]]
        for name in own:
            values = columns[f"{modality}:{name}"] = own[name].reindex(obs.index)
            earlier = columns.get(str(name), values).astype(object)
            columns[str(name)] = earlier.where(earlier.notna(), values)
    return pd.DataFrame(columns, obs.index).infer_objects()


def table_holding(X: Any, column: str) -> Table | None:
    """The first table of X that has this column. The `obs` of a MuData or AnnData is no table."""
    tables = [] if hasattr(X, "obs") else open_tables(X)
    return next((table for table in tables if table and column in (table.columns or ())), None)


def named_column(X: Any, column: str) -> Any:
    """A column of `obs`, or of one of X's tables."""
    if hasattr(X, "obs"):
        obs = observations(X.obs, {name: part.obs for name, part in getattr(X, "mod", {}).items()})
        if column not in obs:
            raise InputError(f"batch names {column!r}, but obs has {some(list(obs), 12) or 'no columns'}.")
        return obs[column]
    if (table := table_holding(X, column)) is None:
        raise InputError(f"batch names the column {column!r}, which no table has. Or give a value a sample.")
    j = (table.columns or []).index(column)
    if isinstance(table.numbers, pd.DataFrame):
        values = table.numbers.iloc[:, j].to_numpy(object)
    else:
        picked = ColumnSubset(table.numbers, np.array([j]))
        codes = np.concatenate([to_dense(picked[rows])[:, 0] for rows in row_slices([table.numbers])])
        values = decode(codes, (table.codings or {}).get(j, NUMBER))
    return values if table.index is None else pd.Series(values, table.index)


def as_batch(given: Any, ids: Any, count: int) -> pd.Categorical:
    """One name for each of `count` samples. A Series goes by ID where both sides have IDs."""
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if isinstance(given, pd.Series) and ids is not None and not given.index.equals(pd.Index(ids)):
        numbered = given.index.equals(pd.RangeIndex(len(given))) and not pd.Index(ids).isin(given.index).all()
        if not numbered:
            indexes = {"the data": pd.Index(ids), "batch": given.index}
            rows = match_ids(indexes, "Give each sample one batch.").positions[1][:count]
            given = pd.Series(given.to_numpy(object)[rows]).mask(rows < 0)
    values = given if isinstance(given, pd.Series | pd.Categorical) else np.asarray(given, dtype=object)
    if values.ndim != 1:
        raise InputError(f"batch needs one value a sample, or a column's name; got the shape {values.shape}.")
    if len(values) != count:
        raise InputError(f"batch has {len(values):,} values for {count:,} samples.")
    codes, levels = pd.factorize(values)
    names = np.array([*(as_word(level) or None for level in levels), None], dtype=object)
    merged, distinct = pd.factorize(names)
    if len(gaps := np.flatnonzero(merged[codes] < 0)):
        first = f"row {gaps[0]}" if ids is None else repr(str(np.asarray(ids)[gaps[0]]))
        raise InputError(
            f"batch has no value for {len(gaps):,} of the {count:,} samples, such as {first}. "
            'Give them a batch of their own, such as "unknown", or leave them out.'
        )
    return pd.Categorical.from_codes(merged[codes], distinct)


def check_learnable(batch: pd.Categorical) -> None:
    """Refuse IDs and measurements: nothing tells a lone sample from its batch."""
    sizes = np.bincount(batch.codes)
    if np.sum(sizes == 1) > len(batch) / 2:
        raise InputError(
            f"batch has {len(sizes):,} different values for {len(batch):,} samples, so most are alone "
            "in their batch. Name the run, site or device, not a sample's ID or a measurement."
        )
