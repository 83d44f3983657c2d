"""ViewMend's two training stages: contrast the views, then calibrate them on the groups that were found."""

import numpy as np
import torch
from torch import Tensor

from viewmend.nn.autoencoder import soft_cross_entropy, view_mean
from viewmend.nn.blocks import ViewMLP
from viewmend.nn.calibration import pseudo_label_graph
from viewmend.nn.reliable import Voter, contrast_loss, encode, pool, reliable_calibration_loss, voices
from viewmend.training.loop import Loss, Monitor, Schedule, train

SHARED_WIDTH = 32
_HIDDEN = 128
_BATCH = 256
_RATE = 5e-3
_NOISE = 0.08
_HEAD_NOISE = 0.08
_DROPOUT = 0.3  # of a sample's views, so that any subset can vote
_THRESHOLD = 0.8  # DealMVC's τ
CAL=1.0; SELF=0.0; HS=1

class ReliableTrainer:
    """One fit's features (V, n, d), reliability (n, V) and networks."""

    def __init__(self, features: Tensor, reliability: Tensor, seed: int, monitor: Monitor) -> None:
        self.features, self.reliability, self.monitor = features, reliability.T.contiguous(), monitor
        self.generator = torch.Generator(features.device).manual_seed(seed)
        n_views, _, width = features.shape
        self.encoder = ViewMLP(n_views, [width, _HIDDEN, SHARED_WIDTH], self.generator)
        # Noise goes only where the features vary, and is drawn once: a step takes a random window of it.
        varies = (features.std(1, keepdim=True, correction=0) > 1e-6).float()
        self.noise = varies * torch.randn(n_views, 4096, width, generator=self.generator, device=features.device)
        self.windows = np.random.default_rng(seed)

    def contrast(self) -> Tensor | None:
        """Learn what the views share. Returns all rows' encodings, or None without pairs to learn from."""
        paired = torch.nonzero((self.reliability >= 0.5).sum(0) > 1)[:, 0]
        if len(paired) < 16:
            return None

        def loss(batch: Tensor) -> dict[str, Tensor]:
            rows = paired[batch]
            shared = encode(self.encoder, self._noisy(rows, _NOISE))
            return {"contrast": contrast_loss(shared, self.reliability[:, rows])}

        self._run("contrast", [self.encoder], loss, len(paired), int(np.clip(len(paired) // 8, 30, 300)))
        return self.encodings()

    def teach(self, labels: np.ndarray, k: int, weights: Tensor, calibrate: bool) -> Voter:
        """Fit the heads to the (n,) `labels`; with `calibrate`, also align the views on their graph."""
        n_views, n, width = self.features.shape
        voter = Voter(self.encoder, ViewMLP(n_views, [width + SHARED_WIDTH, _HIDDEN, k], self.generator))
        target = torch.eye(k, device=weights.device)[labels.astype(np.int64)]
        weight = voices(self.reliability, weights)
        # Small groups count more, so that the heads do not overlook them.
        trust = self.reliability.amax(0).clamp_min(1e-3) * (target @ target.sum(0).clamp_min(1).rsqrt())

        def loss(rows: Tensor) -> dict[str, Tensor]:
            shared, logits = voter(self._noisy(rows, _HEAD_NOISE))
            kept = torch.empty_like(weight[:, rows]).bernoulli_(1 - _DROPOUT, generator=self.generator)
            heard = weight[:, rows] * kept
            aim = target[rows]
            if SELF:
                aim = torch.lerp(aim, (2*pool(logits.detach(), weight[:, rows])).softmax(1), SELF)
            terms = {"labels": soft_cross_entropy(pool(logits, heard), aim, heard.amax(0) * trust[rows])}
            if calibrate:
                graph = pseudo_label_graph(aim, aim, _THRESHOLD)
                terms["calibration"] = CAL*reliable_calibration_loss(shared, self.reliability[:, rows], graph)
            return terms

        self._run("calibrate", [voter.encoder, voter.head], loss, n, int(HS*np.clip(n // 16, 40, 150)) + k)
        return voter

    @torch.no_grad()
    def encodings(self) -> Tensor:
        return encode(self.encoder, self.features)

    def _noisy(self, rows: Tensor, level: float) -> Tensor:
        start = self.windows.integers(self.noise.shape[1] - len(rows))
        return self.features[:, rows].add_(self.noise[:, start : start + len(rows)], alpha=level)

    def _run(self, stage: str, networks: list[ViewMLP], loss: Loss, n_samples: int, steps: int) -> None:
        def embed() -> np.ndarray:
            return view_mean(self.encodings(), self.reliability).cpu().numpy()

        parameters = [parameter for network in networks for parameter in network.parameters()]
        schedule = Schedule(steps, _BATCH, _RATE)
        train(stage, parameters, loss, n_samples, schedule, self.generator, self.monitor, embed)
