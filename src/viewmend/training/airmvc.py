"""AIRMVC's objective (Eq. 13): reconstruct, rectify the rows identified as noisy, and contrast."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat

import torch
from torch import Tensor

from viewmend.training.networks.calibration import similarity_graph
from viewmend.training.networks.rectification import gated_contrast_loss, rectification_loss, rectify
from viewmend.training.trainer import Batch, Trainer

MIN_TARGET_STEPS = 20  # Eq. 7 is computed anew every epoch, but no more often than this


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


def train_airmvc(trainer: Trainer, objective: Objective) -> None:
    """Train from the warm start. φ is `trainer.sound`; without identification it is 0: rectify directly."""
    if trainer.n_views == 1:  # nothing to compare: only reconstruction is left of Eq. 13
        objective = replace(objective, rectify=False, contrast=False)
    clean = trainer.sound * objective.identify
    clean[objective.trusted_view] = trainer.present[objective.trusted_view]
    stage = trainer.preset.train

    def rectified() -> Iterator[Tensor]:
        while True:
            proba = _centre_and_predict(trainer)
            steps = max(trainer.steps_per_epoch(stage), MIN_TARGET_STEPS)
            yield from repeat(rectify(proba, clean, objective.trusted_view), steps)

    targets = rectified()

    def loss(rows: Tensor) -> dict[str, Tensor]:
        target, batch = next(targets)[:, rows], trainer.forward(rows)
        terms = airmvc_terms(batch, target, trainer.pairs(), objective)
        # No term of the paper's holds the trusted view's predictions, and Eq. 8 alone draws every row whose
        # φ is under 1 a little further toward them each epoch, until no view says anything of its own.
        return terms | {"labels": trainer.label_loss(batch, rows, clean[:, rows])}

    trainer.run("train", stage, loss, {"rectification": objective.alpha, "contrast": objective.beta})
    _centre_and_predict(trainer)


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
def _centre_and_predict(trainer: Trainer) -> Tensor:
    """All rows' (V, n, k) predictions. The projector is centred, so that it gives what the contrast sees."""
    features, proba = trainer.evaluate()
    trainer.backbone.projector.biases[-1] -= centre(features, trainer.sound)
    return proba


def centre(features: Tensor, present: Tensor) -> Tensor:
    """The (d,) mean of the (V, n, d) features that exist."""
    return present.flatten() @ features.flatten(0, 1) / present.sum()
