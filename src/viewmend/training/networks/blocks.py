"""Network blocks. Weights are drawn from a generator that the caller owns, never from global state."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from viewmend.data.stored import stored


@stored("view_mlp", 1)
class ViewMLP(nn.Module):
    """A multilayer perceptron for each view, all views in one batched product: (V, n, d) -> (V, n, e).

    Args:
        n_views: V. With 1, the same weights serve an input of any shape (..., d).
        widths: The input's width, then each layer's; ReLU between layers, none after the last.
        generator: Draws the weights, on its own device. Without one they are zero, ready to be loaded.
    """

    def __init__(self, n_views: int, widths: Sequence[int], generator: torch.Generator | None = None) -> None:
        super().__init__()
        self.config = {"n_views": n_views, "widths": list(widths)}
        device = generator.device if generator else None
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for fan_in, fan_out in pairwise(widths):
            for group, rows in ((self.weights, fan_in), (self.biases, 1)):
                values = torch.zeros(n_views, rows, fan_out, device=device)
                if generator:
                    values.uniform_(-(fan_in**-0.5), fan_in**-0.5, generator=generator)
                group.append(values)

    def forward(self, x: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = x.relu_() if depth else x
            if len(weight) == 1:
                x = nn.functional.linear(x, weight.squeeze(0).T, bias.view(-1))
            else:
                x = torch.baddbmm(bias, x, weight)
        return x
