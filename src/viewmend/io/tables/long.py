"""The blocks of a table with a line for each value: a sample, a feature, perhaps a view, and the value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from viewmend.data.cutting import matching
from viewmend.data.limits import check_declared, check_view_count
from viewmend.io.contents import Block, Contents, as_ids
from viewmend.io.options import NONE, Options, as_list, hint, listing
from viewmend.io.origin import Origin
from viewmend.io.tables.parsed import PROBED, ParsedTable
from viewmend.io.tables.values import Cells, missing_words
from viewmend.io.vocabulary import (
    ABOUT_SAMPLES,
    ID_NAME,
    LONG_FEATURE_NAME,
    MEASURES,
    STATISTIC,
    UNMEASURED,
    VIEW_NAME,
)


@dataclass(frozen=True)
class Keys:
    """The columns of a long table."""

    sample: int
    feature: int
    view: int | None
    value: int


def find_keys(table: ParsedTable, options: Options) -> Keys | None:
    """A table is long if its samples repeat, once for each of the words in another column."""
    names, frame = table.names, table.frame
    if table.header is None or options.id_column == NONE or options.transposes(table.name, table.source):
        return None
    if len(table.numeric_columns) > PROBED:
        return None
    dropped = {j for name in [*options.drop, *as_list(options.labels)] for j in matching(name, names)}
    numeric = [j for j in table.numeric_columns if j not in dropped and not ID_NAME.fullmatch(names[j])]
    keys = [j for j in frame if j not in dropped and j not in numeric]
    keys = [j for j in keys if 2 <= frame[j].nunique() < frame[j].count()]
    view = next((j for j in keys if VIEW_NAME.fullmatch(names[j])), None)
    features = sorted((j for j in keys if j != view), key=lambda j: not LONG_FEATURE_NAME.fullmatch(names[j]))
    for sample in _sample_keys(names, features, options):
        for feature in (j for j in features if j != sample):
            lines = frame[[sample, feature, *([] if view is None else [view])]].dropna()
            # Most samples have several lines: one ID that is repeated by mistake makes no long table.
            if 2 * len(lines) > 3 * lines[sample].nunique() and not lines.duplicated().any():
                table.load()
                named = bool(LONG_FEATURE_NAME.fullmatch(names[feature]))
                value = _value_column(table, numeric, sample, feature, named)
                return None if value is None else Keys(sample, feature, view, value)
    return None


def _sample_keys(names: list[str], keys: list[int], options: Options) -> list[int]:
    if options.id_column:
        return [j for j in matching(options.id_column, names) if j in keys]
    free = [j for j in keys if not LONG_FEATURE_NAME.fullmatch(names[j])]
    named = [j for j in free if ABOUT_SAMPLES.fullmatch(names[j]) or ID_NAME.fullmatch(names[j])]
    melted = len(keys) == 2 == len(free) + 1 and "value" in map(str.lower, names)
    return sorted(named, key=lambda j: not ABOUT_SAMPLES.fullmatch(names[j])) or (free if melted else [])


def _value_column(
    table: ParsedTable, numeric: list[int], sample: int, feature: int, named: bool
) -> int | None:
    """The one column that varies within samples and within features, or the best measure among several."""
    frame, names = table.frame, table.names
    varying = [j for j in numeric if all(_varies(frame, j, key) for key in (sample, feature))]
    if len(varying) > 1 and named:
        quantities = (j for words in MEASURES for j in varying if words.fullmatch(names[j]))
        return next((j for j in quantities if not STATISTIC.fullmatch(names[j])), None)
    return varying[0] if len(varying) == 1 else None


def _varies(frame: pd.DataFrame, column: int, within: int) -> bool:
    return len(frame[[within, column]].dropna().drop_duplicates()) > frame[within].nunique()


def long_blocks(table: ParsedTable, keys: Keys, options: Options, contents: Contents) -> list[Block]:
    """A block for each view that the table names, or one for all of it."""
    names, source, file = table.names, table.source, table.file
    contents.offered += names
    contents.pick("id_column", as_list(options.id_column), names)
    used = [*contents.pick("drop", options.drop, names), *vars(keys).values()]
    labelling = contents.pick("labels", as_list(options.labels), names)[:1]
    samples, features = table.ids(keys.sample), table.ids(keys.feature)
    views = np.full(len(samples), table.name, object) if keys.view is None else table.ids(keys.view)
    cells = Cells(
        table.frame[[keys.value]].set_axis([0], axis=1),
        [names[keys.value]],
        source,
        lambda row, _: f"data row {row + 1:,} ({samples[row]}), column {names[keys.value]!r}",
        table.decimal,
        missing_words(file) | {UNMEASURED},
    )
    cells.to_numbers(options, contents)
    values, filled = cells.matrix()[:, 0], (samples != "") & (features != "")
    left = [repr(name) for j, name in enumerate(names) if name and j not in used + labelling]
    contents.note(
        source,
        f"has a line for each value; took {names[keys.value]!r} by {names[keys.sample]!r} and "
        f"{names[keys.feature]!r}" + f", and left out {listing(left, 40)}" * bool(left) + "; "
        f"{hint('id_column', NONE)} keeps each line as a sample.",
    )
    if unnamed := (~filled & ~np.isnan(values)).sum():
        contents.note(source, f"left out {unnamed:,} line(s) that name no sample or no feature.")
    wanted = list(pd.unique(views[filled]))
    check_view_count(len(wanted))
    if keys.view is not None and options.variables:
        contents.offered += wanted
        wanted = [wanted[j] for j in contents.pick("variables", options.variables, wanted)]
    blocks = []
    for view in wanted:
        held = np.flatnonzero(filled & (views == view))
        (rows, ids), (columns, headings) = pd.factorize(samples[held]), pd.factorize(features[held])
        check_declared(table.path, 16 * len(ids) * len(headings))
        lines = np.full((len(ids), len(headings)), -1)
        lines[rows, columns] = held
        where = source if keys.view is None else f"{source}, view {view!r}"
        block = Block(view or table.name, where, np.append(values, np.nan)[lines], ids, list(headings))
        for j in labelling:
            block.labels = as_ids(table.frame[j].iloc[lines.max(axis=1)])
        if file is not None:
            places = np.append(table.frame.index, -1)[lines]
            at = {
                key: None if j is None or j + table.offset < 0 else j + table.offset
                for key, j in vars(keys).items()
            }
            samples_at, features_at = map(np.arange, lines.shape)
            block.origin = Origin(
                file,
                "long",
                samples_at,
                features_at,
                at["sample"],
                places,
                keys.value + table.offset,
                at["feature"],
            )
        blocks.append(block)
    return blocks
