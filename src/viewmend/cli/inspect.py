"""`viewmend inspect`."""

from itertools import compress
from typing import TYPE_CHECKING, Any

import viewmend
from viewmend.cli import options
from viewmend.cli.terminal import say, say_table

if TYPE_CHECKING:
    import numpy as np

    from viewmend.data.views import Views

_KIND_SAMPLES = 10_000


@options.with_reading_options
def inspect(files: options.Files, seed: options.Seed = 0, *, reading: dict[str, Any]) -> None:
    """Show how files are read, without fitting."""
    import pandas as pd
    from scipy import sparse

    from viewmend.io.options import listing

    views = viewmend.read(*files, **reading)
    missing, empty_cells = _gaps(views)
    kinds = _kinds(views, missing, seed)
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
    say("Guesses:" if views.notes else "Guesses: none", *(f"- {guess}" for guess in views.notes))


def _gaps(views: "Views") -> tuple["np.ndarray", list[int]]:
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


def _kinds(views: "Views", missing: "np.ndarray", seed: int) -> list[str]:
    """Each view's kind, judged on a sample as in a fit."""
    import numpy as np

    from viewmend.data.streaming import check_finite
    from viewmend.detect.identify import recognise_kinds
    from viewmend.prepare.sampling import bounded_sample

    rows = (
        np.arange(len(views)) if len(views) <= _KIND_SAMPLES else bounded_sample(views, _KIND_SAMPLES, seed)
    )
    rows = rows[~missing[rows].all(axis=1)]
    matrices, filled = views[rows].matrices, (~missing[rows]).sum(axis=0)
    check_finite(views, matrices, rows)
    kinds = iter(recognise_kinds(list(compress(matrices, filled)), seed) if len(rows) > 1 else [])
    return [next(kinds, "unknown") if has_rows else "unknown" for has_rows in filled]
