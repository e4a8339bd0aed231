"""Three streams over an image pyramid, fused at 10×8 and decoded to 160×128."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from pipeline.errors import PipelineError
from pipeline.models.ptsn import streams
from pipeline.models.ptsn.settings import PAPER_WIDTH, Settings
from pipeline.models.ptsn.upconv import UpConv
from pipeline.training.network import DepthHead, Network

# Of each stream: the level that it reads, and its output's channels in multiples of the width.
_LEVELS, _CHANNELS = {1: "quarter", 2: "half", 3: "rgb"}, {1: 8, 2: 32, 3: 1}


class Model(Network):
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        width, asymmetric, used = settings.width, settings.upconv == "asymmetric", settings.streams
        self.levels = tuple(_LEVELS[number] for number in used)
        if 1 in used:
            self.stream1 = streams.vgg19(width, settings.dropout)
        if 2 in used:
            self.stream2 = streams.resnet50(width)
        if 3 in used:
            self.stream3 = streams.detail(width, settings.dropout)
        channels = width * sum(_CHANNELS[number] for number in used)
        self.fusion = nn.Sequential(
            nn.Conv2d(channels, 16 * width, 1, bias=False), nn.BatchNorm2d(16 * width)
        )
        self.decoder = nn.Sequential(
            *(UpConv(multiple * width, asymmetric) for multiple in (16, 8, 4, 2)),
            nn.Dropout(settings.dropout),
        )
        self.head = DepthHead(width)

    def features(self, levels: list[Tensor]) -> Tensor:
        encoded = [
            getattr(self, f"stream{number}")(level)
            for number, level in zip(self.settings.streams, levels, strict=True)
        ]
        return self.decoder(self.fusion(torch.cat(encoded, dim=1)))

    def rate_multiples(self) -> dict[nn.Module, float]:
        settings, multiples = self.settings, dict[nn.Module, float]()
        if 1 in settings.streams:
            multiples[self.stream1] = settings.slow_rate
        if 2 in settings.streams:
            multiples[self.stream2] = settings.resnet_rate
        if 3 in settings.streams:
            multiples |= dict.fromkeys((self.stream3[0], self.stream3[-1]), settings.slow_rate)
        return multiples

    def start_from(self, weights: Path) -> None:
        if 2 not in self.settings.streams or self.settings.width != PAPER_WIDTH:
            raise PipelineError(
                f"to start from {self.settings.starts_from}, which is not a trained model, "
                f"streams must include 2 and width must be {PAPER_WIDTH}"
            )
        tensors = {name: t for name, t in load_file(weights).items() if not name.startswith("fc.")}
        try:
            self.stream2.load_state_dict(tensors)
        except RuntimeError:
            raise PipelineError(
                f"{weights} does not hold a ResNet-50 under torchvision's names"
            ) from None
