"""The work behind `cluster`, `predict` and `demo`: read, fit or predict, write, and tell.

PyTorch is imported only after the output folder and the input have been found usable.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from viewmend import __version__
from viewmend.cli.terminal import note, say, say_table
from viewmend.data.assessment import Assessment
from viewmend.data.views import Views
from viewmend.io import scverse
from viewmend.io.reading import read
from viewmend.io.results import ISSUES, LABELS, MENDED, MENDED_MASK, Results, results_folder

if TYPE_CHECKING:
    from viewmend.estimators.base import MultiViewClusterer

MODEL, REPORT = "model.viewmend", "report.html"
_NOTES_SHOWN = 8


@dataclass(frozen=True)
class Job:
    """The options that these commands share. `annotate` is the h5mu or h5ad file to copy, if any."""

    output: Path
    threshold: float = 0.5
    mend: bool = False
    annotate: Path | None = None
    scheduler: str | None = None
    quiet: bool = False

    def row_outputs(self) -> list[str]:
        """The names of the results that have a row a sample."""
        names = [LABELS, ISSUES, *([MENDED, MENDED_MASK] if self.mend else [])]
        if self.scheduler:
            return [name.replace(".csv", ".parquet") for name in names]
        return [*names, *([f"annotated{self.annotate.suffix}"] if self.annotate else [])]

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
            rows = [
                [v["view"], v["kind"], f"{v['weight']:.2f}", f"{v['bad']:,}", f"{v['missing']:,}"]
                for v in views
            ]
            say_table(["view", "kind", "weight", "bad rows", "missing rows"], rows, text_columns=2)
        say(f"Wrote to {self.output}: {', '.join(names)}, summary.json")

    def read(self, files: Sequence[Path], reading: dict[str, Any]) -> Views:
        """Read the files, and show what was guessed."""
        views = read(*files, **reading)
        widths = ", ".join(
            f"{name} ({width:,})" for name, width in zip(views.names, views.widths, strict=True)
        )
        self._progress(f"Read {len(views):,} samples. Views and their columns: {widths}.")
        self._progress(*(f"  {guess}" for guess in views.notes[:_NOTES_SHOWN]))
        if len(views.notes) > _NOTES_SHOWN:
            self._progress(f"  {len(views.notes) - _NOTES_SHOWN:,} more guesses are in summary.json.")
        return views

    def fit(self, model: "MultiViewClusterer", views: Views, results: Results, report: bool) -> None:
        """Fit the model, and write it and all that it finds."""
        self._progress(f"Fitting {type(model).__name__}.")
        model.set_params(verbose=not self.quiet and sys.stderr.isatty())
        if self.scheduler:
            self._on_cluster(model, views, results, fit=True)
        else:
            from viewmend.report import summarize, write_report

            issues = self._write_rows(model, views, results, model.fit_assess(views))[1]
            summary = summarize(model, views, issues, self.threshold)
            results.summary |= summary.to_dict()
            if report:
                write_report(summary, results.path / REPORT)
        model.set_params(verbose=False).save(results.path / MODEL)
        settings = model.get_params().items()
        results.summary["parameters"] = {name: list(v) if isinstance(v, range) else v for name, v in settings}

    def predict(self, model: "MultiViewClusterer", views: Views, results: Results) -> None:
        """Write all that a fitted model says about the samples."""
        from viewmend.metrics import evaluate

        if self.scheduler:
            self._on_cluster(model, views, results, fit=False)
            return
        labels, issues = self._write_rows(model, views, results, model.assess(views))
        sizes, counts = pd.Series(labels).value_counts(), issues[["view", "issue"]].value_counts()
        results.summary |= self._tally(model, views, Counter(sizes.to_dict()), Counter(counts.to_dict()))
        if views.labels is not None and not pd.isna(views.labels).all():
            scores = results.summary["scores"] = evaluate(views.labels, labels)
            shown = ", ".join(f"{name.upper()} {scores[name]:.3f}" for name in ("acc", "nmi", "ari"))
            results.summary["summary"].append(f"Against the given labels: {shown}.")

    def _write_rows(
        self, model: "MultiViewClusterer", views: Views, results: Results, found: Assessment
    ) -> tuple[np.ndarray, pd.DataFrame]:
        """Write the results that have a row a sample; return the labels and the issues."""
        from viewmend.data.streaming import confidence_of, labels_of
        from viewmend.estimators.issues import issues_table, suspects

        self._progress("Writing the results.")
        ids, names = views.sample_ids, model.view_names_
        labels, confidence = labels_of(found), confidence_of(found)
        issues = issues_table([suspects(found, 0, self.threshold)], names, ids)
        results.write_labels(ids, names, labels, confidence, found.clean_proba)
        results.write_issues(issues)
        if self.mend:
            mended, mask = model.mend(views, self.threshold, return_mask=True)
            results.write_mended(mended, mask, names)
            results.summary["mended_rows"] = dict(zip(names, mask.sum(axis=0).tolist(), strict=True))
        if self.annotate:
            target = results.path / self.row_outputs()[-1]
            scverse.annotate_file(
                self.annotate, target, ids, labels, confidence, found.clean_proba, names, found.embedding
            )
        return labels, issues

    def _on_cluster(self, model: "MultiViewClusterer", views: Views, results: Results, fit: bool) -> None:
        from viewmend.distributed import as_dask, connect, write_parquet

        with connect(str(self.scheduler)):
            views = as_dask(views)
            if fit:
                model.fit(views)
            totals = write_parquet(model, views, results.path, threshold=self.threshold, mend=self.mend)
        results.summary |= self._tally(model, views, totals.cluster_sizes, totals.issues)
        if self.mend:
            results.summary["mended_rows"] = {name: totals.mended_rows[name] for name in model.view_names_}

    def _tally(
        self, model: "MultiViewClusterer", views: Views, sizes: Counter[int], issues: Counter[tuple[str, str]]
    ) -> dict[str, Any]:
        """The part of a fit's summary.json that needs only counts of labels and of (view, kind of issue)."""
        from viewmend.report.findings import weight_table
        from viewmend.report.wording import count

        per_view = weight_table(model).to_dict("records")
        for row in per_view:
            row["missing"] = issues[row["view"], "missing"]
            row["bad"] = sum(
                n for (view, kind), n in issues.items() if view == row["view"] and kind != "missing"
            )
        kinds: Counter[str] = Counter()
        for (_, kind), n in issues.items():
            kinds[kind] += n
        used = sum(cluster >= 0 for cluster in sizes)
        sentences = [
            f"{count(len(views) - sizes[-1], 'sample')} went into {used:,} of the model's "
            f"{count(model.n_clusters_, 'cluster')}."
        ]
        if sizes[-1]:
            sentences.append(f"With no view at all, {count(sizes[-1], 'sample')} got no cluster.")
        return {
            "version": __version__,
            "method": type(model).__name__,
            "summary": sentences,
            "n_samples": len(views),
            "n_clusters": model.n_clusters_,
            "n_unclustered": sizes[-1],
            "threshold": self.threshold,
            "clusters": [{"cluster": k, "size": sizes[k]} for k in range(model.n_clusters_)],
            "views": per_view,
            "issue_counts": dict(kinds),
            "k_scores": [
                {"k": int(k), "score": float(score)} for k, score in sorted(model.k_scores_.items())
            ],
            "notes": views.notes,
        }

    def _progress(self, *lines: str) -> None:
        if not self.quiet:
            note(*lines)
