"""Making the values of a patch uncorrelated, and of unit variance."""

import torch
from torch import Tensor, nn

_FLOOR = 1e-6  # of the variance, so that a direction with none is not blown up


class Whitening(nn.Module):
    """PCA, to the strongest components. ZCA turns those back into a picture, for a CNN."""

    centre: Tensor
    axes: Tensor
    gains: Tensor

    def __init__(self, inputs: int, components: int, zca: bool) -> None:
        super().__init__()
        self.zca = zca
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("axes", torch.zeros(inputs, components))
        self.register_buffer("gains", torch.zeros(components))

    def fit(self, patches: Tensor) -> None:
        variances, axes = torch.linalg.eigh(patches.T.cov().double())  # the weakest come first
        kept = len(self.gains)
        self.centre.copy_(patches.mean(0))
        self.axes.copy_(axes[:, -kept:])
        self.gains.copy_((variances[-kept:].clamp(min=0) + _FLOOR).rsqrt())

    def forward(self, patches: Tensor) -> Tensor:
        white = (patches - self.centre) @ self.axes * self.gains
        return white @ self.axes.T if self.zca else white
