"""DealMVC's objective (Eq. 15): reconstruct, calibrate locally and globally, and keep the graphs alike."""

from dataclasses import dataclass

from torch import Tensor

from viewmend.training.grouping import refine_clusters
from viewmend.training.networks.autoencoder import view_mean
from viewmend.training.networks.calibration import (
    calibration_loss,
    consistency_loss,
    pseudo_label_graph,
    similarity_graph,
)
from viewmend.training.networks.fusion import AdaptiveFusion, fuse
from viewmend.training.trainer import Batch, Trainer


@dataclass(frozen=True)
class Objective:
    """The estimator's parameters of the same names."""

    local_calibration: bool
    global_calibration: bool
    consistency: bool
    attention: bool
    sampling: bool
    alpha: float
    beta: float
    mu: float
    tau: float

    @property
    def concatenate(self) -> bool:
        """With neither fusion network, the global feature is the views' side by side."""
        return not (self.attention or self.sampling)


def train_dealmvc(trainer: Trainer, objective: Objective) -> Tensor:
    """Train from the warm start, and return the (V,) fusion weights."""
    preset = trainer.preset
    fusion = AdaptiveFusion(
        trainer.n_views, preset.widths[-1], trainer.generator, objective.attention, objective.sampling
    )

    def loss(rows: Tensor) -> dict[str, Tensor]:
        batch = trainer.forward(rows)
        terms = dealmvc_terms(batch, fusion, trainer.pairs(), objective, preset.temperature)
        if preset.warm.epochs:  # or calibration moves the codes away from under the taught head
            terms["labels"] = trainer.label_loss(batch, rows, batch.present)
        return terms

    weights = {"local": objective.alpha, "global": objective.beta, "consistency": objective.mu}
    trainer.run("train", preset.train, loss, weights, fusion.parameters())
    if preset.tune.epochs:
        # Not the fused feature: to match a weak view, the projector drops what only a strong one knows.
        k = trainer.backbone.n_clusters
        labels = refine_clusters(trainer.codes(), trainer.present, trainer.labels, k)
        trainer.fit_head(labels, k)
        trainer.teach("tune", preset.tune, labels)
    return fusion.weights


def dealmvc_terms(
    batch: Batch,
    fusion: AdaptiveFusion,
    pairs: tuple[Tensor, Tensor],
    objective: Objective,
    temperature: float,
) -> dict[str, Tensor]:
    """Eq. 15's terms on one batch, before weighting. One view has no pairs, and so no local terms."""
    features, logits, present, _, reconstruction = batch
    left, right = pairs
    terms = {"reconstruction": reconstruction}
    weight = fusion(features, present)[:, None] * present
    # The head is linear, so the logits of the fused feature (Eq. 6) are the fused logits.
    global_proba = view_mean(logits, weight).softmax(-1)
    global_graph = pseudo_label_graph(global_proba, global_proba, objective.tau)
    if objective.global_calibration:
        fused = fuse(features, weight, objective.concatenate)
        terms["global"] = calibration_loss(similarity_graph(fused, fused, temperature), global_graph)
    if len(left):
        proba = logits.softmax(-1)  # Eq. 10
        local_graphs = pseudo_label_graph(proba[left], proba[right], objective.tau)
        if objective.local_calibration:
            similarity = similarity_graph(features[left], features[right], temperature)
            n_pairs = len(features) * (len(features) - 1) / 2  # Eq. 13 sums over them
            terms["local"] = n_pairs * calibration_loss(
                similarity, local_graphs, present[left], present[right]
            )
        if objective.consistency:
            terms["consistency"] = consistency_loss(global_graph, local_graphs, present[left], present[right])
    return terms
