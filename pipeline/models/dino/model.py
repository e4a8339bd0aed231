"""DINOv2 with its top blocks fine-tuned, decoded to log depth at 160×128."""

from pathlib import Path

import timm
from safetensors.torch import load_file
from timm.models.vision_transformer import checkpoint_filter_fn
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.dataset.frame import HEIGHT, WIDTH
from pipeline.errors import PipelineError
from pipeline.models.dino.decoder import OUTPUTS, Decoder
from pipeline.models.dino.settings import BLOCKS, PATCH, Settings
from pipeline.training.network import DepthHead, Network


class Model(Network):
    levels = ("rgb",)
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        blocks, width = BLOCKS[settings.size], settings.input_width
        self.input_size = (PATCH * round(width * HEIGHT / WIDTH / PATCH), width)
        self.taps = [blocks * quarter // 4 - 1 for quarter in (1, 2, 3, 4)]
        self.backbone = timm.create_model(
            f"vit_{settings.size}_patch14_dinov2", img_size=self.input_size
        ).requires_grad_(False)
        self.backbone.blocks[blocks - settings.tuned_blocks :].requires_grad_(True)
        self.decoder = Decoder(self.backbone.num_features)
        self.head = DepthHead(OUTPUTS, logarithmic=True)

    def features(self, levels: list[Tensor]) -> Tensor:
        image = F.interpolate(levels[0], self.input_size, mode="bilinear", antialias=True)
        blocks = self.backbone.forward_intermediates(
            image, self.taps, return_prefix_tokens=True, norm=True, intermediates_only=True
        )
        return self.decoder(blocks)

    def predict(self, images: Tensor) -> Tensor:
        return self.settings.depth_factor * super().predict(images)

    def rate_multiples(self) -> dict[nn.Module, float]:
        return {self.backbone: self.settings.backbone_rate}

    def start_from(self, weights: Path) -> None:
        try:  # the filter resamples the position embedding to this input's size
            self.backbone.load_state_dict(checkpoint_filter_fn(load_file(weights), self.backbone))
        except RuntimeError:
            raise PipelineError(
                f"{weights} does not hold a DINOv2 of size {self.settings.size}"
            ) from None
