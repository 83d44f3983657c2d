"""`viewmend cluster`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import BadParameter, Option

import viewmend
from viewmend.cli import options

_ESTIMATORS = {"viewmend": "ViewMend", "airmvc": "AIRMVC", "dealmvc": "DealMVC"}


@options.with_reading_options
def cluster(
    files: options.Files,
    clusters: Annotated[
        str,
        Option(
            "--clusters",
            "-k",
            metavar="N|auto|A-B",
            help="The number of clusters, or a range to choose from.",
        ),
    ] = "auto",
    output: options.Output = Path("viewmend-results"),
    method: Annotated[Literal["viewmend", "airmvc", "dealmvc"], Option(help="The estimator.")] = "viewmend",
    preset: Annotated[
        Literal["fast", "paper"] | None,
        Option(help="For airmvc and dealmvc: fast (the default) or as published."),
    ] = None,
    trusted_view: Annotated[
        str | None, Option(metavar="VIEW", help="For airmvc: the view that is clean. The first by default.")
    ] = None,
    kind: Annotated[
        list[str] | None,
        Option(metavar="VIEW=KIND", help="A view's kind, instead of the one recognised. Repeatable."),
    ] = None,
    types: options.Types = None,
    encoder: Annotated[
        list[str] | None,
        Option(
            metavar="VIEW=MODEL",
            help="For a view of text or images: a Hugging Face model's name or folder, or tfidf. Repeatable.",
        ),
    ] = None,
    weight: Annotated[
        list[str] | None,
        Option(metavar="VIEW=WEIGHT", help="For viewmend: a view's weight; 0 leaves it out. Repeatable."),
    ] = None,
    max_samples: Annotated[
        int | None,
        Option(metavar="N", help="Fit on at most this many samples (10,000), then label them all."),
    ] = None,
    batch: options.Batch = None,
    metadata: options.Metadata = None,
    threshold: options.Threshold = 0.5,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    mend: options.Mend = False,
    fix: options.Fix = None,
    keep: options.Keep = None,
    annotate: options.Annotate = False,
    report: Annotated[bool, Option(help="Whether to write report.html.")] = True,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    quiet: options.Quiet = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Find the groups and the bad rows.

    Writes labels.csv, issues.csv, cell_issues.csv, levels.csv, summary.json, model.viewmend and report.html.
    """
    for flag, value, methods in (
        ("--preset", preset, ("airmvc", "dealmvc")),
        ("--trusted-view", trusted_view, ("airmvc",)),
        ("--weight", weight, ("viewmend",)),
    ):
        if value is not None and method not in methods:
            raise BadParameter(f"it needs --method {' or '.join(methods)}.", param_hint=flag)
    column_types = options.parse_pairs(types, str, "--type", "column")
    encoders = options.parse_pairs(encoder, str, "--encoder")
    declared = dict.fromkeys(encoders or (), "text") | (column_types or {})
    params = {
        "n_clusters": options.parse_k(clusters),
        "preset": preset,
        "trusted_view": trusted_view,
        "view_kinds": options.parse_pairs(kind, str, "--kind"),
        "column_types": column_types,
        "encoders": encoders,
        "view_weights": options.parse_pairs(weight, float, "--weight"),
        "max_samples": max_samples,
        "device": device,
        "random_state": seed,
    }
    params = {name: value for name, value in params.items() if value is not None}
    source = options.annotated_source(files, annotate, scheduler)
    mending = options.parse_mending(mend, fix, keep)

    from viewmend.cli.job import Job

    job = Job(output, threshold, mending, source, scheduler, quiet)
    with job.results(
        "cluster", job.fit_outputs(report), options.input_paths(files, reading, batch, metadata), force
    ) as results:
        data = job.read(files, reading | {"column_types": declared}, batch, metadata)
        job.fit(getattr(viewmend, _ESTIMATORS[method])(**params), data, results, report)
