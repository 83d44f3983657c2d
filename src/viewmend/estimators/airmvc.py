"""AIRMVC: automatic identification and rectification of noisy views (ICML 2025)."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from typing import Any

from viewmend.data.matrix import Matrix
from viewmend.errors import InputError
from viewmend.estimators.base import MultiViewClusterer
from viewmend.estimators.contract import Fit, Setup
from viewmend.estimators.papers import (
    PaperModel,
    RowJudge,
    choose_preset,
    codes_of,
    objective_parameters,
    start,
)
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.min_max import MinMax
from viewmend.training.airmvc import Objective, train_airmvc
from viewmend.training.identification import Identifier
from viewmend.training.loop import Callback, Monitor
from viewmend.training.presets import AIRMVC_PRESETS, Preset
from viewmend.training.trainer import Start, Trainer


class AIRMVC(MultiViewClusterer):
    """Cluster views of which one is known to be clean, and find the noisy rows of the others.

    A row counts as noisy when it lies outside all of its view's clusters, or clearly in another
    cluster than the trusted view's row. Where no view can be trusted, use `ViewMend`.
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
        contrast: Use the noise-robust contrastive loss (Eq. 9-11); off is "(w/o) Con". With all
            three off, a plain autoencoder's codes are clustered.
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
        column_types: Mapping[Any, Any] | None = None,
        encoders: Mapping[str, str] | None = None,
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
        self.encoders = encoders
        self.max_samples = max_samples
        self.device = device
        self.verbose = verbose
        self.callback = callback
        self.random_state = random_state

    def _fit_sample(self, matrices: list[Matrix], setup: Setup) -> Fit:
        preset, trusted = choose_preset(self.preset, AIRMVC_PRESETS), self._trusted_position(setup.names)
        objective = Objective(**objective_parameters(self, Objective), trusted_view=trusted)
        monitor = Monitor(self.verbose, self.callback)
        if not (objective.identify or objective.rectify or objective.contrast):
            return _plain_autoencoder(matrices, setup, preset, monitor)
        if objective.identify and len(matrices) > 1:
            front_end, trainer, groups, judge = _identify(matrices, setup, preset, monitor, trusted)
        else:
            (front_end, trainer), judge = start(matrices, setup, preset, monitor), None
            trainer.pretrain()
            groups = trainer.cluster(setup.n_clusters)
        trainer.start_head(groups)
        train_airmvc(trainer, objective)
        shares = (trainer.sound.sum(1) / trainer.sound.sum()).tolist()
        model = PaperModel(front_end, preset.gain, trainer.backbone, shares, judge, objective.rectify)
        return Fit(model, monitor.history, groups.labels, groups.k_scores, groups.support)

    def _trusted_position(self, names: list[str]) -> int:
        view = self.trusted_view
        if isinstance(view, str) and view in names:
            return names.index(view)
        if isinstance(view, Integral) and not isinstance(view, bool) and -len(names) <= view < len(names):
            return int(view) % len(names)
        raise InputError(
            f"trusted_view must be a position from 0 to {len(names) - 1} or one of {names}, not {view!r}."
        )


def _plain_autoencoder(matrices: list[Matrix], setup: Setup, preset: Preset, monitor: Monitor) -> Fit:
    """The paper's "(w/o) D&R&Con": only reconstruction trains the codes, which are then clustered."""
    front_end, trainer = start(matrices, setup, replace(preset, align=False), monitor)
    trainer.autoencode("pretrain", preset.pretrain)
    trainer.autoencode("train", preset.train)
    groups = trainer.cluster(setup.n_clusters)
    trainer.fit_head(groups.labels, groups.n_clusters)
    shares = (trainer.sound.sum(1) / trainer.sound.sum()).tolist()
    model = PaperModel(front_end, preset.gain, trainer.backbone, shares)
    return Fit(model, monitor.history, groups.labels, groups.k_scores, groups.support)


def _identify(
    matrices: list[Matrix], setup: Setup, preset: Preset, monitor: Monitor, trusted: int
) -> tuple[FrontEnd | MinMax, Trainer, Start, RowJudge]:
    """Pre-train, find φ, and cluster the samples by their clean rows. The trainer's `sound` is φ.

    φ is final before any label is taught, since Eq. 8 and 10 train the evidence for it away.
    """
    front_end, trainer = start(matrices, setup, preset, monitor)
    inputs, present, encoder = trainer.inputs, trainer.present, None
    if not preset.align:
        trainer.pretrain()
        encoder = deepcopy(trainer.backbone.encoder)
    codes, usable = codes_of(inputs, encoder)
    judge = RowJudge(None, encoder, Identifier.fit(codes, usable, trusted, setup.seed))
    trainer.sound = judge.clean_proba(inputs, present)
    again = preset.screen and any(judge.identifier.backgrounds)
    if again:
        judge.front_end = front_end
        front_end, trainer = start(matrices, setup, preset, monitor, trainer.sound)
    if again or preset.align:
        trainer.pretrain()

    groups, before = trainer.cluster(setup.n_clusters), trainer.sound
    judge.identifier.fit_agreement(codes, usable, groups.labels)
    trainer.sound = judge.clean_proba(inputs, present)
    if ((trainer.sound < 0.5) & (before >= 0.5)).any():  # those rows had a say in the clusters
        first, groups = groups, trainer.cluster(groups.n_clusters)._replace(k_scores=groups.k_scores)
        if first.support and groups.support:  # only the first was free to choose the number
            groups.support.firmness = first.support.firmness
        judge.identifier.fit_agreement(codes, usable, groups.labels)
        trainer.sound = judge.clean_proba(inputs, present)
    return front_end, trainer, groups, judge
