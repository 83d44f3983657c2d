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
_BATCH, _LEAST_BATCH = 256, 32
_BATCH_ROWS = 1536  # of all views together, so that many views cost little more than a few
_LEAST_STEPS = 20
_RATE = 5e-3
_NOISE = 0.05  # of the inputs; 0.08 blurred the borders between overlapping classes
_NOISE_ROWS = 4096
_DROPOUT = 0.3  # of a sample's views, so that any subset can vote
_THRESHOLD = 0.8  # DealMVC's τ
_LESSONS = 4
_LINEAR = (2, 1, 0.5, 0.25, 0.1, 0)  # weights to try for the linear vote
_LEEWAY = 0.05  # of the share of neighbours that the borders part


class ReliableTrainer:
    """One fit's features (V, n, d), reliability (n, V) and networks.

    Steps grow with n, up to a bound, and with the `doubt` about the clusters, from 0 to 1.
    """

    def __init__(
        self, features: Tensor, reliability: Tensor, seed: int, monitor: Monitor, doubt: float = 1
    ) -> None:
        self.features, self.reliability, self.monitor = features, reliability.T.contiguous(), monitor
        self.generator = torch.Generator(features.device).manual_seed(seed)
        n_views, _, width = features.shape
        self.encoder = ViewMLP(n_views, [width, _HIDDEN, _SHARED_WIDTH], self.generator)
        # Input noise goes only where the features vary, and is drawn once: a step takes a window of it.
        self.noise = torch.randn(
            n_views, _NOISE_ROWS, width, generator=self.generator, device=features.device
        )
        self.noise *= _NOISE * (features.std(1, keepdim=True, correction=0) > 1e-6)
        self.pace, self.batch = doubt, int(np.clip(_BATCH_ROWS // n_views, _LEAST_BATCH, _BATCH))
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
        """Fit the heads to the groups. Where gaps part those, they go on until they follow them."""
        labels, k, weights = groups.labels, groups.n_clusters, groups.weights.to(self.features.device)
        n_views, n, width = self.features.shape
        head = ViewMLP(n_views, [width + _SHARED_WIDTH, _HIDDEN, k], self.generator)
        target = torch.eye(k, device=weights.device)[labels.astype(np.int64)]
        voice = voices(self.reliability, weights)
        # Small groups count more, so that the heads do not overlook them.
        trust = self.reliability.amax(0).clamp_min(1e-3) * (target @ target.sum(0).clamp_min(1).rsqrt())

        def loss(rows: Tensor) -> dict[str, Tensor]:
            logits, heard = vote(self.encoder, head, self._noisy(rows))[1], voice[:, rows]
            heard = heard * torch.empty_like(heard).bernoulli_(1 - _DROPOUT, generator=self.generator)
            return {
                "labels": soft_cross_entropy(pool(logits, heard), target[rows], heard.amax(0) * trust[rows])
            }

        slope, intercept = discriminant(self.features, self.reliability, target)
        linear, wanted = pool(torch.baddbmm(intercept, self.features, slope), voice), target.argmax(1)
        for _ in range((_LESSONS if groups.cut < NO_CUT else 1) + (self.pace < 1)):
            self._run("teach", [self.encoder, head], loss, n, int(np.clip(n // 32, 40, 100)) + min(k, 50))
            with torch.no_grad():
                logits = pool(vote(self.encoder, head, self.features)[1], voice)
            wrong = {w: float(((logits + w * linear).argmax(1) != wanted).float().mean()) for w in _LINEAR}
            if min(wrong.values()) <= max(NO_CUT, groups.cut):
                break
            self.noise *= 0.5 if self.pace == 1 else 1  # a winding gap is narrower than the noise
            self.pace = 1
        # The linear vote counts as much as it can without moving the borders: groups may not be convex.
        weight = max(w for w in _LINEAR if wrong[w] <= min(wrong.values()) + _LEEWAY * groups.cut)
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
            Schedule(max(round(steps * self.pace), _LEAST_STEPS), self.batch, _RATE),
            self.generator,
            self.monitor,
            embed,
        )
