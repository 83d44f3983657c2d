"""The work behind `cluster`, `predict` and `demo`: read, fit or predict, write, and tell.

PyTorch is imported only after the output folder and the input have been found usable.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from viewmend.cli.batches import read_known
from viewmend.cli.terminal import note, say, say_table
from viewmend.data.assessment import NOVEL, Assessment
from viewmend.data.batches import table_holding
from viewmend.data.codings import ITEMS
from viewmend.data.views import Views
from viewmend.io import results as files
from viewmend.io import scverse
from viewmend.io.origin import Origin
from viewmend.io.reading import read_with_origins
from viewmend.io.results import Results, results_folder
from viewmend.mend.options import check_options

if TYPE_CHECKING:
    from viewmend.estimators.base import MultiViewClusterer

MODEL, REPORT = "model.viewmend", "report.html"
_NOTES_SHOWN = 8


class Data(NamedTuple):
    """Views, and where in its file each came from; and what to call the data set.

    `metadata` has a row a sample, and `batch_column` names the column that `views.batch` came from.
    """

    views: Views
    origins: list[Origin | None]
    name: str | None = None
    metadata: pd.DataFrame | None = None
    batch_column: str | None = None


class _Written(NamedTuple):
    """What was written about the samples, and what there is to tell of mending them."""

    found: Assessment
    issues: pd.DataFrame
    cell_issues: pd.DataFrame
    sentences: list[str]


@dataclass(frozen=True)
class Job:
    """The options that these commands share.

    Attributes:
        mending: the keywords for `mend`, or None to mend nothing.
        annotate: the h5mu or h5ad file to copy, if any.
    """

    output: Path
    threshold: float = 0.5
    mending: dict[str, Any] | None = None
    annotate: Path | None = None
    scheduler: str | None = None
    quiet: bool = False

    def row_outputs(self) -> list[str]:
        """The names of the results that have a row a sample."""
        names = [files.LABELS, files.ISSUES, files.CELL_ISSUES]
        names += [] if self.mending is None else [files.MENDED, files.MENDED_MASK, files.CHANGES]
        if self.scheduler:
            return [name.replace(".csv", ".parquet") for name in names]
        return [*names, files.LEVELS, *([f"annotated{self.annotate.suffix}"] if self.annotate else [])]

    def predict_outputs(self) -> list[str]:
        """The names of a prediction's results."""
        return [*self.row_outputs(), *([] if self.scheduler else [files.NOVELTY])]

    def fit_outputs(self, report: bool) -> list[str]:
        """The names of a fit's results."""
        return [*self.row_outputs(), MODEL, *([REPORT] if report and not self.scheduler else [])]

    @contextmanager
    def results(
        self, command: str, names: list[str], inputs: Sequence[Path], force: bool
    ) -> Iterator[Results]:
        """`results_folder`, followed by the summary on stdout once all is in place."""
        with results_folder(self.output, command, names, inputs, force) as results:
            yield results
        say(*results.summary["summary"])
        if views := results.summary.get("views"):
            counts = {"bad": "bad rows", "missing": "missing rows", "bad_cells": "bad cells"}
            rows = [
                [v["view"], v["kind"], f"{v['weight']:.2f}", *(f"{v[n]:,}" for n in counts)] for v in views
            ]
            say_table(["view", "kind", "weight", *counts.values()], rows, text_columns=2)
        say(f"Wrote to {self.output}: {', '.join(names)}, summary.json")

    def read(
        self,
        paths: Sequence[Path],
        reading: dict[str, Any],
        batch: str | None = None,
        metadata: Path | None = None,
    ) -> Data:
        """Read the files, and show what was guessed."""
        column = None if batch is None or Path(batch).is_file() else batch
        if column is not None:
            reading = reading | {"column_types": {**reading["column_types"], column: "category"}}
        views, origins = read_with_origins(*paths, **reading)
        known = read_known(views, paths, batch, metadata, reading.get("encoding"))
        widths = ", ".join(
            f"{name} ({width:,})" for name, width in zip(views.names, views.widths, strict=True)
        )
        self._progress(f"Read {len(views):,} samples. Views and their columns: {widths}.")
        self._progress(*(f"  {guess}" for guess in views.notes[:_NOTES_SHOWN]))
        if len(views.notes) > _NOTES_SHOWN:
            self._progress(f"  {len(views.notes) - _NOTES_SHOWN:,} more guesses are in summary.json.")
        return Data(views, origins, _data_name(paths), known, column)

    def fit(self, model: MultiViewClusterer, data: Data, results: Results, report: bool) -> None:
        """Fit the model, and write it and all that it finds."""
        views = data.views
        # A column of text becomes a view in the fit. Without one, a misspelt view need not wait for it.
        if self.mending and not any(c.kind in ITEMS for own in views.codings for c in own.values()):
            check_options(self.threshold, names=views.names, **self.mending)
        self._progress(f"Fitting {type(model).__name__}.")
        model.set_params(verbose=not self.quiet and sys.stderr.isatty())
        # Given its name, the fit leaves the batches' own column out of the features.
        batch = data.batch_column if data.batch_column and table_holding(views, data.batch_column) else None
        if self.scheduler:
            self._on_cluster(model, views, results, fit=True, batch=batch)
        else:
            from viewmend.data.streaming import confidence_of, labels_of
            from viewmend.report import summarize, write_report

            found = model.fit_assess(views, batch=batch)
            found, issues, cell_issues, sentences = self._write(model, data, results, found)
            model.labels_, model.confidence_ = labels_of(found), confidence_of(found)
            model.embedding_, model.levels_ = found.embedding, found.levels
            summary = summarize(model, views, issues, self.threshold, cell_issues, data.name, data.metadata)
            results.summary |= summary.to_dict()
            results.summary["summary"] += sentences
            if report:
                write_report(replace(summary, mending="".join(sentences[:1])), results.path / REPORT)
        if model.batches_ is not None:
            model.batches_.column = data.batch_column
            results.summary["batches"] = model.batches_.names
        model.set_params(verbose=False).save(results.path / MODEL)
        settings = model.get_params().items()
        results.summary["parameters"] = {name: list(v) if isinstance(v, range) else v for name, v in settings}

    def predict(self, model: MultiViewClusterer, data: Data, results: Results) -> None:
        """Write all that a fitted model says about the samples."""
        from viewmend.data.streaming import labels_of
        from viewmend.metrics import evaluate
        from viewmend.report import metadata
        from viewmend.report.faults import Faults
        from viewmend.report.tally import tally, view_counts
        from viewmend.report.wording import count

        views, model = data.views, model._knowing(data.views)
        if self.scheduler:
            self._on_cluster(model, views, results, fit=False)
            return
        found, issues, cell_issues, sentences = self._write(model, data, results, model.assess(views))
        results.write_novelty(views.sample_ids, found.novelty)
        labels, novel = labels_of(found), int((found.novelty >= NOVEL).sum())
        sizes = Counter(pd.Series(labels).value_counts().to_dict())
        counts = Counter(issues[["view", "issue"]].value_counts().to_dict())
        faults = Faults.from_tables(view_counts(model, len(views), counts), issues, cell_issues)
        results.summary |= tally(model, sizes, counts, faults, self.threshold)
        results.summary |= {"n_novel": novel, "notes": views.notes}
        told = results.summary["summary"]
        if novel:
            told.append(f"Far from every cluster, and so new to the model: {count(novel, 'sample')}.")
        if views.labels is not None and not pd.isna(views.labels).all():
            scores = results.summary["scores"] = evaluate(views.labels, labels)
            shown = ", ".join(f"{name.upper()} {scores[name]:.3f}" for name in ("acc", "nmi", "ari"))
            told.append(f"Against the given labels: {shown}.")
        bad = ((found.clean_proba < self.threshold) & ~found.missing).any(axis=1)
        crossings = metadata.cross(views, data.metadata, labels, model.n_clusters_, bad)
        results.summary["metadata"] = [crossing.to_dict() for crossing in crossings]
        told += filter(None, [metadata.sentences(crossings), *sentences])

    def _write(self, model: MultiViewClusterer, data: Data, results: Results, found: Assessment) -> _Written:
        """Write the results that have a row a sample."""
        from viewmend.cli.mending import mend
        from viewmend.data.streaming import confidence_of, labels_of
        from viewmend.estimators.issues import issues_across, part_of

        self._progress("Writing the results.")
        views, arranged, threshold = data.views, model._corrected(data.views), self.threshold
        ids, names, clean_proba = views.sample_ids, model.view_names_, found.clean_proba
        screened, parts = model._screened(arranged.views), [part_of(found, 0, threshold)]
        issues = issues_across(screened, arranged.views, parts, ids, threshold)
        cell_issues, sentences = model.find_cell_issues(views, threshold), list[str]()
        if self.mending is not None:
            found, sentences = mend(
                model, views, data.origins, arranged, found, results, threshold=threshold, **self.mending
            )
            issues["cluster"] = pd.Series(labels_of(found), ids)[issues["sample"]].to_numpy()
        labels, confidence = labels_of(found), confidence_of(found)
        results.write_labels(ids, names, labels, confidence, clean_proba)
        results.write_levels(ids, found.levels)
        results.write_issues(issues, cell_issues)
        if self.annotate:
            target = results.path / self.row_outputs()[-1]
            scverse.annotate_file(
                self.annotate, target, ids, labels, confidence, clean_proba, names, found.embedding
            )
        return _Written(found, issues, cell_issues, sentences)

    def _on_cluster(
        self, model: MultiViewClusterer, views: Views, results: Results, fit: bool, batch: str | None = None
    ) -> None:
        from viewmend.distributed import as_dask, connect, write_parquet
        from viewmend.report.faults import Faults
        from viewmend.report.tally import mending_sentence, tally, view_counts

        mend, options = self.mending is not None, self.mending or {}
        with connect(str(self.scheduler)):
            views = as_dask(views)
            if fit:
                model.fit(views, batch=batch)
            totals = write_parquet(model, views, results.path, threshold=self.threshold, mend=mend, **options)
        shares = {view["view"]: view["bad_share"] for view in view_counts(model, len(views), totals.issues)}
        faults = Faults(shares, totals.cell_issues, totals.misplaced, totals.notes)
        results.summary |= tally(model, totals.cluster_sizes, totals.issues, faults, self.threshold)
        results.summary["notes"] = views.notes
        if mend:
            results.summary["mended_rows"] = {name: totals.mended_rows[name] for name in model.view_names_}
            results.summary["change_counts"] = dict(totals.changes)
            results.summary["summary"].append(mending_sentence(totals.changes))

    def _progress(self, *lines: str) -> None:
        if not self.quiet:
            note(*lines)


def _data_name(paths: Sequence[Path]) -> str | None:
    """The one file's name, or that of the folder that holds them all, unless it is the user's own."""
    if len(paths) == 1:
        return paths[0].absolute().name
    folder, *others = {path.resolve().parent for path in paths}
    return None if others or folder == Path.home() else folder.name
