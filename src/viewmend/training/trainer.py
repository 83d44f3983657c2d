"""What AIRMVC and DealMVC share: the autoencoders, their pre-training and the head's warm start."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from viewmend.cluster.partition import find_groups
from viewmend.cluster.support import Support
from viewmend.training.device import autocast
from viewmend.training.grouping import cluster_codes
from viewmend.training.loop import Loss, Monitor, Schedule, train
from viewmend.training.networks.autoencoder import (
    Backbone,
    reconstruction_loss,
    soft_cross_entropy,
    view_mean,
)
from viewmend.training.networks.blocks import ViewMLP
from viewmend.training.networks.mixture import directions
from viewmend.training.networks.reliable import contrast_loss
from viewmend.training.presets import Preset, Stage

MAX_PAIRS = 6  # pairs of views in one step; of more, each step draws this many
HEAD = Schedule(steps=200, batch_size=256, lr=3e-3)  # of the head alone, which costs little


class Batch(NamedTuple):
    """A forward pass in training, all in float32.

    Attributes:
        features: (V, n, e) projected features.
        logits: (V, n, k).
        present: (V, n), 1 where the row exists.
        sound: (V, n), the same times the row's clean probability.
        reconstruction: The autoencoders' loss.
    """

    features: Tensor
    logits: Tensor
    present: Tensor
    sound: Tensor
    reconstruction: Tensor


class Start(NamedTuple):
    """The warm start: (n,) clusters, their number, each tried number's score, and how firm they are."""

    labels: np.ndarray
    n_clusters: int
    k_scores: dict[int, float]
    support: Support | None = None


class Trainer:
    """One fit's networks and data.

    Args:
        inputs: (V, n, d) from the preset's front end.
        present: (V, n), 1 where the row exists; every sample has a view.
        sound: (V, n), how much each row counts wherever noisy rows are left out.
        preset: The networks' sizes and the stages.
        seed: The source of all randomness.
        monitor: Follows all stages.
    """

    labels: Tensor

    def __init__(
        self, inputs: Tensor, present: Tensor, sound: Tensor, preset: Preset, seed: int, monitor: Monitor
    ) -> None:
        self.inputs, self.present, self.preset = preset.gain * inputs, present, preset
        self.sound, self.seed, self.monitor = sound, seed, monitor
        self.generator = torch.Generator(inputs.device).manual_seed(seed)
        self.columns = inputs.any(1).float()
        self.n_views, self.n_samples, width = inputs.shape
        self.all_pairs = torch.triu_indices(self.n_views, self.n_views, 1, device=inputs.device)
        widths = [width, *preset.widths]
        self.decoder = ViewMLP(self.n_views, [widths[-1], *preset.decoder_widths, width], self.generator)
        self.backbone = Backbone(
            ViewMLP(self.n_views, widths, self.generator),
            self._shared_network(widths[-1]),
            self._shared_network(1),  # one cluster, until the warm start finds more
        )

    def _shared_network(self, outputs: int) -> ViewMLP:
        return ViewMLP(1, [self.preset.widths[-1], *self.preset.head_widths, outputs], self.generator)

    def autoencode(self, name: str, stage: Stage) -> None:
        """Train on the reconstruction loss alone."""
        self.run(name, stage, lambda rows: {"reconstruction": self.forward(rows).reconstruction})

    def pretrain(self) -> None:
        """Train the autoencoders, and align their features if the preset says so."""
        self.run("pretrain", self.preset.pretrain, self._pretraining_loss)

    @torch.no_grad()
    def cluster(self, n_clusters: int | list[int] | None) -> Start:
        """Cluster the inputs together with the aligned features, or without alignment the codes."""
        sound = self.sound.round()  # or a weak trusted view would turn all the others down a little
        if self.preset.align:
            shared = self._unit(self.evaluate()[0]) if self.n_views > 1 else None
            groups = find_groups(self.inputs / self.preset.gain, sound.T, n_clusters, self.seed, shared)
            return Start(groups.labels, groups.n_clusters, groups.k_scores, groups.support)
        codes, k_scores = self.codes(), {}
        if not isinstance(n_clusters, int):  # the papers are always told the number
            features = directions(codes, sound) * self.present[..., None]
            groups = find_groups(features, sound.T, n_clusters, self.seed)
            n_clusters, k_scores = groups.n_clusters, groups.k_scores
        return Start(cluster_codes(codes, sound, n_clusters, self.seed), n_clusters, k_scores)

    def start_head(self, start: Start) -> None:
        """Give the head an output a cluster, and teach it the warm start."""
        self.backbone.head = self._shared_network(start.n_clusters)
        self.teach("warm", self.preset.warm, start.labels)

    def teach(self, name: str, stage: Stage, labels: np.ndarray) -> None:
        """Train every view to predict the (n,) `labels`."""
        self.labels = torch.as_tensor(labels, dtype=torch.long, device=self.inputs.device)

        def loss(rows: Tensor) -> dict[str, Tensor]:
            batch = self.forward(rows)
            taught = self.label_loss(batch, rows, batch.present)
            return {"reconstruction": batch.reconstruction, "labels": taught}

        self.run(name, stage, loss)

    def fit_head(self, labels: np.ndarray, k: int) -> None:
        """Give the head an output a cluster, and teach it alone: the codes stay as they are."""
        head = self.backbone.head = self._shared_network(k)
        target = one_hot(torch.as_tensor(labels, dtype=torch.long, device=self.inputs.device), k)
        codes = self.codes()

        def loss(rows: Tensor) -> dict[str, Tensor]:
            return {"labels": soft_cross_entropy(head(codes[:, rows]), target[rows], self.sound[:, rows])}

        train("head", head.parameters(), loss, self.n_samples, HEAD, self.generator, self.monitor, self.embed)

    def label_loss(self, batch: Batch, rows: Tensor, weight: Tensor) -> Tensor:
        """The cross-entropy to the labels last taught, under (V, n) weights. A noisy row stays undecided."""
        k = self.backbone.n_clusters
        target = 1 / k + batch.sound[..., None] * (one_hot(self.labels[rows], k) - 1 / k)
        return soft_cross_entropy(batch.logits, target, weight)

    def run(
        self,
        name: str,
        stage: Stage,
        loss: Loss,
        weights: Mapping[str, float] | None = None,
        extra: Iterable[Tensor] = (),
    ) -> None:
        """Train the networks, and any `extra` parameters, for one stage."""
        batch_size = stage.batch_size or self.n_samples
        steps = max(stage.epochs * self.steps_per_epoch(stage), stage.min_steps)
        schedule = Schedule(min(steps, stage.max_steps or steps), batch_size, stage.lr, self.preset.fused)
        parameters = [*nn.ModuleList([self.decoder, *vars(self.backbone).values()]).parameters(), *extra]
        monitor, generator = self.monitor, self.generator
        train(name, parameters, loss, self.n_samples, schedule, generator, monitor, self.embed, weights)

    def steps_per_epoch(self, stage: Stage) -> int:
        return -(-self.n_samples // (stage.batch_size or self.n_samples))

    def forward(self, rows: Tensor) -> Batch:
        """Pass some rows through the networks, with the preset's input noise and precision."""
        inputs = noisy = self.inputs.index_select(1, rows)
        present, sound = self.present[:, rows], self.sound[:, rows]
        if self.preset.input_noise:
            noise = torch.empty_like(inputs).normal_(0, self.preset.input_noise, generator=self.generator)
            noisy = inputs.addcmul(noise, self.columns[:, None])
        if self.preset.dropout:
            kept = 1 - self.preset.dropout
            noisy = noisy * torch.empty_like(inputs).bernoulli_(kept, generator=self.generator).div_(kept)
        with autocast(inputs.device, self.preset.bf16):
            latent = self.backbone.encoder(noisy)
            outputs = self.backbone.projector(latent), self.backbone.head(latent), self.decoder(latent)
        features, logits, rebuilt = (output.float() for output in outputs)
        reconstruction = reconstruction_loss(inputs, rebuilt, sound, self.columns)
        return Batch(features, logits, present, sound, reconstruction)

    def pairs(self) -> tuple[Tensor, Tensor]:
        """The first and the second view of the pairs that this step compares."""
        pairs = self.all_pairs
        if pairs.shape[1] > MAX_PAIRS:
            order = torch.randperm(pairs.shape[1], generator=self.generator, device=pairs.device)
            pairs = pairs[:, order[:MAX_PAIRS]]
        return pairs[0], pairs[1]

    @torch.no_grad()
    def evaluate(self) -> tuple[Tensor, Tensor]:
        """All rows' (V, n, e) projected features and (V, n, k) predictions, as at prediction."""
        features, logits = self.backbone(self.inputs)
        return features, logits.softmax(-1)

    @torch.no_grad()
    def codes(self) -> Tensor:
        """All rows' (V, n, e) codes, as at prediction."""
        return self.backbone.encoder(self.inputs)

    def embed(self) -> np.ndarray:
        """(n, e): the mean of each sample's unit features."""
        return view_mean(self._unit(self.evaluate()[0]), self.present).cpu().numpy()

    def _unit(self, features: Tensor) -> Tensor:
        return normalize(features, dim=-1) * self.present[..., None]

    def _pretraining_loss(self, rows: Tensor) -> dict[str, Tensor]:
        batch = self.forward(rows)
        terms = {"reconstruction": batch.reconstruction}
        if self.preset.align and self.n_views > 1:
            terms["alignment"] = contrast_loss(normalize(batch.features, dim=-1), batch.sound)
        return terms
