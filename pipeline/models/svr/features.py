"""Saxena's 646 features, for every patch of an image at once."""

import torch
from torch import Tensor
from torch.nn import functional as F

SCALES = (1, 3, 9)  # a region's side, in patches
NEIGHBOURS = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))  # in regions, down and across
COLUMN_PARTS = 4

_TO_YCBCR = torch.tensor(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
)
_YCBCR_ZERO = torch.tensor([0, 0.5, 0.5])


def filter_bank() -> Tensor:
    """[17, 3, 5, 5] over YCbCr: Laws's nine masks, the average of each colour, and six edges."""
    laws = torch.tensor([[1.0, 2, 1], [-1, 0, 1], [-1, 2, -1]]) / 4
    bank = torch.zeros(17, 3, 5, 5)
    bank[:9, 0, 1:4, 1:4] = torch.einsum("ar,bc->abrc", laws, laws).flatten(0, 1)
    bank[9, 1] = bank[10, 2] = bank[0, 0]
    angles, steps = torch.arange(0, 180, 30).deg2rad()[:, None, None], torch.arange(-2, 3)
    across_edge = steps * angles.cos() + steps[:, None] * angles.sin()
    bank[11:, 0] = (2 * across_edge).clamp(-1, 1) / 20
    return bank


def to_ycbcr(images: Tensor) -> Tensor:
    """[N, 3, H, W] from 0 to 1. Colour is kept above 0, so that its energy tells red from green."""
    return F.conv2d(images, _TO_YCBCR.to(images)[..., None, None], _YCBCR_ZERO.to(images))


def features_of(images: Tensor, bank: Tensor, patch: int) -> Tensor:
    """RGB [N, 3, H, W] from 0 to 1, to mean energies [N, 646, H / patch, W / patch].

    Where a region leaves the image, it repeats the outermost patches.
    """
    responses = F.conv2d(F.pad(to_ycbcr(images), (2, 2, 2, 2), "replicate"), bank)
    part = (images.shape[2] // COLUMN_PARTS, patch)
    energies = (responses.abs(), responses.square())
    patches, parts = (
        torch.cat([F.avg_pool2d(energy, size) for energy in energies], dim=1)
        for size in ((patch, patch), part)
    )
    rows, columns = patches.shape[2:]
    regions = []
    for scale in SCALES:
        boxes = F.pad(patches, (scale + scale // 2,) * 4, "replicate")
        for side in ((scale, 1), (1, scale)):
            boxes = F.avg_pool2d(boxes, side, stride=1)
        for down, across in NEIGHBOURS:
            top, left = scale * (1 + down), scale * (1 + across)
            regions.append(boxes[..., top : top + rows, left : left + columns])
    regions += [part.expand(-1, -1, rows, -1) for part in parts.split(1, dim=2)]
    return torch.cat(regions, dim=1)
