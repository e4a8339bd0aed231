"""Up-convolution: doubles a feature map's width and height, and halves its channels."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Of a 5×5 kernel over an unpooled map, output pixel (2y + r, 2x + c) meets only the
# taps [r::2, c::2]. These are their sizes, in the order (0, 0), (0, 1), (1, 0), (1, 1).
PHASE_KERNELS = ((3, 3), (3, 2), (2, 3), (2, 2))


class SameConv(nn.Conv2d):
    """Keeps the map's size. An axis of two taps is padded after, not before."""

    def __init__(self, inputs: int, outputs: int, kernel: tuple[int, int]) -> None:
        super().__init__(
            inputs, outputs, kernel, padding=(kernel[0] // 3, kernel[1] // 3), bias=False
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.convolve(x, self.weight)

    def convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        below, right = (int(taps == 2) for taps in self.kernel_size)
        padded = F.pad(x, (0, right, 0, below)) if below or right else x
        return self._conv_forward(padded, weight, self.bias)


class InterleavedConv(nn.Module):
    """Unpooling and a 5×5 convolution, as four small ones that multiply no zeros.

    The asymmetric form splits each of the four into a column and a row.
    """

    def __init__(self, inputs: int, outputs: int, asymmetric: bool) -> None:
        super().__init__()
        self.asymmetric = asymmetric
        self.phases = nn.ModuleList(
            nn.Sequential(
                SameConv(inputs, outputs, (rows, 1)), SameConv(outputs, outputs, (1, columns))
            )
            if asymmetric
            else SameConv(inputs, outputs, (rows, columns))
            for rows, columns in PHASE_KERNELS
        )

    @property
    def last_convolutions(self) -> list[Any]:
        return [list(phase.modules())[-1] for phase in self.phases]

    def forward(self, x: Tensor) -> Tensor:
        return interleave_together(x, [self])[0]


class UpConv(nn.Module):
    """Laina's up-projection block: [D, H, W] to [D/2, 2H, 2W]."""

    def __init__(self, inputs: int, asymmetric: bool) -> None:
        super().__init__()
        outputs = inputs // 2
        self.main = nn.Sequential(
            InterleavedConv(inputs, outputs, asymmetric),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            SameConv(outputs, outputs, (3, 3)),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Sequential(
            InterleavedConv(inputs, outputs, asymmetric), nn.BatchNorm2d(outputs)
        )

    def forward(self, x: Tensor) -> Tensor:
        main, shortcut = interleave_together(x, [self.main[0], self.shortcut[0]])
        for layer in list(self.main)[1:]:
            main = layer(main)
        return F.relu(main + self.shortcut[1](shortcut), inplace=True)


def interleave_together(x: Tensor, layers: list[Any]) -> list[Tensor]:
    """Each `InterleavedConv` of x. Kernels that read x and have one shape run as one."""
    if not layers[0].training:  # joining the kernels pays only with a backward pass
        return [_weave([phase(x) for phase in layer.phases]) for layer in layers]
    by_shape: dict[tuple[int, ...], list[SameConv]] = {}
    for layer in layers:
        for phase in layer.phases:
            first = phase[0] if layer.asymmetric else phase
            by_shape.setdefault(first.kernel_size, []).append(first)
    outputs: dict[nn.Module, Tensor] = {}
    for convs in by_shape.values():
        merged = convs[0].convolve(x, torch.cat([conv.weight for conv in convs]))
        outputs.update(zip(convs, merged.chunk(len(convs), dim=1), strict=True))
    return [
        _weave([p[1](outputs[p[0]]) if layer.asymmetric else outputs[p] for p in layer.phases])
        for layer in layers
    ]


def _weave(phases: list[Tensor]) -> Tensor:
    # Stacked as [N, H, 2, W, 2, C], so that the result is channels-last with no copy.
    a, b, c, d = (phase.permute(0, 2, 3, 1) for phase in phases)
    woven = torch.stack([torch.stack([a, b], 3), torch.stack([c, d], 3)], 2)
    return woven.flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)
