"""Convolutions on a CPU, by Winograd's minimal filtering.

A map is cut into overlapping tiles. In the right basis a tile's convolution is one product for
each of its points, so a layer is a batch of matrix products, with as little as a quarter of the
multiplications. It matters most for the weights' gradient, which oneDNN computes at half of the
speed of its other convolutions. The results differ from oneDNN's by rounding.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

Pair = tuple[int, int]  # rows, columns

_POINTS = (0, 1, -1, 0.5, -2)  # and infinity; more would cost accuracy
_FEWEST_CHANNELS = 64  # with fewer, changing basis costs more than it saves
_FEWEST_CHANNELS_FORWARD = 128
_TILES_AT_ONCE = 256  # about; the work then stays in the cache


def winograd_pays(device: torch.device) -> bool:
    """With AVX-512, oneDNN's direct convolutions are the faster."""
    return device.type == "cpu" and torch.backends.cpu.get_cpu_capability() != "AVX512"


class WinogradConvolutions(TorchFunctionMode):
    """Within this, the convolutions that gain by it are computed here."""

    def convolve(self, x: Tensor, weight: Tensor, padding: Pair) -> Tensor:
        return _Convolution.apply(x, weight, padding)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is F.conv2d and len(args) == 7:  # as a module calls it
            x, weight, bias, stride, padding, dilation, groups = args
            plain = (stride, dilation, groups) == ((1, 1), (1, 1), 1) and type(padding) is tuple
            wide = min(weight.shape[:2]) >= _FEWEST_CHANNELS
            if plain and wide and 1 < max(weight.shape[2:]) <= len(_POINTS):
                y = self.convolve(x, weight, padding)
                return y if bias is None else y.add_(bias[:, None, None])
        return func(*args, **kwargs or {})


class FrozenWinogradConvolutions(WinogradConvolutions):
    """For predicting: each weight is brought into the basis once."""

    def __init__(self) -> None:
        super().__init__()
        self._kernels = cache(lambda weight: _kernels_of(weight).contiguous())

    def convolve(self, x: Tensor, weight: Tensor, padding: Pair) -> Tensor:
        kept = isinstance(weight, torch.nn.Parameter)  # any other was made for this call
        return _convolve(x, weight, padding, self._kernels if kept else _kernels_of)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, padding: Pair) -> Tensor:
        context.save_for_backward(x, weight)
        context.padding = padding
        return _convolve(x, weight, padding)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (x, weight), padding = context.saved_tensors, context.padding
        rest = (weight.shape[2] - 1 - padding[0], weight.shape[3] - 1 - padding[1])
        return (
            _convolve(gradient, weight.flip(2, 3).transpose(0, 1), rest),
            _weight_gradient(x, gradient, weight.shape[2:], padding),
            None,
        )


class _Basis(NamedTuple):
    """An output tile is `output.T @ ((input @ tile) * (kernel @ taps))`, all flattened."""

    input: Tensor
    kernel: Tensor
    output: Tensor
    tile: Pair  # of the input
    step: Pair  # between tiles, and the size of an output tile


def _kernels_of(weight: Tensor) -> Tensor:
    """[points, inputs, outputs]."""
    kernels = _basis(*weight.shape[2:]).kernel @ weight.permute(2, 3, 0, 1).flatten(0, 1).flatten(1)
    return kernels.view(-1, *weight.shape[:2]).mT


def _convolve(
    x: Tensor, weight: Tensor, padding: Pair, kernels_of: Callable[[Tensor], Tensor] = _kernels_of
) -> Tensor:
    outputs, inputs, *taps = weight.shape
    if max(outputs, inputs) < _FEWEST_CHANNELS_FORWARD:
        return F.conv2d(x, weight, padding=padding)
    basis = _basis(*taps)
    size = [x.shape[2 + axis] + 2 * padding[axis] - taps[axis] + 1 for axis in (0, 1)]
    rows, columns = grid = _grid(size, basis)
    kernels = kernels_of(weight)
    y = x.new_empty(len(x), rows, basis.step[0], columns, basis.step[1], outputs)
    parts = _transformed(x, basis.input, basis.tile, basis.step, grid, padding)
    for into, part in zip(y.split(_images_at_once(grid)), parts, strict=True):
        tiles = basis.output.T @ (part @ kernels).flatten(1)
        into.copy_(tiles.view(*basis.step, -1, *grid, outputs).permute(2, 3, 0, 4, 1, 5))
    whole = y.flatten(3, 4).flatten(1, 2)[:, : size[0], : size[1]].permute(0, 3, 1, 2)
    return whole.contiguous(memory_format=torch.channels_last).detach()  # not a view, to autograd


def _weight_gradient(x: Tensor, gradient: Tensor, taps: Pair, padding: Pair) -> Tensor:
    basis, channels = _basis(*taps), (gradient.shape[1], x.shape[1])
    grid = _grid(list(gradient.shape[2:]), basis)
    total = x.new_zeros(len(basis.input), *channels)
    for inputs, gradients in zip(
        _transformed(x, basis.input, basis.tile, basis.step, grid, padding),
        _transformed(gradient, basis.output, basis.step, basis.step, grid, (0, 0)),
        strict=True,
    ):
        total.baddbmm_(gradients.mT, inputs)
    return (basis.kernel.T @ total.flatten(1)).view(*taps, *channels).permute(2, 3, 0, 1)


def _transformed(
    x: Tensor, matrix: Tensor, tile: Pair, step: Pair, grid: Pair, padding: Pair
) -> Iterator[Tensor]:
    """[N, C, H, W] as [points, tiles, C], a few images at a time."""
    below, right = (
        (grid[axis] - 1) * step[axis] + tile[axis] - x.shape[2 + axis] - padding[axis]
        for axis in (0, 1)
    )
    margins = (0, 0, padding[1], right, padding[0], below)
    for part in x.permute(0, 2, 3, 1).split(_images_at_once(grid)):
        padded = F.pad(part, margins) if any(margins) else part
        tiles = padded.unfold(1, tile[0], step[0]).unfold(2, tile[1], step[1])
        flat = tiles.permute(4, 5, 0, 1, 2, 3).reshape(tile[0] * tile[1], -1)
        yield (matrix @ flat).view(len(matrix), -1, x.shape[1])


def _grid(size: list[int], basis: _Basis) -> Pair:
    return -(-size[0] // basis.step[0]), -(-size[1] // basis.step[1])


def _images_at_once(grid: Pair) -> int:
    return max(1, _TILES_AT_ONCE // (grid[0] * grid[1]))


@cache
def _basis(rows: int, columns: int) -> _Basis:
    down, across = _toom_cook(rows), _toom_cook(columns)
    a, b, c = (torch.kron(y, x).float() for y, x in zip(down, across, strict=True))
    tile, step = zip(down[2].shape, across[2].shape, strict=True)
    return _Basis(a, b, c, tile, step)


def _toom_cook(taps: int) -> tuple[Tensor, Tensor, Tensor]:
    """For one axis. Polynomials are multiplied through their values; this is that, transposed."""
    step = 1 if taps == 1 else min(4, len(_POINTS) + 2 - taps)
    tile = step + taps - 1
    points = torch.tensor(_POINTS[: tile - 1], dtype=torch.float64)

    def values(terms: int) -> Tensor:
        return torch.cat([torch.vander(points, terms, increasing=True), torch.eye(terms)[-1:]])

    return values(tile).inverse().T.contiguous(), values(taps), values(step)
