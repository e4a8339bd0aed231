"""The optimiser, with a rate for each group of layers, and how that rate moves."""

import math

import torch
from torch import nn

from pipeline.training.settings import TrainingSettings


def make_optimiser(
    network: nn.Module, multiples: dict[nn.Module, float], settings: TrainingSettings
) -> torch.optim.Optimizer:
    multiple_of = {p: value for part, value in multiples.items() for p in part.parameters()}
    by_multiple: dict[float, list[nn.Parameter]] = {}
    for parameter in network.parameters():
        by_multiple.setdefault(multiple_of.get(parameter, 1.0), []).append(parameter)
    groups = [
        {"params": parameters, "lr": settings.learning_rate * multiple}
        for multiple, parameters in by_multiple.items()
    ]
    decay = settings.weight_decay
    if settings.optimiser == "adamw":
        betas = (settings.momentum, 0.999)
        return torch.optim.AdamW(groups, betas=betas, weight_decay=decay, fused=True)
    return torch.optim.SGD(groups, momentum=settings.momentum, weight_decay=decay, fused=True)


def rate_factor(step: int, steps: int, warm_up: float) -> float:
    """A straight rise to 1, then half a cosine down towards 0."""
    rising = math.floor(warm_up * steps)
    if step < rising:
        return (step + 1) / (rising + 1)
    return 0.5 + 0.5 * math.cos(math.pi * (step - rising) / (steps - rising))
