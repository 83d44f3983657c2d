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
from viewmend.errors import InputError
from viewmend.estimators.contract import Setup
from viewmend.estimators.parameters import check_switches
from viewmend.prepare.front_end import FrontEnd
from viewmend.prepare.min_max import MinMax
from viewmend.training.identification import Identifier
from viewmend.training.loop import Monitor
from viewmend.training.networks.autoencoder import Backbone, view_mean
from viewmend.training.networks.blocks import ViewMLP
from viewmend.training.networks.rectification import rectify
from viewmend.training.presets import Preset
from viewmend.training.trainer import Trainer


@stored("row_judge", 1, "front_end encoder identifier")
@dataclass
class RowJudge:
    """AIRMVC's identification, with the codes as they were before any row was set aside or rectified.

    Attributes:
        front_end: As fitted on all rows; None where the model's is still that one.
        encoder: As pre-trained on all rows; None where the inputs themselves are judged.
        identifier: Judges the codes.
    """

    front_end: FrontEnd | MinMax | None
    encoder: ViewMLP | None
    identifier: Identifier

    @torch.no_grad()
    def clean_proba(self, inputs: Tensor, present: Tensor) -> Tensor:
        """φ: (V, n) from that front end's inputs, times the gain; 0 where the row is missing."""
        return present * self.identifier.clean_proba(*codes_of(inputs, self.encoder))


@torch.no_grad()
def codes_of(inputs: Tensor, encoder: ViewMLP | None) -> tuple[Tensor, Tensor]:
    """The (V, n, d) codes to judge, and (V, n), 1 where the row is there and says something."""
    return encoder(inputs) if encoder else inputs, inputs.any(-1).float()


@stored("paper_model", 2, "front_end gain backbone view_weights judge rectified")
@dataclass
class PaperModel:
    """A fitted AIRMVC or DealMVC.

    Attributes:
        front_end: Turns the views into the network's inputs.
        gain: The preset's factor on those inputs.
        backbone: The network.
        view_weights: Each view's share in the embedding.
        judge: Finds the noisy rows. Without one, every row that exists counts as clean.
        rectified: Predictions move toward the trusted view's where `judge` doubts a row.
    """

    front_end: FrontEnd | MinMax
    gain: float
    backbone: Backbone
    view_weights: list[float]
    judge: RowJudge | None = None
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
        inputs = self.gain * self.front_end.transform(matrices)
        features, logits = self.backbone(inputs)
        features, votes = normalize(features, dim=-1), logits.softmax(-1)
        clean = present = _present(missing, features.device)
        if self.judge:
            if self.judge.front_end:
                inputs = self.gain * self.judge.front_end.transform(matrices)
            clean = self.judge.clean_proba(inputs, present)
            if self.rectified:
                trusted = self.judge.identifier.trusted
                votes = rectify(votes, clean.where(present[trusted] > 0, 1), trusted)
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
    matrices: list[Matrix], setup: Setup, preset: Preset, monitor: Monitor, sound: Tensor | None = None
) -> tuple[FrontEnd | MinMax, Trainer]:
    """Fit the preset's front end and set up the networks, for the (V, n) `sound` rows or all that exist."""
    present = _present(_missing(matrices), setup.device)
    sound = present if sound is None else sound
    rows = (sound.T >= 0.5).cpu().numpy()
    front_end: FrontEnd | MinMax
    if preset.min_max:
        front_end = MinMax.fit(matrices, rows, setup.kinds, setup.device, setup.types)
    else:
        front_end = FrontEnd.fit(matrices, rows, setup.kinds, setup.seed, setup.device, types=setup.types)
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
