"""Teaching one logistic layer to represent its input, with no depth. Each returns its loss.

The first layer's input is `real`: whitened, where a later one's lies between 0 and 1.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class SparseAutoencoder(nn.Module):
    def __init__(self, layer: nn.Linear, real: bool, sparsity: float, weight: float) -> None:
        super().__init__()
        self.layer, self.real, self.sparsity, self.weight = layer, real, sparsity, weight
        self.decoder = nn.Linear(layer.out_features, layer.in_features)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = self.layer(inputs).sigmoid()
        decoded = self.decoder(hidden)
        error = ((decoded if self.real else decoded.sigmoid()) - inputs).square().sum(1).mean() / 2
        active, wanted = hidden.mean(0).clamp(1e-6, 1 - 1e-6), self.sparsity
        divergence = wanted * (wanted / active).log()
        divergence += (1 - wanted) * ((1 - wanted) / (1 - active)).log()
        return error + self.weight * divergence.sum()


class BoltzmannMachine(nn.Module):
    """Restricted, with binary hidden units, and Gaussian visible ones if the input is real."""

    def __init__(self, layer: nn.Linear, real: bool) -> None:
        super().__init__()
        self.layer, self.real = layer, real
        self.visible_bias = nn.Parameter(torch.zeros(layer.in_features))

    def forward(self, inputs: Tensor) -> Tensor:
        """Its gradient is that of contrastive divergence, with one step of Gibbs sampling."""
        return (self._free_energy(inputs) - self._free_energy(self.reconstruct(inputs))).mean()

    @torch.no_grad()
    def reconstruct(self, inputs: Tensor) -> Tensor:
        visible = self.layer(inputs).sigmoid().bernoulli() @ self.layer.weight + self.visible_bias
        return visible if self.real else visible.sigmoid()

    def _free_energy(self, visible: Tensor) -> Tensor:
        bias = self.visible_bias
        own = (visible - bias).square() / 2 if self.real else -visible * bias
        return own.sum(1) - F.softplus(self.layer(visible)).sum(1)
