"""Applying rows of the augmentation table to a batch, on whatever device it is on."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

NO_CHANGE = {"flip": 0, "brightness": 1, "contrast": 1, "red": 1, "green": 1, "blue": 1}


def changes_of(samples: pd.DataFrame) -> Tensor:
    return torch.from_numpy(samples[list(NO_CHANGE)].to_numpy(np.float32, copy=True))


def flip(maps: Tensor, changes: Tensor) -> Tensor:
    """Mirror the chosen ones of [N, H, W] or [N, H, W, 3]."""
    chosen = changes[:, 0].bool().view(-1, *[1] * (maps.ndim - 1))
    return torch.where(chosen, maps.flip(2), maps)


def augment(levels: list[Tensor], changes: Tensor) -> list[Tensor]:
    """Change every level of a pyramid alike: uint8 [N, H, W, 3] to floats from 0 to 255."""
    brightness, contrast, gain = changes[:, 1:2], changes[:, 2:3], changes[:, 3:]
    grey = min(levels, key=torch.numel).float().mean((1, 2, 3))[:, None]
    # Contrast turns about the image's mean grey, so all three changes are one affine map.
    scale = (brightness * gain * contrast)[:, None, None]
    shift = (brightness * gain * (1 - contrast) * grey)[:, None, None]
    return [_affine(flip(level, changes), scale, shift).clamp_(0, 255) for level in levels]


def _affine(images: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    # Spread over a row first: a last axis of 3 would keep the CPU from vectorising.
    rows = (len(images), 1, images.shape[2], 3)
    return (
        images.float().mul_(scale.expand(rows).contiguous()).add_(shift.expand(rows).contiguous())
    )
