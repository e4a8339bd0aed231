"""Three streams over an image pyramid, fused at 10×8 and decoded to 160×128."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from pipeline.errors import PipelineError
from pipeline.models.ptsn import streams
from pipeline.models.ptsn.settings import Settings
from pipeline.models.ptsn.upconv import UpConv
from pipeline.training.network import DepthHead, Network


class Model(Network):
    levels = ("quarter", "half", "rgb")
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        width, asymmetric = settings.width, settings.upconv == "asymmetric"
        self.stream1 = streams.vgg19(width, settings.dropout)
        self.stream2 = streams.resnet50(width)
        self.stream3 = streams.detail(width, settings.dropout)
        self.fusion = nn.Sequential(
            nn.Conv2d((8 + 32 + 1) * width, 16 * width, 1, bias=False), nn.BatchNorm2d(16 * width)
        )
        self.decoder = nn.Sequential(
            *(UpConv(multiple * width, asymmetric) for multiple in (16, 8, 4, 2)),
            nn.Dropout(settings.dropout),
        )
        self.head = DepthHead(width)

    def features(self, levels: list[Tensor]) -> Tensor:
        quarter, half, whole = levels
        encoded = [self.stream1(quarter), self.stream2(half), self.stream3(whole)]
        return self.decoder(self.fusion(torch.cat(encoded, dim=1)))

    def rate_multiples(self) -> dict[nn.Module, float]:
        slow = (self.stream1, self.stream3[0], self.stream3[-1])
        return dict.fromkeys(slow, self.settings.slow_rate) | {
            self.stream2: self.settings.resnet_rate
        }

    def start_from(self, weights: Path) -> None:
        tensors = {name: t for name, t in load_file(weights).items() if not name.startswith("fc.")}
        try:
            self.stream2.load_state_dict(tensors)
        except RuntimeError:
            raise PipelineError(
                f"{weights} does not hold a ResNet-50 under torchvision's names"
            ) from None
