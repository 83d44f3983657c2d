"""The default estimator: identify, rectify, contrast and calibrate, trusting no view in advance."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import torch

from viewmend.cluster.partition import settle_groups
from viewmend.cluster.plan import plan_groups
from viewmend.cluster.space import ASIDE, join_views
from viewmend.data.matrix import Matrix, missing_rows
from viewmend.detect.identify import identify
from viewmend.detect.mixups.conflicts import Conflicts
from viewmend.detect.screen import Screen
from viewmend.errors import InputError
from viewmend.estimators.base import MultiViewClusterer
from viewmend.estimators.contract import Fit, Setup
from viewmend.estimators.parameters import check_switches, per_view
from viewmend.estimators.viewmend_model import ViewMendModel, judge
from viewmend.prepare.front_end import FrontEnd
from viewmend.training.assigner import Assigner
from viewmend.training.loop import Callback, Monitor
from viewmend.training.viewmend import ReliableTrainer


class ViewMend(MultiViewClusterer):
    """Cluster several views of the same samples, and find the rows that cannot be trusted.

    Args:
        n_clusters: A number, a range to choose from, or "auto".
        view_weights: A list, or a dict by name or position in which other views get 1. By default the
            weights are learned. A weight of 0 is the same as leaving the view out.
        identify: Look for bad rows; without it every row that exists is trusted.
        rectify: Fill bad and missing rows from their neighbours before clustering.
        contrast: Learn what the views share, and cluster on that too.
        calibrate: Align the views on what draft clusterings agree on, and cluster on that too.
        view_kinds: The kind of some or all views, where the recognised one is not wanted.
        view_columns: Cuts one table into views: name -> slice, positions or column names.
        column_types: A column's type by its name, or a view's name to one type or such a dict: measurement,
            amount, count, binary, ordinal, category, date, text or key. Others are recognised.
        encoders: For a view of text or images, a Hugging Face model's name or folder. The defaults are
            TF-IDF and facebook/dinov2-small.
        max_samples: The most samples to fit on; all rows are judged afterwards.
        device: "auto" (the CPU), or a PyTorch device.
        verbose: Show a progress bar on stderr.
        callback: Called during training as `callback(stage, step, total, embed)`; True ends the stage.
        random_state: The same seed gives the same labels on one machine.
    """

    _auto = "cpu"  # its networks are too small to gain from a GPU

    def __init__(
        self,
        n_clusters: int | str | range = "auto",
        *,
        view_weights: Any = None,
        identify: bool = True,
        rectify: bool = True,
        contrast: bool = True,
        calibrate: bool = True,
        view_kinds: Any = None,
        view_columns: Any = None,
        column_types: Mapping[Any, Any] | None = None,
        encoders: Mapping[str, str] | None = None,
        max_samples: int = 10_000,
        device: str = "auto",
        verbose: bool = False,
        callback: Callback | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.view_weights = view_weights
        self.identify = identify
        self.rectify = rectify
        self.contrast = contrast
        self.calibrate = calibrate
        self.view_kinds = view_kinds
        self.view_columns = view_columns
        self.column_types = column_types
        self.encoders = encoders
        self.max_samples = max_samples
        self.device = device
        self.verbose = verbose
        self.callback = callback
        self.random_state = random_state

    def _unused_views(self, names: list[str]) -> list[int]:
        return np.flatnonzero(_given_weights(self.view_weights, names) == 0).tolist()

    def _fit_sample(self, matrices: list[Matrix], setup: Setup) -> Fit:
        check_switches(
            {name: getattr(self, name) for name in ("identify", "rectify", "contrast", "calibrate")}
        )
        given = _given_weights(self.view_weights, setup.names)
        used = np.flatnonzero(given).tolist()
        matrices, kinds = [matrices[view] for view in used], [setup.kinds[view] for view in used]
        types = [setup.types[view] for view in used]

        weights = torch.tensor(given[used], dtype=torch.float32, device=setup.device)
        screen: Screen | FrontEnd
        if self.identify:
            screen, (features, look, _), informative = identify(
                matrices, kinds, setup.seed, setup.device, types
            )
            if self.view_weights is None:
                weights = torch.tensor(informative, device=setup.device).float().clamp_min(ASIDE)
        else:
            missing = np.column_stack([missing_rows(matrix) for matrix in matrices])
            screen = FrontEnd.fit(matrices, ~missing, kinds, setup.seed, setup.device, types)
            features, look, _ = judge(screen, matrices, missing)
        columns = [setup.columns[view] for view in used]
        conflicts = Conflicts.fit(matrices, columns, features, look) if self.identify else None
        sound = conflicts.judge(matrices, features, look, spare=False)[0] if conflicts else look
        sound = sound * features.any(2).T

        learn_weights, seed = self.view_weights is None, setup.seed
        space = join_views(
            features,
            sound,
            setup.n_clusters,
            seed,
            weights=weights,
            learn_weights=learn_weights,
            rectify=self.rectify,
        )
        plan, monitor = plan_groups(space, setup.n_clusters, seed), Monitor(self.verbose, self.callback)
        trainer = ReliableTrainer(features, sound * space.heard.to(sound), seed, monitor, plan.doubt)
        shared = trainer.contrast() if self.contrast else None
        groups = settle_groups(space, plan, shared, seed, trainer.calibrate if self.calibrate else None)
        assigner = Assigner.fit(trainer.teach(groups), features, sound, groups, seed)
        given[used] = groups.weights.tolist()
        support = replace(groups.support, other_groupings=[used[view] for view in space.other_groupings])
        model = ViewMendModel(screen, assigner, groups.n_clusters, given.tolist(), used, conflicts)
        return Fit(model, monitor.history, groups.plain_labels, groups.k_scores, support)


def _given_weights(value: Any, names: list[str]) -> np.ndarray:
    weights = [1.0 if weight is None else weight for weight in per_view(value, names, "view_weights")]
    if not all(isinstance(weight, Real) and 0 <= float(weight) < np.inf for weight in weights) or not any(
        weights
    ):
        raise InputError(f"view_weights must be finite numbers of 0 or more, and not all 0; got {value!r}.")
    return np.array(weights, np.float64) / max(weights)
