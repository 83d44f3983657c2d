"""ViewMend's network and losses, in which every row counts as far as it is reliable."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from viewmend.data.stored import stored
from viewmend.training.networks.blocks import ViewMLP
from viewmend.training.networks.calibration import calibration_loss, weighted_mean

GAIN = 4.0  # unit rows are scaled up to suit the networks' first weights
TEMPERATURE = 0.3
_HEAD_SHARE = 0.35
_ABSENT = 1e-6


@stored("voter", 1, "encoder head slope intercept")
@dataclass
class Voter:
    """Each view's encoder into the shared space, and its head, which sees features and encoding both.

    Attributes:
        slope, intercept: (V, d, k) and (V, 1, k), a linear vote that is added to the head's. A head is sure
            of all that it was taught; this falls off toward the borders, and so ranks the mistakes last.
    """

    encoder: ViewMLP
    head: ViewMLP
    slope: Tensor
    intercept: Tensor

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(V, n, d) -> unit encodings (V, n, e) and logits (V, n, k)."""
        shared, logits = vote(self.encoder, self.head, features)
        return shared, _HEAD_SHARE * (logits + torch.baddbmm(self.intercept, features, self.slope))


def encode(encoder: ViewMLP, features: Tensor) -> Tensor:
    return normalize(encoder(GAIN * features), dim=-1)


def vote(encoder: ViewMLP, head: ViewMLP, features: Tensor) -> tuple[Tensor, Tensor]:
    shared = encode(encoder, features)
    return shared, head(GAIN * torch.cat([features, shared], 2))


def contrast_loss(shared: Tensor, reliability: Tensor) -> Tensor:
    """InfoNCE between each view's rows and the reliable mean of the samples' other views: linear in V.

    `shared` is (V, n, e) unit encodings and `reliability` (V, n). A pair counts by the product of its two
    sides' reliability, and an unreliable side is no negative either.
    """
    weighted = shared * reliability[..., None]
    others = normalize(weighted.sum(0) - weighted, dim=-1, eps=1e-4)
    support = (reliability.sum(0) - reliability).clamp(0, 1)
    similarity = torch.baddbmm(
        support.clamp_min(_ABSENT).log()[:, None], shared, others.mT, alpha=1 / TEMPERATURE
    )
    return weighted_mean(-similarity.log_softmax(2).diagonal(dim1=1, dim2=2), reliability * support)


def reliable_calibration_loss(shared: Tensor, reliability: Tensor, graph: Tensor) -> Tensor:
    """DealMVC's calibration between each view's rows and the samples' reliable means, on an (n, n) graph."""
    fused = normalize((shared * reliability[..., None]).sum(0), dim=-1, eps=1e-4)
    similarity = shared / TEMPERATURE @ fused.T
    return calibration_loss(similarity, graph, reliability, reliability.amax(0).clamp_min(_ABSENT))


def voices(reliability: Tensor, weights: Tensor) -> Tensor:
    """(V, n) how much each row's vote counts, from its (V, n) reliability and the (V,) views' weights.

    A sample's loudest row counts in full: a doubtful row is better than none.
    """
    voice = reliability * weights.clamp_min(_ABSENT)[:, None]
    return voice / voice.amax(0).clamp_min(1e-20)


def pool(logits: Tensor, weight: Tensor) -> Tensor:
    """The views' (V, n, k) logits as one (n, k), under (V, n) weights: more views, more certainty."""
    return (logits * weight[..., None]).sum(0) / weight.sum(0).clamp_min(1e-12).sqrt()[:, None]
