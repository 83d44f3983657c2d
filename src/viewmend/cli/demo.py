"""`viewmend demo`."""

from pathlib import Path

import viewmend
from viewmend.cli import options

_DATA, _PICTURE = "data", "digits.png"


def demo(
    output: options.Output = Path("viewmend-demo"),
    seed: options.Seed = 0,
    force: options.Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Plant everyday faults in three tables of handwritten digits, then find and mend them.

    Needs no download. The faulty tables are written too, to try the other commands on.
    """
    import pandas as pd

    from viewmend.cli import demo_faults
    from viewmend.cli.job import Data, Job
    from viewmend.datasets import load_digit_views
    from viewmend.io.results import MENDED, earlier_summary
    from viewmend.io.writing import write_table, write_views
    from viewmend.metrics import evaluate_detection

    job = Job(output, mending={}, quiet=quiet)
    again = earlier_summary(output).get("command") == "demo"
    with job.results("demo", [*job.fit_outputs(report=True), _PICTURE, _DATA], [], force or again) as results:
        clean = load_digit_views()
        faulty, planted = demo_faults.plant(clean, seed)
        write_views(faulty, results.path / _DATA)
        write_table(
            pd.DataFrame({"sample": clean.sample_ids, "digit": clean.labels}),
            results.path / _DATA / "digits.csv",
        )
        model = viewmend.ViewMend(random_state=seed)
        data = Data(faulty, [None] * len(faulty.names), "Handwritten digits with planted faults")
        job.fit(model, data, results, report=True)

        mended = viewmend.read(*(results.path / MENDED / f"{name}.csv" for name in clean.names))
        demo_faults.draw(clean, faulty, mended, planted, results.path / _PICTURE)
        results.summary["detection"] = evaluate_detection(
            demo_faults.bad_rows(clean, planted), model.clean_proba_, model.missing_
        )
        results.summary["summary"] = [
            *demo_faults.outcome(clean, mended, planted, results.path),
            "",
            *results.summary["summary"],
        ]
