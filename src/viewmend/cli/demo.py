"""`viewmend demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

import viewmend
from viewmend.cli import options

if TYPE_CHECKING:
    import numpy as np

    from viewmend.data.views import Views

_RATE = 0.3
_KINDS = ["uniform", "gaussian", "scramble", "stuck", "missing"]
_DATA, _PICTURE = "data", "digits.png"


def demo(
    output: options.Output = Path("viewmend-demo"),
    seed: options.Seed = 0,
    force: options.Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Corrupt handwritten digits, then cluster and mend them.

    Needs no download. The corrupted tables are written too, to try the other commands on.
    """
    import pandas as pd

    from viewmend.cli.job import Data, Job
    from viewmend.datasets import corrupt, load_digit_views
    from viewmend.io.results import MENDED, earlier_summary
    from viewmend.io.writing import write_table, write_views
    from viewmend.metrics import evaluate_detection

    job = Job(output, mending={}, quiet=quiet)
    again = earlier_summary(output).get("command") == "demo"
    with job.results("demo", [*job.fit_outputs(report=True), _PICTURE, _DATA], [], force or again) as results:
        clean = load_digit_views()
        noisy, corrupted = corrupt(clean, _RATE, _KINDS, random_state=seed)
        write_views(noisy, results.path / _DATA)
        write_table(
            pd.DataFrame({"sample": clean.sample_ids, "digit": clean.labels}),
            results.path / _DATA / "digits.csv",
        )
        model = viewmend.ViewMend(random_state=seed)
        job.fit(model, Data(noisy, [None] * len(noisy.names)), results, report=True)
        garbled = corrupted & ~model.missing_
        _draw(
            clean,
            noisy,
            viewmend.read(results.path / MENDED / "pixels.csv"),
            garbled[:, 0],
            results.path / _PICTURE,
        )

        detection = results.summary["detection"] = evaluate_detection(
            corrupted, model.clean_proba_, model.missing_
        )
        caught = (model.clean_proba_[garbled] < job.threshold).mean()
        results.summary["summary"] = [
            f"Handwritten digits, {_RATE:.0%} of them corrupted in one or two of their three views. "
            "The fit was told neither which, nor how many groups there are.",
            *results.summary["summary"],
            f"It flagged {caught:.1%} of corrupted rows and {detection['false_alarms']:.1%} of sound ones.",
        ]


def _draw(clean: "Views", noisy: "Views", mended: "Views", corrupted: "np.ndarray", path: Path) -> None:
    """Picture the first corrupted image of each digit, whatever came of it."""
    import numpy as np
    from matplotlib.figure import Figure

    hit = np.flatnonzero(corrupted)
    shown = hit[np.unique(np.asarray(clean.labels)[hit], return_index=True)[1]]
    figure = Figure((9, 2.8), layout="constrained")
    before, after, rebuilt = (views["pixels"][shown] for views in (clean, noisy, mended))
    viewmend.plot.mended_images(before, after, rebuilt, (8, 8), figure.add_subplot())
    figure.savefig(path, dpi=110)
