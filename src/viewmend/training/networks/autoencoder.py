"""The network that both papers build on: an encoder a view, then a shared projector and head."""

from dataclasses import dataclass

from torch import Tensor

from viewmend.data.stored import stored
from viewmend.training.networks.blocks import ViewMLP
from viewmend.training.networks.calibration import weighted_mean


@stored("backbone", 1, "encoder projector head")
@dataclass
class Backbone:
    """What prediction needs of a trained network; the decoders serve training only."""

    encoder: ViewMLP
    projector: ViewMLP
    head: ViewMLP

    @property
    def n_clusters(self) -> int:
        return self.head.weights[-1].shape[-1]

    def __call__(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """(V, n, d) inputs -> (V, n, e) projected features and (V, n, k) cluster logits."""
        latent = self.encoder(inputs)
        return self.projector(latent), self.head(latent)


def reconstruction_loss(inputs: Tensor, rebuilt: Tensor, present: Tensor, columns: Tensor) -> Tensor:
    """AIRMVC's Eq. 12 and DealMVC's Eq. 1: the views' mean squared errors, summed.

    Args:
        inputs: (V, n, d), zero padded to one width.
        rebuilt: (V, n, d).
        present: (V, n), 1 where the row exists.
        columns: (V, d), 1 where the column is not padding.
    """
    errors = ((rebuilt - inputs).square() * columns[:, None]).sum(-1) / columns.sum(-1, True).clamp_min(1)
    return len(inputs) * weighted_mean(errors, present)


def soft_cross_entropy(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """The cross-entropy from (..., k) `target` probabilities to `logits`, averaged under (...) weights."""
    return weighted_mean(-(target * logits.log_softmax(-1)).sum(-1), weight)


def view_mean(values: Tensor, weight: Tensor) -> Tensor:
    """(V, n, d) values and (V, n) weights -> (n, d) weighted means; zero where a sample has no weight."""
    return (values * (weight / weight.sum(0).clamp_min(1e-12))[..., None]).sum(0)
