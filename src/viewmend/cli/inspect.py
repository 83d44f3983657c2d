"""`viewmend inspect`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import viewmend
from viewmend.cli import options
from viewmend.cli.terminal import say, say_table

if TYPE_CHECKING:
    import numpy as np

    from viewmend.data.views import Views

_SAMPLES = 10_000
_NAMED_COLUMNS = 100  # of one type in one view; of more, only the first few are named


@options.with_reading_options
def inspect(
    files: options.Files, types: options.Types = None, seed: options.Seed = 0, *, reading: dict[str, Any]
) -> None:
    """Show how files are read, and each column's type, without fitting."""
    given = options.parse_pairs(types, str, "--type", "column")

    import pandas as pd
    from scipy import sparse

    from viewmend.io.options import listing

    views = viewmend.read(*files, **reading, column_types=given)
    missing, empty_cells = _gaps(views)
    kinds, column_types = _recognised(views, missing, given, seed)
    rows = [
        [
            name,
            kinds[v],
            "sparse" if sparse.issparse(matrix[:1]) else "dense",
            listing(views.columns[v] or [], 3),
            *(
                f"{n:,}"
                for n in ((~missing[:, v]).sum(), matrix.shape[1], missing[:, v].sum(), empty_cells[v])
            ),
        ]
        for v, (name, matrix) in enumerate(views.items())
    ]
    say(f"Samples: {len(views):,}")
    if views.sample_ids is None:
        say("Sample IDs: none, so rows are matched by order and numbered from 0")
    else:
        say(f"Sample IDs: {listing(views.sample_ids.tolist(), 3)}")
    lacking = missing.sum(axis=1).nonzero()[0]
    say(f"In every view: {len(views) - len(lacking):,}")
    if len(lacking):
        names = lacking if views.sample_ids is None else views.sample_ids[lacking]
        say(f"Missing from a view: {len(lacking):,} ({listing(names.tolist(), 3)})")
    if views.labels is None:
        say("Labels: none")
    else:
        sizes = pd.Series(views.labels).value_counts()
        classes = listing([f"{name} ({n:,})" for name, n in sizes.items()])
        unknown = f"; {len(views) - sizes.sum():,} samples have none" if sizes.sum() < len(views) else ""
        say(f"Labels: {len(sizes):,} classes: {classes}{unknown}")
    say_table(
        ["view", "kind", "storage", "column names", "rows", "columns", "missing rows", "missing cells"],
        rows,
        4,
    )
    say_table(["view", "type", "columns"], _by_type(views, column_types), 3)
    say("Guesses:" if views.notes else "Guesses: none", *(f"- {guess}" for guess in views.notes))


def _gaps(views: Views) -> tuple[np.ndarray, list[int]]:
    """(n, V) which rows are missing, and each view's count of missing cells in the other rows."""
    import numpy as np

    from viewmend.data.matrix import missing_rows

    missing, cells = [], [0] * len(views.names)
    for chunk in views.chunks():
        missing.append(np.column_stack([missing_rows(matrix) for matrix in chunk.matrices]))
        for v, matrix in enumerate(chunk.matrices):
            present = matrix[~missing[-1][:, v]]
            cells[v] += int(np.isnan(present if isinstance(present, np.ndarray) else present.data).sum())
    return np.concatenate(missing), cells


def _recognised(
    views: Views, missing: np.ndarray, given: dict[str, str] | None, seed: int
) -> tuple[list[str], list[np.ndarray]]:
    """Each view's kind and its columns' types, judged on a sample as in a fit."""
    import numpy as np

    from viewmend.data.codings import ITEMS
    from viewmend.data.streaming import check_finite
    from viewmend.estimators.parameters import check_column_types
    from viewmend.prepare.columns import column_types
    from viewmend.prepare.kinds import recognise

    rows = np.arange(len(views))
    if len(views) > _SAMPLES:
        from viewmend.prepare.sampling import bounded_sample  # the only step that needs PyTorch

        rows = bounded_sample(views, _SAMPLES, seed)
    matrices = views[rows].matrices
    check_finite(views, matrices, rows)
    kinds, types = [], []
    for v, declared in enumerate(check_column_types(given, views)):
        matrix = matrices[v][np.flatnonzero(~missing[rows, v])]
        types.append(column_types(matrix if matrix.shape[0] else matrices[v], declared))
        if np.isin(types[v], ITEMS).all():
            kinds.append(types[v][0])
        elif matrix.shape[0] > 1:
            kinds.append(recognise(matrix, declared))
        else:
            kinds.append("unknown")
    return kinds, types


def _by_type(views: Views, types: list[np.ndarray]) -> Iterator[list[str]]:
    """A line for each view and type, which names its columns."""
    import numpy as np

    from viewmend.io.options import listing

    for view, columns, own in zip(views.names, views.columns, types, strict=True):
        for kind in dict.fromkeys(own):
            names = [columns[j] if columns else f"column {j}" for j in np.flatnonzero(own == kind)]
            yield [view, kind, listing(names, _NAMED_COLUMNS if len(names) <= _NAMED_COLUMNS else 3)]
