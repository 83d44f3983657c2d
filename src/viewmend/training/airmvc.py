"""AIRMVC's objective (Eq. 13): reconstruct, rectify the rows identified as noisy, and contrast."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat

import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.training.networks.calibration import similarity_graph
from viewmend.training.networks.mixture import Identifier
from viewmend.training.networks.rectification import gated_contrast_loss, rectification_loss, rectify
from viewmend.training.trainer import Batch, Trainer

MIN_REFIT_STEPS = 20  # the mixtures are refitted every epoch, but no more often than this


@dataclass(frozen=True)
class Objective:
    """The estimator's parameters of the same names, with the trusted view as an index."""

    trusted_view: int
    identify: bool
    rectify: bool
    contrast: bool
    alpha: float
    beta: float
    tau: float


def train_airmvc(trainer: Trainer, objective: Objective) -> tuple[Identifier | None, Tensor]:
    """Train from the warm start. Returns the final mixtures, if any, and the (V, n) clean probabilities."""
    if trainer.n_views == 1:  # nothing to compare: only reconstruction is left of Eq. 13
        objective = replace(objective, identify=False, rectify=False, contrast=False)

    stage = trainer.preset.train

    def rectified() -> Iterator[Tensor]:
        while True:
            _, clean, proba = _identify(trainer, objective)
            steps = max(trainer.steps_per_epoch(stage), MIN_REFIT_STEPS)
            yield from repeat(rectify(proba, clean, objective.trusted_view), steps)

    targets = rectified()

    def loss(rows: Tensor) -> dict[str, Tensor]:
        target, batch = next(targets)[:, rows], trainer.forward(rows)
        terms = airmvc_terms(batch, target, trainer.pairs(), objective)
        # No term of the paper's holds the trusted view's predictions, which all the others follow.
        return terms | {"labels": trainer.label_loss(batch, rows, objective.trusted_view)}

    trainer.run("train", stage, loss, {"rectification": objective.alpha, "contrast": objective.beta})
    return _identify(trainer, objective)[:2] if objective.identify else (None, trainer.present)


def airmvc_terms(
    batch: Batch, target: Tensor, pairs: tuple[Tensor, Tensor], objective: Objective
) -> dict[str, Tensor]:
    """Eq. 13's terms on one batch, before weighting; `target` is the batch's (V, n, k) m."""
    features, logits, present, sound, reconstruction = batch
    trusted, (left, right) = objective.trusted_view, pairs
    terms = {"reconstruction": reconstruction}
    if objective.rectify:
        terms["rectification"] = rectification_loss(logits, target, present, trusted)
    if objective.contrast:
        features = features - centre(features, sound)  # or one shared offset would satisfy Eq. 10
        proba = logits.detach().softmax(-1)
        terms["contrast"] = gated_contrast_loss(
            similarity_graph(features[left], features[right]),
            proba[left] @ proba[right].mT,
            objective.tau,
            sound[left],
            sound[right],
        )
    return terms


@torch.no_grad()
def _identify(trainer: Trainer, objective: Objective) -> tuple[Identifier | None, Tensor, Tensor]:
    """The mixtures, φ and predictions for all rows. Without identification φ is 0: rectify directly."""
    features, proba = trainer.evaluate()
    offset = centre(features, trainer.sound)
    trainer.backbone.projector.biases[-1] -= offset  # so that prediction sees what the contrast sees
    if not objective.identify:
        return None, torch.zeros_like(trainer.present), proba
    features = normalize(features - offset, dim=-1)
    identifier = Identifier.fit(features, proba, trainer.present, trainer.sound, objective.trusted_view)
    return identifier, identifier.clean_proba(features, proba, trainer.present), proba


def centre(features: Tensor, present: Tensor) -> Tensor:
    """The (d,) mean of the (V, n, d) features that exist."""
    return present.flatten() @ features.flatten(0, 1) / present.sum()
