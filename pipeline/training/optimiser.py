"""The optimiser, with a rate for each group of layers."""

from itertools import chain

import torch
from torch import nn

from pipeline.training.settings import TrainingSettings


def make_optimiser(
    network: nn.Module, multiples: dict[nn.Module, float], settings: TrainingSettings
) -> torch.optim.Optimizer:
    multiple_of = {p: value for part, value in multiples.items() for p in part.parameters()}
    by_multiple: dict[float, list[nn.Parameter]] = {}
    for parameter in network.parameters():
        if parameter.requires_grad:
            by_multiple.setdefault(multiple_of.get(parameter, 1.0), []).append(parameter)
    groups = [
        {"params": parameters, "lr": settings.learning_rate * multiple}
        for multiple, parameters in by_multiple.items()
    ]
    decay = settings.weight_decay
    if settings.optimiser == "adamw":
        betas = (settings.momentum, 0.999)
        return torch.optim.AdamW(groups, betas=betas, weight_decay=decay, fused=True)
    sgd = torch.optim.SGD(groups, momentum=settings.momentum, weight_decay=decay, fused=True)
    # Left to itself, it keeps uninitialised memory as momentum if fp16 overflows in step 1.
    for parameter in chain(*by_multiple.values()):
        sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return sgd
