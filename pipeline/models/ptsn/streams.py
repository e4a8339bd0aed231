"""PTSN's three encoders. Each reads one level of the pyramid and gives a 10×8 map.

`base` is the channel count of a stream's first layer: 64 in the paper.
"""

from collections import OrderedDict

from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models.resnet import Bottleneck

FEATURE_SIZE = (8, 10)


def vgg19(base: int, dropout: float) -> nn.Sequential:
    """Stream 1: 160×120 to 8·base channels."""
    layers: list[nn.Module] = []
    inputs = 3
    for convolutions, multiple in ((2, 1), (2, 2), (4, 4), (4, 8), (4, 8)):
        if layers:
            layers.append(nn.MaxPool2d(2))
        for _ in range(convolutions):
            layers += [*_normalised_conv(inputs, base * multiple, 3), nn.PReLU(base * multiple)]
            inputs = base * multiple
    return nn.Sequential(*layers, nn.Dropout(dropout), nn.Upsample(FEATURE_SIZE, mode="bilinear"))


def resnet50(base: int) -> nn.Sequential:
    """Stream 2: 320×240 to 32·base channels, under torchvision's parameter names."""
    conv, norm = _normalised_conv(3, base, 7, stride=2)
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=conv, bn1=norm, relu=nn.ReLU(inplace=True), maxpool=nn.MaxPool2d(3, 2, 1)
    )
    inputs = base
    for level, blocks in enumerate((3, 4, 6, 3)):
        planes, stride = base << level, 2 if level else 1
        outputs = planes * Bottleneck.expansion
        shortcut = nn.Sequential(
            _Shortcut(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
        )
        layers[f"layer{level + 1}"] = nn.Sequential(
            Bottleneck(inputs, planes, stride, shortcut),
            *(Bottleneck(outputs, planes) for _ in range(blocks - 1)),
        )
        inputs = outputs
    network = nn.Sequential(layers)
    for block in network.modules():  # without ImageNet weights, each block starts as its shortcut
        if isinstance(block, Bottleneck):
            nn.init.zeros_(block.bn3.weight)
    return network


def detail(base: int, dropout: float) -> nn.Sequential:
    """Stream 3: 640×480 to `base` channels, in five blocks of one convolution each."""

    def block(inputs: int, kernel: int, stride: int, *after: nn.Module) -> nn.Sequential:
        conv = _normalised_conv(inputs, base, kernel, stride)
        return nn.Sequential(*conv, nn.ReLU(inplace=True), *after)

    return nn.Sequential(
        block(3, 11, 4, nn.MaxPool2d(2)),
        block(base, 5, 1, nn.MaxPool2d(2)),
        block(base, 5, 1, nn.MaxPool2d(2)),
        block(base, 5, 1, nn.Dropout(dropout)),
        block(base, 3, 2),
    )


class _Shortcut(nn.Conv2d):
    """oneDNN overruns a buffer on a strided 1×1 convolution narrower than a vector register."""

    def forward(self, x: Tensor) -> Tensor:
        if self.in_channels >= 16:
            return super().forward(x)
        return F.conv2d(x[..., :: self.stride[0], :: self.stride[1]], self.weight)


def _normalised_conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    return [conv, nn.BatchNorm2d(outputs)]
