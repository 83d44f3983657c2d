"""DealMVC's adaptive fusion: one learned weight a view (Eq. 2-5)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from viewmend.training.networks.autoencoder import view_mean
from viewmend.training.networks.blocks import ViewMLP

HEADS, HEAD_WIDTH = 4, 8
MAX_SCORE = 0.5  # bounds the logits of a and q; unbounded, training gives all weight to one view
FOLLOW = 0.1  # how far the weights move toward the regulatory factor at each step


class AdaptiveFusion(nn.Module):
    """Each call takes one step of Eq. 3 and 5, and returns the (V,) weights with their gradient.

    Args:
        n_views: V.
        width: The width of a view's features.
        generator: Draws the networks' weights.
        attention: Use the attention vector a; otherwise it is uniform.
        sampling: Use the sampling probabilities q; otherwise they are uniform.
    """

    weights: Tensor  # w
    probabilities: Tensor  # q

    def __init__(
        self, n_views: int, width: int, generator: torch.Generator, attention: bool, sampling: bool
    ) -> None:
        super().__init__()
        self.attention, self.sampling = attention, sampling
        inner = HEADS * HEAD_WIDTH
        self.query_key_value = ViewMLP(1, [width, 3 * inner], generator)
        self.feed_forward = ViewMLP(1, [inner, inner, 1], generator)
        self.sampler = ViewMLP(1, [n_views, inner, n_views], generator)
        for name in ("weights", "probabilities"):
            self.register_buffer(name, torch.full((n_views,), 1 / n_views, device=generator.device))

    def attend(self, features: Tensor, present: Tensor) -> Tensor:
        """Eq. 2, a: attention among each sample's views, scored and averaged over the samples.

        `features` is (V, n, d) and `present` (V, n); every sample has a view.
        """
        projected = self.query_key_value(layer_norm(features, features.shape[-1:]))
        query, key, value = projected.unflatten(-1, (3, HEADS, HEAD_WIDTH)).unbind(2)  # (V, n, heads, d)
        affinity = (query[:, None] * key).sum(-1) / HEAD_WIDTH**0.5 + present.log()[..., None]
        attended = value + (affinity.softmax(1)[..., None] * value).sum(1)
        scores = MAX_SCORE * self.feed_forward(attended.flatten(-2)).squeeze(-1).tanh()
        return (scores + present.log()).softmax(0).mean(1)

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        factor = torch.ones_like(self.weights)  # r, Eq. 4
        if self.attention:
            factor = factor * self.attend(features, present)
        if self.sampling:
            probabilities = (MAX_SCORE * self.sampler(self.probabilities).tanh()).softmax(0)
            self.probabilities, factor = probabilities.detach(), factor * probabilities
        weights = self.weights.lerp(factor / factor.sum(), FOLLOW)
        self.weights = weights.detach()
        return weights


def fuse(features: Tensor, weight: Tensor, concatenate: bool) -> Tensor:
    """Eq. 5, Z^G: (V, n, d) features under (V, n) weights -> their (n, d) mean, or (n, V d) side by side."""
    if concatenate:
        return (features * (weight > 0)[..., None]).transpose(0, 1).flatten(1)
    return view_mean(features, weight)
