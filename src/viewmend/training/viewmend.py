"""ViewMend's training stages: contrast the views, calibrate them on draft clusterings, teach the heads."""

import numpy as np
import torch
from torch import Tensor

from viewmend.cluster.discriminant import discriminant
from viewmend.cluster.graph import NO_CUT
from viewmend.cluster.partition import Groups
from viewmend.training.loop import Loss, Monitor, Schedule, train
from viewmend.training.networks.autoencoder import soft_cross_entropy, view_mean
from viewmend.training.networks.blocks import ViewMLP
from viewmend.training.networks.calibration import pseudo_label_graph
from viewmend.training.networks.reliable import (
    Voter,
    contrast_loss,
    encode,
    pool,
    reliable_calibration_loss,
    voices,
    vote,
)

_SHARED_WIDTH = 32
_HIDDEN = 128
_BATCH = 256
_RATE = 5e-3
_NOISE = 0.08
_NOISE_ROWS = 4096
_DROPOUT = 0.3  # of a sample's views, so that any subset can vote
_THRESHOLD = 0.8  # DealMVC's τ
_LESSONS = 4
_OWN_VOTE = 0.6  # the heads' share in their own target, which lets them overrule a stray label


class ReliableTrainer:
    """One fit's features (V, n, d), reliability (n, V) and networks. Steps grow with n, up to a bound."""

    def __init__(self, features: Tensor, reliability: Tensor, seed: int, monitor: Monitor) -> None:
        self.features, self.reliability, self.monitor = features, reliability.T.contiguous(), monitor
        self.generator = torch.Generator(features.device).manual_seed(seed)
        n_views, _, width = features.shape
        self.encoder = ViewMLP(n_views, [width, _HIDDEN, _SHARED_WIDTH], self.generator)
        # Input noise goes only where the features vary, and is drawn once: a step takes a window of it.
        self.noise = torch.randn(
            n_views, _NOISE_ROWS, width, generator=self.generator, device=features.device
        )
        self.noise *= _NOISE * (features.std(1, keepdim=True, correction=0) > 1e-6)
        self.windows = np.random.default_rng(seed)

    def contrast(self) -> Tensor | None:
        """Learn what the views share. Returns all rows' encodings, or None without pairs to learn from."""
        paired = torch.nonzero((self.reliability >= 0.5).sum(0) > 1)[:, 0]
        if len(paired) < 16:
            return None

        def loss(batch: Tensor) -> dict[str, Tensor]:
            rows = paired[batch]
            return {
                "pairs": contrast_loss(encode(self.encoder, self._noisy(rows)), self.reliability[:, rows])
            }

        self._run("contrast", [self.encoder], loss, len(paired), int(np.clip(len(paired) // 12, 25, 250)))
        return self.encodings()

    def calibrate(self, rows: np.ndarray, votes: Tensor) -> Tensor:
        """Draw together the samples that nearly all draft clusterings put together; return all encodings.

        `votes` has a row for each of `rows`; the product of two is the share of drafts that join them.
        """
        positions, votes = torch.as_tensor(rows, device=self.features.device), votes.to(self.features.device)

        def loss(batch: Tensor) -> dict[str, Tensor]:
            graph = pseudo_label_graph(votes[batch], votes[batch], _THRESHOLD)
            shared = encode(self.encoder, self._noisy(positions[batch]))
            return {"graph": reliable_calibration_loss(shared, self.reliability[:, positions[batch]], graph)}

        self._run("calibrate", [self.encoder], loss, len(rows), int(np.clip(len(rows) // 40, 20, 75)))
        return self.encodings()

    def teach(self, groups: Groups) -> Voter:
        """Fit the heads to the groups. They smooth the borders, unless those are gaps."""
        labels, k, weights = groups.labels, groups.n_clusters, groups.weights.to(self.features.device)
        n_views, n, width = self.features.shape
        head = ViewMLP(n_views, [width + _SHARED_WIDTH, _HIDDEN, k], self.generator)
        target = torch.eye(k, device=weights.device)[labels.astype(np.int64)]
        voice = voices(self.reliability, weights)
        # Small groups count more, so that the heads do not overlook them.
        trust = self.reliability.amax(0).clamp_min(1e-3) * (target @ target.sum(0).clamp_min(1).rsqrt())

        apart = groups.cut < NO_CUT
        own_vote = 0 if apart else _OWN_VOTE

        def loss(rows: Tensor) -> dict[str, Tensor]:
            logits, heard = vote(self.encoder, head, self._noisy(rows))[1], voice[:, rows]
            aim = target[rows].lerp((2 * pool(logits.detach(), heard)).softmax(1), own_vote)
            heard = heard * torch.empty_like(heard).bernoulli_(1 - _DROPOUT, generator=self.generator)
            return {"labels": soft_cross_entropy(pool(logits, heard), aim, heard.amax(0) * trust[rows])}

        for _ in range(_LESSONS if apart else 1):
            self._run("teach", [self.encoder, head], loss, n, int(np.clip(n // 16, 40, 150)) + k)
            with torch.no_grad():
                logits = pool(vote(self.encoder, head, self.features)[1], voice)
            if (logits.argmax(1) != target.argmax(1)).float().mean() <= NO_CUT:
                break
            self.noise *= 0.5  # a winding gap is narrower than the noise
        return self._with_discriminant(head, logits, voice, 0.15 * groups.cut)

    def _with_discriminant(self, head: ViewMLP, logits: Tensor, voice: Tensor, leeway: float) -> Voter:
        """Add a linear vote, but let it change at most `leeway` of the labels: groups may not be convex."""
        labels = logits.argmax(1)
        target = torch.eye(logits.shape[1], device=logits.device)[labels]
        slope, intercept = discriminant(self.features, self.reliability, target)
        linear = pool(torch.baddbmm(intercept, self.features, slope), voice)
        for weight in (2, 1, 0.5, 0.25, 0.1, 0):
            if ((logits + weight * linear).argmax(1) != labels).float().mean() <= leeway:
                break
        return Voter(self.encoder, head, weight * slope, weight * intercept)

    @torch.no_grad()
    def encodings(self) -> Tensor:
        return encode(self.encoder, self.features)

    def _noisy(self, rows: Tensor) -> Tensor:
        start = self.windows.integers(_NOISE_ROWS - len(rows))
        return self.features.index_select(1, rows).add_(self.noise[:, start : start + len(rows)])

    def _run(self, stage: str, networks: list[ViewMLP], loss: Loss, n_samples: int, steps: int) -> None:
        def embed() -> np.ndarray:
            return view_mean(self.encodings(), self.reliability).cpu().numpy()

        parameters = [parameter for network in networks for parameter in network.parameters()]
        train(
            stage,
            parameters,
            loss,
            n_samples,
            Schedule(steps, _BATCH, _RATE),
            self.generator,
            self.monitor,
            embed,
        )
