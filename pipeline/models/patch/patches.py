"""Cutting maps into patches, and putting overlapping patches together again."""

import torch
from torch import Tensor
from torch.nn import functional as F

from pipeline.dataset.reduced import SIZE
from pipeline.models.patch.settings import SIDE

REDUCTION = 4  # of the image that the global network sees: its 24 pixels span 96
STRIDE = 8  # between the patches of a prediction, in pixels at 160×120


def cut_at(maps: Tensor, corners: Tensor, side: int) -> Tensor:
    """Of [N, C, H, W] at rows and columns [N, P, 2], as [N·P, C·side·side]."""
    windows = maps.unfold(2, side, 1).unfold(3, side, 1)
    images = torch.arange(len(maps), device=maps.device)[:, None]
    return windows[images, :, corners[..., 0], corners[..., 1]].flatten(0, 1).flatten(1)


def random_corners(maps: Tensor, count: int, side: int) -> Tensor:
    room = [length - side + 1 for length in maps.shape[2:]]
    return torch.stack([torch.randint(n, (len(maps), count), device=maps.device) for n in room], -1)


def cut_evenly(maps: Tensor, side: int, stride: int) -> Tensor:
    """[N, C, H, W] to [N, P, C·side·side], row by row."""
    windows = maps.unfold(2, side, stride).unfold(3, side, stride)
    return windows.permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)


def average_overlaps(patches: Tensor, size: tuple[int, int], side: int, stride: int) -> Tensor:
    """The reverse of `cut_evenly` for one channel: [N, P, side·side] to [N, H, W]."""
    total, count = (
        F.fold(each.transpose(1, 2), size, side, stride=stride)[:, 0]
        for each in (patches, torch.ones_like(patches[:1]))
    )
    return total / count


def fuse(local: Tensor, global_: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """From both networks' patches, as `cut_evenly` orders them: the local, global and fused maps.

    A local patch is added to the global map's mean over its window. Adding it to the map itself
    would count the structure within the window twice.
    """
    rows, columns = SIZE
    coarse = average_overlaps(
        global_, (rows // REDUCTION, columns // REDUCTION), SIDE, STRIDE // REDUCTION
    )
    means = F.avg_pool2d(coarse[:, None], SIDE // REDUCTION, STRIDE // REDUCTION)
    fused = average_overlaps(local + means.flatten(1)[..., None], SIZE, SIDE, STRIDE)
    return average_overlaps(local, SIZE, SIDE, STRIDE), coarse, fused


def less_mean(depths: Tensor, known: Tensor) -> Tensor:
    """Patches [P, pixels] less the mean of their readings; 0 in the holes."""
    mean = (depths * known).sum(1, keepdim=True) / known.sum(1, keepdim=True).clamp(min=1)
    return (depths - mean) * known
