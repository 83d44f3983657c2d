"""One fit of one method on one case, and its scores."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np

from viewmend.bench.methods import Method
from viewmend.bench.sets import Case, Files, Noise, make_case
from viewmend.data.matrix import missing_rows
from viewmend.data.views import Views
from viewmend.metrics import evaluate, evaluate_detection

SETTING_COLUMNS = ["set", "method", "noise", "rate", "where", "seed"]
SCORE_COLUMNS = ["acc", "nmi", "ari", "purity", "auroc", "false_alarms", "warm_acc", "k", "seconds"]
COLUMNS = [*SETTING_COLUMNS, *SCORE_COLUMNS, "warning", "error", "data", "run"]


@dataclass(frozen=True)
class Run:
    """One row of the results. `data` is the set's fingerprint."""

    set: str
    source: Files | Views
    data: str
    method: Method
    noise: Noise
    seed: int

    def settings(self) -> dict[str, Any]:
        """The columns that are known before the fit; `run` is a digest of the others."""
        values = [self.set, self.method.label, *self.noise, self.seed]
        row = dict(zip(SETTING_COLUMNS, values, strict=True))
        return row | {"data": self.data, "run": joblib.hash(repr([values, self.data]))[:12]}


def execute(run: Run) -> dict[str, Any]:
    """Fit and score. A method's failure or first warning is recorded in the row, so that the rest go on."""
    row = run.settings()
    with warnings.catch_warnings(record=True) as caught:
        try:
            case = make_case(run.source, run.noise, run.seed)
            missing = np.column_stack([missing_rows(matrix) for matrix in case.matrices])
            model = run.method.build(n_clusters=case.n_classes, random_state=run.seed)
            start = time.perf_counter()
            model.fit(case.matrices)
            row["seconds"] = time.perf_counter() - start
            row |= _scores(model, case, missing, by_sample=run.noise.kind in ("swap", "shift", "duplicate"))
        except Exception as error:
            row["error"] = " ".join(f"{type(error).__name__}: {error}".split())
    if caught:
        row["warning"] = " ".join(str(caught[0].message).split())
    return row


def _scores(model: Any, case: Case, missing: np.ndarray, by_sample: bool) -> dict[str, float]:
    labels = np.asarray(model.labels_)
    scores = evaluate(case.truth, labels)
    scores["k"] = getattr(model, "n_clusters_", len(set(labels.tolist()) - {-1}))
    if hasattr(model, "warm_labels_"):
        fitted = model.warm_labels_ >= 0
        scores["warm_acc"] = evaluate(case.truth[fitted], model.warm_labels_[fitted])["acc"]
    if hasattr(model, "clean_proba_"):
        corrupted, clean_proba = case.corrupted, np.asarray(model.clean_proba_)
        if by_sample:  # a swap leaves two real rows that disagree, and either could be the wrong one
            corrupted = corrupted.max(axis=1, keepdims=True)
            clean_proba = np.where(missing, 1, clean_proba).min(axis=1, keepdims=True)
            missing = missing.min(axis=1, keepdims=True)
        scores |= evaluate_detection(corrupted, clean_proba, missing)
    return scores
