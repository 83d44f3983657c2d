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
    threshold: options.Threshold = 0.5,
    device: options.Device = "auto",
    mend: options.Mend = False,
    annotate: options.Annotate = False,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    quiet: options.Quiet = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Label new samples with a saved model.

    Writes labels.csv, issues.csv and summary.json. Leave out the file of a view that the samples lack.
    """
    source = options.annotated_source(files, annotate, scheduler)

    from viewmend.cli.job import Job

    job = Job(output, threshold, mend, source, scheduler, quiet)
    with job.results(
        "predict", job.row_outputs(), [model, *options.input_paths(files, reading)], force
    ) as results:
        job.predict(viewmend.load(model, device), job.read(files, reading), results)
