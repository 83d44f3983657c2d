"""AIRMVC: automatic identification and rectification of noisy views (ICML 2025)."""

from numbers import Integral
from typing import Any

from viewmend.data.matrix import Matrix
from viewmend.errors import InputError
from viewmend.estimators.base import MultiViewClusterer
from viewmend.estimators.contract import Fit, Setup
from viewmend.estimators.papers import PaperModel, choose_preset, objective_parameters, start
from viewmend.training.airmvc import Objective, train_airmvc
from viewmend.training.loop import Callback, Monitor
from viewmend.training.presets import AIRMVC_PRESETS, Preset


class AIRMVC(MultiViewClusterer):
    """Cluster views of which one is known to be clean, and find the noisy rows of the others.

    A row counts as noisy when it does not lie in the cluster that the trusted view chose. So a
    sound row of a weak view is doubted too. Where no view can be trusted, use `ViewMend`.
    The remaining parameters and the fitted attributes are `MultiViewClusterer`'s.

    Args:
        n_clusters: A number, a range to choose from, or "auto".
        preset: "fast" (the shared front end and small networks), "paper" (min-max scaling and the
            published networks, rates and epochs), or a `Preset`.
        trusted_view: The clean view, by position or name.
        identify: Estimate each row's clean probability (Eq. 3-6). Without it, rectification pulls
            every row toward the trusted view: the paper's "directly rectify".
        rectify: Move doubted rows' predictions toward the trusted view's (Eq. 7-8). With
            `identify` also off, this is the paper's "(w/o) D&R".
        contrast: Use the noise-robust contrastive loss (Eq. 9-11); off is "(w/o) Con".
        alpha: The weight of the rectification loss.
        beta: The weight of the contrastive loss.
        tau: How far two predictions must agree for their rows to be pulled together.
    """

    def __init__(
        self,
        n_clusters: int | str | range = "auto",
        *,
        preset: str | Preset = "fast",
        trusted_view: int | str = 0,
        identify: bool = True,
        rectify: bool = True,
        contrast: bool = True,
        alpha: float = 1.0,
        beta: float = 1.0,
        tau: float = 0.8,
        view_kinds: Any = None,
        view_columns: Any = None,
        column_types: Any = None,
        max_samples: int = 10_000,
        device: str = "auto",
        verbose: bool = False,
        callback: Callback | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.preset = preset
        self.trusted_view = trusted_view
        self.identify = identify
        self.rectify = rectify
        self.contrast = contrast
        self.alpha = alpha
        self.beta = beta
        self.tau = tau
        self.view_kinds = view_kinds
        self.view_columns = view_columns
        self.column_types = column_types
        self.max_samples = max_samples
        self.device = device
        self.verbose = verbose
        self.callback = callback
        self.random_state = random_state

    def _fit_sample(self, matrices: list[Matrix], setup: Setup) -> Fit:
        preset, trusted = choose_preset(self.preset, AIRMVC_PRESETS), self._trusted_position(setup.names)
        objective = Objective(**objective_parameters(self, Objective), trusted_view=trusted)
        monitor = Monitor(self.verbose, self.callback)
        front_end, trainer = start(matrices, setup, preset, monitor, trusted if self.identify else None)
        groups = trainer.warm_start(setup.n_clusters)
        identifier, clean = train_airmvc(trainer, objective)
        shares = (clean.sum(1) / clean.sum()).tolist()
        model = PaperModel(front_end, preset.gain, trainer.backbone, shares, identifier, objective.rectify)
        return Fit(model, monitor.history, groups.labels, groups.k_scores)

    def _trusted_position(self, names: list[str]) -> int:
        view = self.trusted_view
        if isinstance(view, str) and view in names:
            return names.index(view)
        if isinstance(view, Integral) and not isinstance(view, bool) and -len(names) <= view < len(names):
            return int(view) % len(names)
        raise InputError(
            f"trusted_view must be a position from 0 to {len(names) - 1} or one of {names}, not {view!r}."
        )
