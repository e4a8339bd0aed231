import pytest
import torch
from torch import nn

from pipeline.training.winograd import WinogradConvolutions


@pytest.mark.parametrize("channels", [(64, 64), (128, 72)])
@pytest.mark.parametrize("size", [(8, 12), (7, 10), (37, 66)])
@pytest.mark.parametrize(
    ("kernel", "padding"),
    [((3, 3), 1), ((5, 5), 2), ((3, 1), (1, 0)), ((1, 2), 0), ((2, 3), (0, 1))],
)
def test_the_output_and_the_gradients_are_pytorchs(channels, size, kernel, padding):
    layer = nn.Conv2d(*channels, kernel, padding=padding)
    x = torch.randn(3, channels[0], *size, requires_grad=True)
    plain = layer(x)
    with WinogradConvolutions():
        fast = layer(x)
    assert type(fast.grad_fn) is not type(plain.grad_fn)
    direction, inputs = torch.randn_like(plain), (x, *layer.parameters())
    results = [(y, *torch.autograd.grad(y, inputs, direction)) for y in (fast, plain)]
    for ours, theirs in zip(*results, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * theirs.detach().std().item())


@pytest.mark.parametrize(
    "options",
    [{"stride": 2}, {"dilation": 2}, {"groups": 2}, {"kernel_size": 7}, {"padding": "same"}],
)
def test_other_convolutions_are_left_alone(options):
    layer, x = nn.Conv2d(128, 128, **{"kernel_size": 3} | options), torch.randn(1, 128, 9, 9)
    with WinogradConvolutions():
        fast = layer(x)
    assert torch.equal(fast, layer(x))
