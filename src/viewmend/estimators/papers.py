"""What the `AIRMVC` and `DealMVC` estimators share: their checks, their start and their fitted model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, get_type_hints

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.assessment import Assessment
from viewmend.data.matrix import Matrix, missing_rows
from viewmend.data.stored import stored
from viewmend.detect.identify import identify
from viewmend.errors import InputError
from viewmend.estimators.contract import Setup
from viewmend.estimators.parameters import check_switches
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.min_max import MinMax
from viewmend.training.loop import Monitor
from viewmend.training.networks.autoencoder import Backbone, view_mean
from viewmend.training.networks.mixture import Identifier, spare_trusted
from viewmend.training.networks.rectification import rectify
from viewmend.training.presets import Preset
from viewmend.training.trainer import Trainer


@stored("paper_model", 1, "front_end gain backbone view_weights identifier rectified")
@dataclass
class PaperModel:
    """A fitted AIRMVC or DealMVC.

    Attributes:
        front_end: Turns the views into the network's inputs.
        gain: The preset's factor on those inputs.
        backbone: The network.
        view_weights: Each view's share in the embedding.
        identifier: Judges the rows. Without one, every row that exists counts as clean.
        rectified: Predictions move toward the trusted view's where `identifier` doubts a row.
    """

    front_end: FrontEnd | MinMax
    gain: float
    backbone: Backbone
    view_weights: list[float]
    identifier: Identifier | None = None
    rectified: bool = False

    @property
    def n_clusters(self) -> int:
        return self.backbone.n_clusters

    @property
    def kinds(self) -> list[str]:
        return self.front_end.kinds

    @torch.no_grad()
    def assess(self, matrices: list[Matrix]) -> Assessment:
        missing = _missing(matrices)
        features, logits = self.backbone(self.gain * self.front_end.transform(matrices))
        features, votes = normalize(features, dim=-1), logits.softmax(-1)
        clean = present = _present(missing, features.device)
        if self.identifier:
            clean = self.identifier.clean_proba(features, votes, present)
            if self.rectified:
                votes = rectify(votes, clean, self.identifier.trusted)
        proba = view_mean(votes, present).where(present.any(0)[:, None], 1 / self.n_clusters)
        weights = clean.new_tensor(self.view_weights).clamp_min(1e-6)[:, None]
        return Assessment(
            proba=proba.cpu().numpy(),
            embedding=view_mean(features, weights * clean).cpu().numpy(),
            clean_proba=clean.T.contiguous().cpu().numpy(),
            look_proba=(~missing).astype(np.float32),
            missing=missing,
            stuck=np.zeros_like(missing),
            unresolved=np.zeros_like(missing),
            view_cluster=np.where(missing, -1, logits.argmax(-1).T.cpu().numpy()).astype(np.int32),
        )


def start(
    matrices: list[Matrix], setup: Setup, preset: Preset, monitor: Monitor, trusted: int | None = None
) -> tuple[FrontEnd | MinMax, Trainer]:
    """Fit the preset's front end and set up the networks.

    With a `trusted` view and a preset that screens, the front end and the warm start leave out the
    other views' suspect rows. Otherwise they learn from every row that exists.
    """
    missing = _missing(matrices)
    sound = present = _present(missing, setup.device)
    front_end: FrontEnd | MinMax
    if preset.min_max:
        front_end = MinMax.fit(matrices, setup.kinds, setup.device)
    elif preset.screen and trusted is not None and len(matrices) > 1:
        screen, verdict, *_ = identify(matrices, setup.kinds, setup.seed, setup.device)
        front_end = screen.front_end
        sound = spare_trusted(verdict.clean.T, present, trusted)
    else:
        front_end = FrontEnd.fit(matrices, ~missing, setup.kinds, setup.seed, setup.device)
    return front_end, Trainer(front_end.transform(matrices), present, sound, preset, setup.seed, monitor)


def choose_preset(preset: str | Preset, presets: Mapping[str, Preset]) -> Preset:
    """The named one of `presets`, or the user's own."""
    if isinstance(preset, Preset):
        return preset
    if not isinstance(preset, str) or preset not in presets:
        raise InputError(f"preset must be {' or '.join(map(repr, presets))}, not {preset!r}.")
    return presets[preset]


def objective_parameters(estimator: object, objective: type) -> dict[str, Any]:
    """The estimator's value for each switch and number of the `objective` dataclass, checked."""
    values = {}
    for name, kind in get_type_hints(objective).items():
        value, top = getattr(estimator, name), 1 if name == "tau" else math.inf
        if kind is bool:
            check_switches({name: value})
        if kind is float and not (
            isinstance(value, Real) and math.isfinite(value) and 0 <= float(value) <= top
        ):
            allowed = "from 0 to 1" if top == 1 else "of 0 or more"
            raise InputError(f"{name} must be a finite number {allowed}, not {value!r}.")
        if kind in (bool, float):
            values[name] = kind(value)
    return values


def _missing(matrices: list[Matrix]) -> np.ndarray:
    return np.column_stack([missing_rows(matrix) for matrix in matrices])


def _present(missing: np.ndarray, device: torch.device) -> Tensor:
    return torch.tensor(~missing.T, dtype=torch.float32, device=device).contiguous()
