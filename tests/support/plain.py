"""Training as a first version would write it: what the fast path is checked and timed against."""

import copy

import torch
from torch import nn
from torch.nn import functional as F

from pipeline.models.ptsn.upconv import UpConv
from pipeline.training.losses import depth_loss


class Unpooling(nn.Module):
    """An `InterleavedConv` to the letter: zeros between the pixels, then one 5×5 kernel."""

    def __init__(self, interleaved):
        super().__init__()
        self.phases, self.asymmetric = interleaved.phases, interleaved.asymmetric

    def forward(self, x):
        taps = [
            torch.einsum("mir,omc->oirc", phase[0].weight[..., 0], phase[1].weight[:, :, 0])
            if self.asymmetric
            else phase.weight
            for phase in self.phases
        ]
        kernel = x.new_zeros(*taps[0].shape[:2], 5, 5)
        for (r, c), part in zip([(0, 0), (0, 1), (1, 0), (1, 1)], taps, strict=True):
            kernel[..., r::2, c::2] = part
        unpooled = x.new_zeros(*x.shape[:2], 2 * x.shape[2], 2 * x.shape[3])
        unpooled[..., ::2, ::2] = x
        return F.conv2d(unpooled, kernel, padding=2)


class LiteralUpConv(nn.Module):
    def __init__(self, block):
        super().__init__()
        self.main, self.shortcut = (
            nn.Sequential(Unpooling(first), *rest) for first, *rest in (block.main, block.shortcut)
        )

    def forward(self, x):
        return F.relu(self.main(x) + self.shortcut(x))


def in_default_layout(network):
    model = copy.deepcopy(network).to(memory_format=torch.contiguous_format)
    for stream in (model.stream1, model.stream2, model.stream3):
        stream.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
    return model


def plain_stepper(network, literal):
    """Steps a copy of a PTSN in eager fp32, in PyTorch's default layout, with its default SGD."""
    model = in_default_layout(network).train()
    for number, block in enumerate(model.decoder):
        if literal and isinstance(block, UpConv):
            model.decoder[number] = LiteralUpConv(block)
    settings = model.settings
    optimiser = torch.optim.SGD(
        model.parameters(), settings.learning_rate, settings.momentum, 0, settings.weight_decay
    )

    def step(levels, target):
        optimiser.zero_grad()
        loss = depth_loss(model(levels), target, settings)
        loss.backward()
        optimiser.step()
        return loss.detach()

    return step
