"""A trained model with all that scoring does around it, as one module to run or to export."""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

from pipeline.dataset.frame import HEIGHT, WIDTH, DepthRange
from pipeline.evaluation.predicting import enlarged, predict_images
from pipeline.models.card import Card
from pipeline.models.device import choose_device, move_to
from pipeline.models.method import Method
from pipeline.models.saving import load_model
from pipeline.training.winograd import FrozenWinogradConvolutions, winograd_pays


class Deployed(nn.Module):
    """uint8 [N, H, W, 3] to metres [N, H, W], at the size of the training pictures."""

    def __init__(self, model: Method, card: Card) -> None:
        super().__init__()
        self.model, self.window = model, card.window
        self.depth_range = DepthRange(min=card.depth_range[0], max=card.depth_range[1])

    def forward(self, images: Tensor) -> Tensor:
        top, bottom, left, right = self.window
        frames = F.pad(images, (0, 0, left, WIDTH - right, top, HEIGHT - bottom))
        depths = predict_images(self.model, frames, self.model.settings.mirror)
        return enlarged(depths, self.depth_range)[:, top:bottom, left:right]


def open_trained(path: Path, device_name: str) -> tuple[Callable[[np.ndarray], np.ndarray], Card]:
    (model, card), device = load_model(path), choose_device(device_name)
    deployed = Deployed(move_to(fold_norms(model), device), card)
    kernels = FrozenWinogradConvolutions() if winograd_pays(device) else nullcontext()

    @torch.no_grad()
    def run(tiles: np.ndarray) -> np.ndarray:
        with kernels:
            return deployed(torch.from_numpy(tiles).to(device)).cpu().numpy()

    return run, card


def fold_norms(model: Method) -> Method:
    """Each batch norm goes into the layer that is declared, and so runs, just before it.

    That is a convolution, or a layer that ends in its `last_convolutions`.
    """
    for parent in list(model.modules()):
        for (_, layer), (name, norm) in pairwise(list(parent.named_children())):
            convs = (
                [layer] if isinstance(layer, nn.Conv2d) else getattr(layer, "last_convolutions", [])
            )
            if convs and isinstance(norm, nn.BatchNorm2d):
                for conv in convs:
                    fused = fuse_conv_bn_eval(conv, norm)
                    conv.weight, conv.bias = fused.weight, fused.bias
                setattr(parent, name, nn.Identity())
    return model
