"""`viewmend predict`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import viewmend
from viewmend.cli import options


@options.with_reading_options
def predict(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A model.viewmend that cluster wrote.", show_default=False)
    ],
    files: options.Files,
    output: options.Output = Path("viewmend-predictions"),
    batch: options.Batch = None,
    metadata: options.Metadata = None,
    threshold: options.Threshold = 0.5,
    device: options.Device = "cpu",
    mend: options.Mend = False,
    fix: options.Fix = None,
    keep: options.Keep = None,
    annotate: options.Annotate = False,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    quiet: options.Quiet = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Label new samples with a saved model.

    Writes labels.csv, issues.csv, cell_issues.csv, levels.csv, novelty.csv and summary.json.
    Leave out the file of a view that the samples lack.
    """
    source = options.annotated_source(files, annotate, scheduler)
    mending = options.parse_mending(mend, fix, keep)

    from viewmend.cli.job import Job

    job = Job(output, threshold, mending, source, scheduler, quiet)
    inputs = [model, *options.input_paths(files, reading, batch, metadata)]
    with job.results("predict", job.predict_outputs(), inputs, force) as results:
        fitted = viewmend.load(model, device)
        batch = batch or (fitted.batches_.default_column() if fitted.batches_ else None)
        data = job.read(files, reading | {"column_types": fitted.layout_.column_codings()}, batch, metadata)
        job.predict(fitted, data, results)
