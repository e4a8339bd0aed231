"""Frames at 160×120, as the kernel and patch methods see them."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pipeline.dataset.batches import TrainingData
from pipeline.dataset.frame import HEIGHT, WIDTH

SIZE = (HEIGHT // 4, WIDTH // 4)


def reduce_images(images: Tensor) -> Tensor:
    """uint8 [N, 480, 640, 3] to [N, 3, 120, 160] from 0 to 1."""
    return F.avg_pool2d(images.permute(0, 3, 1, 2).float(), 4) / 255


def reduce_depths(depths: Tensor, factor: int) -> Tensor:
    """The mean of the readings in each square of [N, H, W], or 0 where it has none."""
    total, known = (F.avg_pool2d(each, factor) for each in (depths, (depths > 0).float()))
    return total / known.clamp(min=1e-6)


def reduced_batches(
    data: TrainingData, order: Iterable[np.ndarray], device: torch.device
) -> Iterator[tuple[Tensor, Tensor]]:
    """Augmented images as `reduce_images` gives them, and their metres [N, 120, 160]."""
    for (images,), target in data.batches(order, ["quarter"], device):
        depths = F.interpolate(target[:, None], SIZE, mode="nearest-exact")[:, 0]
        yield images.div_(255).permute(0, 3, 1, 2), depths
