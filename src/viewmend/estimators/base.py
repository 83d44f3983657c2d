"""What all estimators share: reading containers, fitting on a sample, and judging any number of rows."""

import os
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from viewmend.data.assessment import Assessment, Model
from viewmend.data.layout import Arranged, Layout, arrange, arrange_first
from viewmend.data.matrix import Matrix, missing_rows
from viewmend.data.streaming import check_finite, collect, sound_rows
from viewmend.data.views import Views
from viewmend.errors import InputError
from viewmend.estimators import issues, parameters
from viewmend.estimators.contract import Fit, Setup
from viewmend.estimators.declared_types import declared_types
from viewmend.estimators.markers import find_markers
from viewmend.estimators.scoring import silhouette
from viewmend.estimators.torch_state import default_settings
from viewmend.io import scverse
from viewmend.io.model_file import write_model_file
from viewmend.mend import repair
from viewmend.mend.rebuilding import Mender
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.sampling import bounded_sample
from viewmend.training.device import one_blas_thread, resolve_device

_PER_SAMPLE = ("labels", "confidence", "clean_proba", "missing", "embedding")
_TRUST = ("clean_proba", "missing", "unresolved")
_KEPT = ("layout", "model", "mender", "history", "k_scores")
_SCORED_SAMPLES = 2_000


class MultiViewClusterer(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator, ABC):
    """The base of all estimators. A method lists its parameters in `__init__` and writes `_fit_sample`.

    X is a `Views`, a list or dict of tables, a MuData, or one table that `view_columns` may cut up. It is
    never changed. With Dask arrays, every result that has a row a sample is a lazy Dask array.

    Attributes:
        labels_: (n,) each sample's cluster; -1 where it has no view.
        confidence_: (n,) that cluster's probability, halved by an unresolved conflict between views.
        clean_proba_: (n, V) probability that the row is sound; 0 where it is missing.
        missing_: (n, V) the row is absent.
        embedding_: (n, d) what `transform` gives.
        warm_labels_: (n,) the warm start's clusters; -1 for samples that training did not see.
        n_clusters_: the number of clusters; 1 where no groups were found.
        k_scores_: each number of clusters that was tried and its score, higher being better.
        view_names_, view_kinds_, view_weights_: each view's name, kind and weight.
        history_: each loss term's values over training.
    """

    n_clusters: Any
    view_kinds: Any
    view_columns: Any
    column_types: Any = None
    max_samples: int
    device: Any
    random_state: Any

    @abstractmethod
    def _fit_sample(self, matrices: list[Matrix], setup: Setup) -> Fit:
        """Learn from at most `max_samples` samples, in memory, each of which has a view."""

    def fit(self, X: Any, y: object = None) -> Self:
        """Fit on a bounded sample of X, then judge all its rows. `y` is ignored."""
        self._fit(X)
        return self

    def fit_assess(self, X: Any) -> Assessment:
        """Fit, and return what `assess(X)` would, without a second pass over X."""
        found = self._fit(X, *Assessment._fields)
        return Assessment(*(found[field] for field in Assessment._fields))

    @one_blas_thread()
    @default_settings()
    def _fit(self, X: Any, *fields: str) -> dict[str, Any]:
        """Fit, and collect these fields of `Assessment` beside those that become attributes."""
        n_clusters = parameters.check_n_clusters(self.n_clusters)
        max_samples = parameters.check_max_samples(self.max_samples)
        seed, device = parameters.draw_seed(self.random_state), resolve_device(self.device)
        (views, _, _), layout = arrange_first(X, self.view_columns)
        kinds = parameters.check_view_kinds(self.view_kinds, views.names)
        types = declared_types(self.column_types, views)
        rows, sample = _draw_sample(views, max_samples, seed)
        n_clusters = parameters.clusters_within(n_clusters, len(rows))
        fit = self._fit_sample(
            sample.matrices, Setup(views.names, n_clusters, kinds, seed, device, types, views.columns)
        )

        found = collect(fit.model, views, (*_PER_SAMPLE, "unresolved", *fields))
        mender = None
        if len(views.names) > 1:
            reusable = isinstance(found["missing"], np.ndarray)
            trust = {f: found[f][rows] for f in _TRUST} if reusable else collect(fit.model, sample, _TRUST)
            sound, front_end = sound_rows(**trust, threshold=0.5), getattr(fit.model, "front_end", None)
            if not isinstance(front_end, FrontEnd):
                front_end = FrontEnd.fit(sample.matrices, ~trust["missing"], kinds, seed, device, types=types)
            mender = Mender.fit(sample.matrices, sound, front_end, seed)

        self._adopt(layout, fit.model, mender, fit.history, fit.k_scores, found["embedding"].shape[1])
        self.labels_, self.confidence_ = found["labels"], found["confidence"]
        self.clean_proba_, self.missing_ = found["clean_proba"], found["missing"]
        self.embedding_ = found["embedding"]
        self.warm_labels_ = np.full(len(views), -1, dtype=np.int32)
        self.warm_labels_[rows] = fit.warm_labels
        return found

    def _adopt(
        self,
        layout: Layout,
        model: Model,
        mender: Mender | None,
        history: dict[str, list[float]],
        k_scores: dict[int, float],
        embedding_width: int,
    ) -> None:
        """Set every fitted attribute that does not have a row a sample."""
        self.layout_, self.model_, self.mender_ = layout, model, mender
        self.history_, self.k_scores_ = history, k_scores
        self.n_clusters_ = int(model.n_clusters)
        self.view_names_ = list(layout.names)
        self.view_kinds_ = dict(zip(layout.names, model.kinds, strict=True))
        self.view_weights_ = np.array(model.view_weights, dtype=np.float64)
        self.n_features_in_, self._n_features_out = layout.table_width, int(embedding_width)
        self.__dict__.pop("feature_names_in_", None)
        if layout.table_columns is not None:
            self.feature_names_in_ = np.array(layout.table_columns, dtype=object)

    def _arrange(self, X: Any) -> Arranged:
        check_is_fitted(self)
        return arrange(X, self.layout_, type(self).__name__)

    def _collect(self, X: Any, *fields: str) -> list[Any]:
        views = self._arrange(X).views
        return list(collect(self.model_, views, fields).values())

    def fit_transform(self, X: Any, y: object = None) -> np.ndarray:
        """Fit, and return `embedding_`."""
        return self.fit(X).embedding_.copy()

    def predict(self, X: Any) -> np.ndarray:
        """(n,) each sample's cluster; -1 where it has no view."""
        return self._collect(X, "labels")[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """(n, k) each sample's probability of each cluster."""
        return self._collect(X, "proba")[0]

    def predict_confidence(self, X: Any) -> np.ndarray:
        """(n,) what `confidence_` holds, for new samples."""
        return self._collect(X, "confidence")[0]

    def predict_clean_proba(self, X: Any) -> np.ndarray:
        """(n, V) probability that each row is sound; 0 where it is missing."""
        return self._collect(X, "clean_proba")[0]

    def transform(self, X: Any) -> np.ndarray:
        """(n, d) each sample's embedding."""
        return self._collect(X, "embedding")[0]

    def assess(self, X: Any) -> Assessment:
        """All that the model says about each sample, from one pass over X."""
        return Assessment(*self._collect(X, *Assessment._fields))

    def score(self, X: Any, y: object = None) -> float:
        """The silhouette of the predicted clusters on the reduced views, for up to 2,000 samples.

        It lies between -1 and 1, higher is better, and one cluster scores 0. `y` is ignored.
        """
        views = self._arrange(X).views
        rows = np.random.default_rng(0).choice(len(views), min(len(views), _SCORED_SAMPLES), replace=False)
        sample = _read_rows(views, np.sort(rows))
        return silhouette(sample.matrices, collect(self.model_, sample, ["labels"])["labels"])

    def find_issues(self, X: Any, threshold: float = 0.5) -> pd.DataFrame:
        """One row for each (sample, view) that is missing or has a clean probability under `threshold`.

        The columns are sample, view, issue (missing, garbage, stuck or conflict), clean_proba, cluster
        (the sample's), view_cluster (where that row alone points) and detail. The worst come first.
        """
        views, ids, _ = self._arrange(X)
        return issues.find_issues(self.model_, views, ids, parameters.check_threshold(threshold))

    def mend(self, X: Any, threshold: float = 0.5, return_mask: bool = False) -> Any:
        """A copy of X with bad and missing rows, and missing cells, rebuilt from each sample's sound views.

        Sound values, unresolved conflicts and samples with no sound view come back unchanged. With
        `return_mask`, an (n, V) mask of the rows that changed comes too.
        """
        arranged = self._arrange(X)
        mended, mask = repair.mend(
            self.model_, self.mender_, X, arranged, parameters.check_threshold(threshold)
        )
        return (mended, mask) if return_mask else mended

    def find_markers(self, X: Any, top: int = 10) -> pd.DataFrame:
        """Each cluster's `top` most distinctive features in each view, judged on sound rows."""
        views = self._arrange(X).views
        found = {
            f: np.asarray(values) for f, values in collect(self.model_, views, ("labels", *_TRUST)).items()
        }
        return find_markers(views, found.pop("labels"), sound_rows(**found, threshold=0.5), top=top)

    def annotate(self, data: Any) -> Any:
        """A copy of a MuData or AnnData with the results in `.obs` and the embedding in `.obsm`."""
        views, ids, _ = self._arrange(data)
        if not hasattr(data, "obs_names"):
            raise InputError(f"annotate takes a MuData or an AnnData, not a {type(data).__name__}.")
        found = collect(self.model_, views, ("labels", "confidence", "clean_proba", "embedding"))
        labels, confidence, clean_proba, embedding = map(np.asarray, found.values())
        return scverse.annotate(
            data, np.asarray(ids), labels, confidence, clean_proba, views.names, embedding
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file that `viewmend.load` reads, replacing any file at `path` in one step.

        It leaves out the attributes that have a row a sample, `callback`, and a `random_state` generator.
        """
        write_model_file(path, self._essentials())

    def _essentials(self) -> dict[str, Any]:
        """All that is needed to judge new rows: the class's name, its parameters, and what `_adopt` takes."""
        check_is_fitted(self)
        left_out = np.random.RandomState | np.random.Generator
        params = {
            name: None if callable(value) or isinstance(value, left_out) else value
            for name, value in self.get_params(deep=False).items()
        }
        fitted = {name: getattr(self, f"{name}_") for name in _KEPT}
        return {"estimator": type(self).__name__, "params": params, "fitted": fitted}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _read_rows(views: Views, rows: np.ndarray) -> Views:
    sample = views[slice(None) if len(rows) == len(views) else rows]
    check_finite(views, sample.matrices, rows)
    return sample


def _draw_sample(views: Views, size: int, seed: int) -> tuple[np.ndarray, Views]:
    """The positions of at most `size` samples that have a view, and those samples in memory."""
    rows = np.arange(len(views)) if len(views) <= size else np.asarray(bounded_sample(views, size, seed))
    sample = _read_rows(views, rows)
    missing = np.column_stack([missing_rows(matrix) for matrix in sample.matrices])
    for name, empty in zip(views.names, missing.T, strict=True):
        if empty.all():
            raise InputError(
                f"View {name!r} is missing for all {len(rows):,} samples to fit on. Leave it out."
            )
    seen = np.flatnonzero(~missing.all(axis=1))
    return (rows, sample) if len(seen) == len(rows) else (rows[seen], sample[seen])
