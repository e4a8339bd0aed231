"""Magnifying training images, as if the camera had stepped forward."""

import torch
from torch import Tensor
from torch.nn import functional as F


def zoom_in(levels: list[Tensor], target: Tensor, most: float) -> tuple[list[Tensor], Tensor]:
    """About half of a batch shows a random part of itself, up to `most` times larger and nearer."""
    factor = most ** torch.empty(len(target), device=target.device).uniform_(-1, 1).clamp(min=0)
    side = 1 / factor[:, None, None]
    centre = (1 - side) * torch.empty(len(target), 2, 1, device=target.device).uniform_(-1, 1)
    view = torch.cat([side * torch.eye(2, device=target.device), centre], dim=2)

    def look(maps: Tensor) -> Tensor:
        grid = F.affine_grid(view, list(maps.shape), align_corners=False)
        return F.grid_sample(maps, grid, padding_mode="border", align_corners=False)

    depth, known = look(torch.stack([target, (target > 0).float()], dim=1)).unbind(1)
    images = [look(level.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).contiguous() for level in levels]
    return images, depth * side * (known > 0.999)  # no hole is blended into a depth
