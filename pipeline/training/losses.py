"""Losses over depth maps in metres, [N, H, W]. A target of 0 has no reading and is masked."""

import math

import torch
from torch import Tensor

from pipeline.errors import NotFiniteError
from pipeline.training import team
from pipeline.training.settings import TrainingSettings

_TINY = 1e-6
_EIGENS_FOCUS = 0.5
_NEAREST_M = 0.1  # where the logarithm of a prediction is continued as a straight line


def depth_loss(
    prediction: Tensor, target: Tensor, settings: TrainingSettings, pixels: Tensor | None = None
) -> Tensor:
    """PTSN's Equation 1. Its third part, weight decay, is the optimiser's.

    For part of a batch, `pixels` counts the readings of the whole, so that the parts add up.
    berHu's δ is the team's, but cannot know of parts that are accumulated later.
    """
    valid = target > 0
    error = (prediction - target).abs() * valid
    total = _data_term(error, settings.data_term).sum()
    if settings.gradient_weight:
        steps = _squared_steps(error, valid, settings.diagonal_gradients)
        total = total + settings.gradient_weight * steps
    if weight := settings.scale_invariant_weight:
        total = total + weight * _scale_invariant(prediction, target, valid, _EIGENS_FOCUS).sum()
    if weight := settings.silog_weight:  # each image's root, so that a few bad ones do not rule
        counts = valid.sum((1, 2))
        squares = _scale_invariant(prediction, target, valid, settings.silog_focus)
        total = total + weight * (counts * (squares / counts.clamp(min=1) + _TINY).sqrt()).sum()
    return total / (valid.sum() if pixels is None else pixels).clamp(min=1)


def _data_term(error: Tensor, form: str) -> Tensor:
    if form in ("none", "l1", "l2"):
        return 0 * error if form == "none" else error if form == "l1" else error**2
    delta = (0.2 * team.largest(error.detach().max())).clamp(min=_TINY)
    divisor = 2 * delta if form == "berhu" else 2 * delta**2
    return torch.where(error <= delta, error, error**2 / divisor + delta / 2)


def _squared_steps(error: Tensor, valid: Tensor, diagonals: bool) -> Tensor:
    """Sum of the squared differences between neighbours that are both valid."""
    whole, head, tail = slice(None), slice(None, -1), slice(1, None)
    neighbours = [
        ((..., whole, head), (..., whole, tail)),
        ((..., head, whole), (..., tail, whole)),
    ]
    if diagonals:
        neighbours += [
            ((..., head, head), (..., tail, tail)),
            ((..., head, tail), (..., tail, head)),
        ]
    sums = [((error[a] - error[b]) ** 2 * (valid[a] & valid[b])).sum() for a, b in neighbours]
    return torch.stack(sums).sum()


def _scale_invariant(prediction: Tensor, target: Tensor, valid: Tensor, focus: float) -> Tensor:
    """Summed over each image: the squared log error, less `focus` times its squared mean."""
    floored = prediction.clamp(min=_NEAREST_M)
    log_prediction = floored.log() + (prediction - floored) / _NEAREST_M
    error = (log_prediction - target.clamp(min=_TINY).log()) * valid
    counts = valid.sum((1, 2))
    return (error**2).sum((1, 2)) - focus * error.sum((1, 2)) ** 2 / counts.clamp(min=1)


def finite_mean(losses: list[Tensor]) -> float:
    if not math.isfinite(mean := torch.stack(losses).mean().item()):
        raise NotFiniteError(f"the loss is {mean}")
    return mean
