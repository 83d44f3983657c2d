"""The faults that the demo plants in the digits, and an account of what came of each."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from viewmend import plot
from viewmend.data.views import Views
from viewmend.datasets.faults import uniform
from viewmend.io.results import CELL_ISSUES, ISSUES
from viewmend.report.wording import count

_FILL, _PERCENT = -999, 100
_PLANTED = {  # how many, in which view and column
    "fill": (20, "edges", "e_zone11"),
    "unit": (5, "outline", "row3_ink"),
    "swap": (2, "outline", ""),
    "garbage": (10, "pixels", ""),
}

Planted = dict[str, np.ndarray]


def plant(clean: Views, seed: int) -> tuple[Views, Planted]:
    """A copy with each fault in random samples of its own, and those samples' rows by fault."""
    rng, faulty = np.random.default_rng(seed), clean.with_matrices(matrix.copy() for matrix in clean.matrices)
    ends = np.cumsum([n for n, _, _ in _PLANTED.values()])
    planted = dict(zip(_PLANTED, np.split(rng.permutation(len(clean)), ends), strict=False))
    faulty["edges"][planted["fill"], _column(clean, "fill")] = _FILL
    faulty["outline"][planted["unit"], _column(clean, "unit")] *= _PERCENT
    faulty["outline"][planted["swap"]] = clean["outline"][planted["swap"][::-1]]
    faulty["pixels"][planted["garbage"]] = uniform(clean["pixels"], planted["garbage"], rng).round()
    return faulty, planted


def bad_rows(views: Views, planted: Planted) -> np.ndarray:
    """(n, V) the rows that were replaced as a whole."""
    mask = np.zeros((len(views), len(views.names)), bool)
    for fault, (_, view, column) in _PLANTED.items():
        mask[planted[fault], views.names.index(view)] = not column
    return mask


def outcome(clean: Views, mended: Views, planted: Planted, folder: Path) -> list[str]:
    """Lines on each fault, and on false alarms, from the results in `folder`."""
    rows, cells = (pd.read_csv(folder / name) for name in (ISSUES, CELL_ISSUES))
    ids, lines, hits = np.asarray(clean.sample_ids), [], {}
    for fault, (_, view, column) in _PLANTED.items():
        table = cells[cells["column"] == column] if column else rows
        hits[fault] = table[(table["view"] == view) & table["sample"].isin(ids[planted[fault]])]

    def tell(fault: str, what: str, done: str) -> None:
        found = f"found {len(hits[fault])} of {len(planted[fault])}"
        lines.extend([f"  {what}: {found}.", *([f"      {done}"] if len(hits[fault]) else [])])

    def cell(fault: str) -> str:
        view, column = _PLANTED[fault][1], _column(clean, fault)
        return " ".join(
            f"{sample} held {value:.4g} and now holds {mended[view][ids == sample, column][0]:.3g}; "
            f"the truth is {clean[view][ids == sample, column][0]:.3g}."
            for sample, value in hits[fault][["sample", "value"]].to_numpy()[:1]
        )

    swap, garbage = planted["swap"], planted["garbage"]
    owners = hits["swap"].dropna(subset="belongs_to")[["sample", "belongs_to"]].to_numpy()
    named = [f"The row under {holder} belongs to {owner}." for holder, owner in owners[:1]]
    restored = np.allclose(mended["outline"][swap], clean["outline"][swap], atol=1e-5)
    error = np.abs(mended["pixels"][garbage] - clean["pixels"][garbage]).mean()
    tell("fill", f"A fill value, {_FILL}, in a column of edges", cell("fill"))
    tell("unit", f"A slipped unit, {_PERCENT} times too large, in a column of outline", cell("unit"))
    tell(
        "swap",
        "Two rows of outline swapped",
        f"{''.join(named) or 'No owner was named.'} They were {'' if restored else 'not '}given back.",
    )
    tell("garbage", "Garbage rows in pixels", f"Rebuilt to within {error:.1f} of 16 grey levels on average.")
    other_rows = len(rows) - len(hits["swap"]) - len(hits["garbage"])
    other_cells = len(cells) - len(hits["fill"]) - len(hits["unit"])
    return [
        "Four faults were planted in handwritten digits. The fit was told neither them nor the digits.",
        *lines,
        f"  Flagged besides these: {count(other_rows, 'row')} and {count(other_cells, 'cell')}.",
    ]


def draw(clean: Views, faulty: Views, mended: Views, planted: Planted, path: Path) -> None:
    """Picture each garbage row, whatever came of it."""
    figure = Figure((9, 2.8), layout="constrained")
    before, after, rebuilt = (views["pixels"][planted["garbage"]] for views in (clean, faulty, mended))
    plot.mended_images(before, after, rebuilt, (8, 8), figure.add_subplot())
    figure.savefig(path, dpi=110)


def _column(views: Views, fault: str) -> int:
    _, view, column = _PLANTED[fault]
    return (views.columns[views.names.index(view)] or []).index(column)
