"""Algorithm 2: pulling a predicted map towards the depth that such colours usually come with."""

import torch
from torch import Tensor, nn

from pipeline.dataset.reduced import SIZE
from pipeline.models.patch.dictionary import Dictionary
from pipeline.models.patch.patches import average_overlaps, cut_at, cut_evenly, random_corners
from pipeline.models.patch.settings import Settings

SIDE, _STRIDE = 8, 4


class Refiner(nn.Module):
    """One dictionary over colour and depth together. Depths are shares of the greatest."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.gain, self.share = settings.depth_weight**0.5, settings.refinement
        self.dictionary = Dictionary(settings.atoms, 4 * SIDE**2, settings.code_penalty)

    def draw(self, images: Tensor, depths: Tensor, count: int) -> Tensor:
        """Signals to learn from: up to `count` of each image, as none may have a hole."""
        maps = torch.cat([images, depths[:, None]], dim=1)
        patches = cut_at(maps, random_corners(maps, count, SIDE), SIDE)
        return self._signals(patches[(patches[:, -(SIDE**2) :] > 0).all(1)])

    def forward(self, images: Tensor, depths: Tensor) -> Tensor:
        signals = self._signals(cut_evenly(torch.cat([images, depths[:, None]], 1), SIDE, _STRIDE))
        coded = self.dictionary.encode(signals) @ self.dictionary.atoms[:, -(SIDE**2) :]
        change = (coded - signals[..., -(SIDE**2) :]) / self.gain
        return depths + self.share * average_overlaps(change, SIZE, SIDE, _STRIDE)

    def _signals(self, patches: Tensor) -> Tensor:
        """Each channel less its mean, which the atoms then need not learn."""
        channels = patches.unflatten(-1, (4, SIDE**2))
        gains = patches.new_tensor([1, 1, 1, self.gain])[:, None]
        return ((channels - channels.mean(-1, keepdim=True)) * gains).flatten(-2)
