"""What all estimators share: reading containers, fitting on a sample, and judging any number of rows."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from viewmend.cluster.support import Support
from viewmend.data.assessment import Assessment, Model
from viewmend.data.blocks import is_dask
from viewmend.data.layout import Arranged, Layout, arrange, arrange_first
from viewmend.data.matrix import Matrix
from viewmend.data.streaming import collect, sound_rows
from viewmend.data.threads import one_blas_thread
from viewmend.data.views import Views
from viewmend.detect.cells.checker import CellChecker
from viewmend.detect.cells.screened import Screened
from viewmend.errors import InputError
from viewmend.estimators import issues, parameters
from viewmend.estimators.batches import Batches, Units, leaving_out, with_batch
from viewmend.estimators.cell_issues import find_cell_issues
from viewmend.estimators.contract import Fit, Setup
from viewmend.estimators.deferred import Deferred
from viewmend.estimators.markers import find_markers
from viewmend.estimators.sample import draw_sample, read_rows
from viewmend.estimators.scoring import silhouette
from viewmend.io import scverse
from viewmend.io.model_file import write_model_file
from viewmend.mend.mender import Mender, Mends
from viewmend.mend.options import FIXES, check_options
from viewmend.mend.repair import Repair
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.torch_state import default_settings, on_cpu
from viewmend.training.device import resolve_device

_PER_SAMPLE = ("labels", "confidence", "clean_proba", "missing", "embedding", "levels")
_TRUST = ("clean_proba", "missing", "unresolved")
_KEPT = ("layout", "model", "mender", "history", "k_scores", "cells", "support", "batches")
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
        levels_: (n, at most 4) clusterings from coarse to fine; one of them is `labels_`.
        stability_, firmness_: how far each cluster holds in resamples, and a word for how clear they are.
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
    encoders: Any = None
    _device: Any = "cpu"  # where the fitted parts lie
    _auto = "auto"  # what that device stands for in a fit
    max_samples: int
    device: Any
    random_state: Any

    @abstractmethod
    def _fit_sample(self, matrices: list[Matrix], setup: Setup) -> Fit:
        """Learn from at most `max_samples` samples, in memory, each of which has a view."""

    def _unused_views(self, names: list[str]) -> list[int]:
        """The views that are to have no say in the clusters."""
        return []

    def fit(self, X: Any, y: object = None, *, batch: Any = None) -> Self:
        """Fit on a bounded sample of X, then judge all its rows. `y` is ignored.

        `batch` is each sample's run, site or device: a value a sample, a Series by ID, or the name of a
        column of X or of its `obs`. Its effects are removed, and every method that takes X then needs it.
        """
        self._fit(X, batch)
        return self

    def fit_assess(self, X: Any, *, batch: Any = None) -> Assessment:
        """Fit, and return what `assess(X)` would, without a second pass over X."""
        found = self._fit(X, batch, *Assessment._fields)
        return Assessment(*(found[field] for field in Assessment._fields))

    @one_blas_thread()
    @default_settings()
    def _fit(self, X: Any, batch: Any, *fields: str) -> dict[str, Any]:
        """Fit, and collect these fields of `Assessment` beside those that become attributes."""
        n_clusters = parameters.check_n_clusters(self.n_clusters)
        max_samples = parameters.check_max_samples(self.max_samples)
        seed = parameters.draw_seed(self.random_state)
        device = resolve_device(self._auto if self.device == "auto" else self.device)
        column = batch if isinstance(batch, str) else None
        with leaving_out(X, column, self.column_types) as column_types:
            arranged, layout = arrange_first(X, self.view_columns, column_types, self.encoders, device)
        views, batches = with_batch(arranged, X, batch).views, None
        kinds = parameters.check_view_kinds(self.view_kinds, views.names, layout.kinds)
        types = parameters.check_column_types(self.column_types, views)
        if views.batch is not None:
            batches = Batches.fit(views, column, kinds, types, seed, self._unused_views(views.names))
            views, kinds = batches.units(views).corrected(views), batches.kinds(kinds)
        rows, sample, cells = draw_sample(views, max_samples, types, seed)
        n_clusters = parameters.clusters_within(n_clusters, len(rows))
        fit = self._fit_sample(
            cells.imputed(sample.matrices),
            Setup(views.names, n_clusters, kinds, seed, device, types, views.columns),
        )

        found = collect(_for(views, Screened(fit.model, cells)), views, (*_PER_SAMPLE, "unresolved", *fields))
        if is_dask(views):
            trust = collect(Screened(fit.model, cells), sample, _TRUST)
        else:
            trust = {field: found[field][rows] for field in _TRUST}

        # Most fits are never asked to mend. The caller may change X meanwhile, so the rows are copied.
        matrices, model, encoded = [matrix.copy() for matrix in sample.matrices], fit.model, views.encoded

        def front_end() -> FrontEnd:
            own = getattr(model, "front_end", None)
            if isinstance(own, FrontEnd):
                return own
            return FrontEnd.fit(matrices, ~trust["missing"], kinds, seed, device, types)

        sound = sound_rows(**trust, threshold=0.5)
        mender = Deferred(partial(Mender.fit, matrices, sound, types, encoded, front_end, seed))
        width = found["embedding"].shape[1]
        self._adopt(layout, fit.model, mender, fit.history, fit.k_scores, width, cells, fit.support, batches)
        self._device = device
        self.labels_, self.confidence_ = found["labels"], found["confidence"]
        self.clean_proba_, self.missing_ = found["clean_proba"], found["missing"]
        self.embedding_, self.levels_ = found["embedding"], found["levels"]
        self.warm_labels_ = np.full(len(views), -1, dtype=np.int32)
        self.warm_labels_[rows] = fit.warm_labels
        return found

    def _adopt(
        self,
        layout: Layout,
        model: Model,
        mender: Deferred[Mender] | Mends | None,
        history: dict[str, list[float]],
        k_scores: dict[int, float],
        embedding_width: int,
        cells: CellChecker | None = None,
        support: Support | None = None,
        batches: Batches | None = None,
    ) -> None:
        """Set every fitted attribute that does not have a row a sample."""
        self.layout_, self.model_, self._mender, self.cells_ = layout, model, mender, cells
        self.support_, self.firmness_ = support, support.firmness if support else None
        self.stability_ = support.stability if support else np.full(model.n_clusters, np.nan)
        self.batches_ = batches
        self.history_, self.k_scores_ = history, k_scores
        self.n_clusters_ = int(model.n_clusters)
        self.view_names_ = list(layout.names)
        self.view_kinds_ = dict(zip(layout.names, model.kinds, strict=True))
        self.view_weights_ = np.array(model.view_weights, dtype=np.float64)
        self.n_features_in_, self._n_features_out = layout.table_width, int(embedding_width)
        self.__dict__.pop("feature_names_in_", None)
        if layout.table_columns is not None:
            self.feature_names_in_ = np.array(layout.table_columns, dtype=object)

    @property
    def mender_(self) -> Mends | None:
        return self._mender.result() if isinstance(self._mender, Deferred) else self._mender

    def _arrange(self, X: Any, batch: Any = None) -> Arranged:
        """X as the fit's views, which hold the user's own values."""
        check_is_fitted(self)
        if self.batches_ and batch is None and not (isinstance(X, Views) and X.batch is not None):
            batch = self.batches_.default_column()
        arranged = with_batch(
            arrange(X, self.layout_, type(self).__name__, self.encoders, self._device), X, batch
        )
        if not self.batches_ and arranged.views.batch is not None:
            raise InputError("The model was fitted without batches. Leave batch out, or fit with it too.")
        return arranged

    def _units(self, views: Views) -> Units | None:
        return None if self.batches_ is None else _for(views, self.batches_.units(views))

    def _corrected(self, X: Any, batch: Any = None) -> Arranged:
        """X as the fit's views, without batch effects."""
        arranged = self._arrange(X, batch)
        units = self._units(arranged.views)
        return arranged._replace(views=units.corrected(arranged.views)) if units else arranged

    def _knowing(self, X: Any) -> Self:
        """A model that has measured the new batches of X, and so judges a part of X as the whole."""
        views, model = self._arrange(X).views, copy(self)
        model.batches_ = self.batches_ and self.batches_.knowing(views)
        return model

    def _screened(self, views: Views) -> Screened:
        return _for(views, Screened(self.model_, self.cells_))

    def _collect(self, X: Any, batch: Any, *fields: str) -> list[Any]:
        views = self._corrected(X, batch).views
        return list(collect(self._screened(views), views, fields).values())

    def _plan(self, X: Any, views: Views, threshold: float, fix: Any, keep: Any) -> Repair:
        options = check_options(parameters.check_threshold(threshold), fix, keep, views.names)
        return _for(
            views, Repair.plan(self._screened(views), self.mender_, X, views, options, self._units(views))
        )

    def fit_transform(self, X: Any, y: object = None, *, batch: Any = None) -> np.ndarray:
        """Fit, and return `embedding_`."""
        return self.fit(X, batch=batch).embedding_.copy()

    def predict(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """(n,) each sample's cluster; -1 where it has no view."""
        return self._collect(X, batch, "labels")[0]

    def predict_proba(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """(n, k) each sample's probability of each cluster."""
        return self._collect(X, batch, "proba")[0]

    def predict_confidence(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """(n,) what `confidence_` holds, for new samples."""
        return self._collect(X, batch, "confidence")[0]

    def predict_clean_proba(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """(n, V) probability that each row is sound; 0 where it is missing."""
        return self._collect(X, batch, "clean_proba")[0]

    def predict_levels(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """(n, at most 4) what `levels_` holds, for new samples."""
        return self._collect(X, batch, "levels")[0]

    def predict_novelty(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """(n,) from 0 to 1; from 0.5 on, the sample is far from every cluster: new, not bad."""
        return self._collect(X, batch, "novelty")[0]

    def transform(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """(n, d) each sample's embedding."""
        return self._collect(X, batch, "embedding")[0]

    def assess(self, X: Any, *, batch: Any = None) -> Assessment:
        """All that the model says about each sample, from one pass over X."""
        return Assessment(*self._collect(X, batch, *Assessment._fields))

    @default_settings()
    def score(self, X: Any, y: object = None, *, batch: Any = None) -> float:
        """The silhouette of the predicted clusters on the reduced views, for up to 2,000 samples.

        It lies between -1 and 1, higher is better, and one cluster scores 0. `y` is ignored.
        """
        views = self._corrected(X, batch).views
        rows = np.random.default_rng(0).choice(len(views), min(len(views), _SCORED_SAMPLES), replace=False)
        sample, model = read_rows(views, np.sort(rows)), Screened(self.model_, self.cells_)
        types = parameters.check_column_types(self.column_types, views)
        return silhouette(
            model.prepared(sample.matrices), collect(model, sample, ["labels"])["labels"], types
        )

    @default_settings()
    def find_issues(self, X: Any, threshold: float = 0.5, *, batch: Any = None) -> pd.DataFrame:
        """One row for each (sample, view) that is missing or has a clean probability under `threshold`.

        The columns are sample, view, issue (missing, garbage, stuck or conflict), clean_proba, cluster
        (the sample's), view_cluster (where that row alone points), detail and belongs_to (the sample that a
        misplaced row came from). The worst come first.
        """
        views, ids, _ = self._corrected(X, batch)
        return issues.find_issues(self._screened(views), views, ids, parameters.check_threshold(threshold))

    def find_cell_issues(self, X: Any, threshold: float = 0.5, *, batch: Any = None) -> pd.DataFrame:
        """One row for each cell whose clean probability is under `threshold`. The worst come first.

        The columns are sample, view, column, value, expected, issue (fill, scale, sign or outlier),
        clean_proba and detail.
        """
        views, ids, _ = self._arrange(X, batch)
        model, mender = self._screened(views), _for(views, self.mender_)
        return find_cell_issues(
            model, mender, views, ids, parameters.check_threshold(threshold), self._units(views)
        )

    def mend(
        self,
        X: Any,
        threshold: float = 0.5,
        return_mask: bool = False,
        *,
        fix: Iterable[str] = FIXES,
        keep: Iterable[str | int] = (),
        return_changes: bool = False,
        batch: Any = None,
    ) -> Any:
        """A copy of X with its faults mended. Sound values come back bit for bit.

        Args:
            X: Is not changed.
            threshold: The clean probability under which a row or cell is bad.
            return_mask: Also return an (n, V) mask of the rows that changed.
            fix: Which of "gaps" (empty cells and missing rows), "cells" (bad cells), "rows" (bad rows) and
                "mixups" (rows under another sample's ID) to mend.
            keep: The views to leave as they are, by name or position.
            return_changes: Also return, last, what `find_changes` would.
            batch: As for `fit`. New values are in the units of their sample's batch.
        """
        arranged = self._arrange(X, batch)
        repair = self._plan(X, arranged.views, threshold, fix, keep)
        mended, mask, changes = repair.mend(X, arranged, return_changes)
        extras = [extra for extra, wanted in ((mask, return_mask), (changes, return_changes)) if wanted]
        return (mended, *extras) if extras else mended

    def find_changes(
        self,
        X: Any,
        threshold: float = 0.5,
        *,
        fix: Iterable[str] = FIXES,
        keep: Iterable[str | int] = (),
        batch: Any = None,
    ) -> pd.DataFrame:
        """What `mend` would do, a line a cell or row: sample, view, column, old, new and why."""
        arranged = self._arrange(X, batch)
        return self._plan(X, arranged.views, threshold, fix, keep).changes(arranged)

    def find_markers(self, X: Any, top: int = 10, *, batch: Any = None) -> pd.DataFrame:
        """Each cluster's `top` most distinctive features in each view, judged on sound rows and cells."""
        views = self._corrected(X, batch).views
        model, types = self._screened(views), parameters.check_column_types(self.column_types, views)
        found = {f: np.asarray(values) for f, values in collect(model, views, ("labels", *_TRUST)).items()}
        labels = found.pop("labels")
        return find_markers(
            model.blanked_views(views),
            labels,
            sound_rows(**found, threshold=0.5),
            top,
            types,
            self.model_.kinds,
        )

    def annotate(self, data: Any, *, batch: Any = None) -> Any:
        """A copy of a MuData or AnnData with the results in `.obs` and the embedding in `.obsm`."""
        views, ids, _ = self._corrected(data, batch)
        if not hasattr(data, "obs_names"):
            raise InputError(f"annotate takes a MuData or an AnnData, not a {type(data).__name__}.")
        found = collect(self._screened(views), views, ("labels", "confidence", "clean_proba", "embedding"))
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
        params = {name: _storable(value) for name, value in self.get_params(deep=False).items()}
        fitted = {name: getattr(self, f"{name}_") for name in _KEPT}
        return {"estimator": type(self).__name__, "params": params, "fitted": fitted}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def _for[T](views: Views, part: T) -> T:
    """A fitted part as it is to be sent wherever these views are worked on."""
    return on_cpu(part) if is_dask(views) else part


def _storable(value: Any) -> Any:
    if callable(value) or isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    if isinstance(value, dict):
        return {key: _storable(entry) for key, entry in value.items()}
    return os.fspath(value) if isinstance(value, os.PathLike) else value
