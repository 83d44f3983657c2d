"""Decide which tables have their samples in columns: by the names that files share, and by structure.

The first of these that applies decides; where none does, rows are samples.

1. An axis holds the IDs of another file, or of the labels.
2. Names of samples (TCGA-..., barcodes, ctrl_1) or of features (ENSG..., OTU_7), a corner such as "gene", a
   first row of groups, or like-named columns beside facts of features point to an axis.
3. Tables share only one axis, unless it holds the same features of other samples.
4. Columns follow one pattern and rows are irregular symbols, or such rows differ far more in level.

A file whose signs conflict or are too weak is refused, as are files that share only their genes' names.
"""

from collections.abc import Sequence

from viewmend.data.ids import shared_ids
from viewmend.errors import InputError
from viewmend.io.options import NONE, Options, hint, listing
from viewmend.io.tables.structure import Samples, Structure
from viewmend.io.vocabulary import NUMBERED_NAME

_SHARED = 0.3
"""The share of the shorter list of names that two files must have in common."""
_ENOUGH_SAMPLES = 8


def find_turned(tables: list[Structure], known: list[Sequence[str]], options: Options) -> list[Structure]:
    """The tables whose columns are samples. `known` lists the IDs that are settled, and gains theirs."""
    turned, pending = [], list(tables)
    while pending:
        table, turn = _next_settled(pending, known, options)
        pending.remove(table)
        if turn:
            turned.append(table)
        if turn or not table.roles.counted:
            known.append(table.columns if turn else table.rows)
    return turned


def _next_settled(
    pending: list[Structure], known: list[Sequence[str]], options: Options
) -> tuple[Structure, bool]:
    for table in pending:
        if (asked := options.transposes(table.table.name, table.table.source)) is not None:
            return table, asked
        if table.roles.labels is not None and options.labels and not table.table.describing:
            return table, False
    for table in pending:
        rows = max((_overlap(table.rows, ids) for ids in known), default=0)
        columns = 0 if rows == 1 else max((_overlap(table.columns, ids) for ids in known if ids), default=0)
        if not table.rows and any(len(ids) == len(table.table.frame) != len(table.columns) for ids in known):
            return table, False
        if rows or columns:
            return table, columns > rows
    table = min(pending, key=lambda table: table.verdict)
    if table.verdict == Samples.ROWS:
        return table, False
    if table.verdict != Samples.COLUMNS:  # A table that shares only one of its axes is easier to judge.
        table = next((table for table in pending if len(_shared_axes(table, pending)) == 1), table)
    return table, _judge(table, pending)


def _shared_axes(table: Structure, tables: list[Structure]) -> set[str]:
    others = [
        names for other in tables if other is not table for names in (_named_rows(other), other.columns)
    ]
    axes = {"rows": _named_rows(table), "columns": table.columns}
    return {axis for axis, names in axes.items() if any(_overlap(names, theirs) for theirs in others)}


def _named_rows(table: Structure) -> list[str]:
    return [] if table.roles.counted else table.rows


def _judge(table: Structure, tables: list[Structure]) -> bool:
    verdict, shared = table.verdict, _shared_axes(table, tables)
    leans = verdict in (Samples.COLUMNS, Samples.LIKELY_COLUMNS)
    if shared == {"rows"}:
        if leans:
            raise _refusal(
                table, "shares the names of its rows with another file, but they look like features"
            )
        return False
    if shared == {"columns"}:
        return verdict != Samples.USUAL or _shares_samples(
            table, [other for other in tables if other is not table]
        )
    if verdict == Samples.UNCLEAR:
        raise _refusal(table, "does not show whether its rows or columns are the samples")
    return leans


def _shares_samples(table: Structure, others: list[Structure]) -> bool:
    """Whether columns that other tables have too are samples, and not the same features of other samples."""
    if any(_overlap(table.columns, _named_rows(other)) for other in others):
        return True
    columns = table.columns
    if not _named_rows(table) or len(columns) < min(_ENOUGH_SAMPLES, len(table.rows)) or table.columns_differ:
        return False
    if table.row_pattern is not None and all(other.row_pattern == table.row_pattern for other in others):
        return table.columns_are_codes
    # Any two tables may have x1, x2 and x3, or the 0, 1 and 2 that pandas gives them.
    generic = all(NUMBERED_NAME.fullmatch(name) and not name.isdecimal() for name in columns)
    return not generic and columns[0] != "0"


def _refusal(table: Structure, cause: str) -> InputError:
    return InputError(
        f"{table.table.source} {cause}. Its rows are {listing(table.rows, 3)}, and its columns "
        f"{listing(table.columns, 3)}.\nSet {hint('transpose', table.table.name)} if the columns are "
        f"samples, or {hint('transpose', NONE)} if the rows are."
    )


def _overlap(first: Sequence[str], second: Sequence[str]) -> float:
    """The share of the shorter list that the other holds, or 0 if that may be chance."""
    if not len(first) or not len(second):
        return 0.0
    counting = first[0] in ("0", "1") or second[0] in ("0", "1")  # Any short count lies within a longer one.
    shared = len(first) if first == second else shared_ids(first, second)
    share = shared / (max if counting else min)(len(first), len(second))
    return share if shared > 1 and share >= _SHARED else 0.0
