"""PTSN's three encoders. Each reads one level of the pyramid and gives a 10×8 map.

`base` is the channel count of a stream's first layer: 64 in the paper.
"""

from collections import OrderedDict

from torch import Tensor, nn
from torch.nn import functional as F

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
        outputs = 4 * planes
        shortcut = nn.Sequential(
            _Shortcut(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
        )
        layers[f"layer{level + 1}"] = nn.Sequential(
            _Bottleneck(inputs, planes, stride, shortcut),
            *(_Bottleneck(outputs, planes, 1, nn.Identity()) for _ in range(blocks - 1)),
        )
        inputs = outputs
    return nn.Sequential(layers)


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


class _Bottleneck(nn.Module):
    """As torchvision's, whose import would add a second to every prediction."""

    def __init__(self, inputs: int, planes: int, stride: int, shortcut: nn.Module) -> None:
        super().__init__()
        self.conv1, self.bn1 = _normalised_conv(inputs, planes, 1)
        self.conv2, self.bn2 = _normalised_conv(planes, planes, 3, stride)
        self.conv3, self.bn3 = _normalised_conv(planes, 4 * planes, 1)
        self.downsample = shortcut
        nn.init.zeros_(self.bn3.weight)  # without ImageNet weights, it starts as its shortcut

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn1(self.conv1(x)).relu_()
        y = self.bn2(self.conv2(y)).relu_()
        return self.bn3(self.conv3(y)).add_(self.downsample(x)).relu_()


class _Shortcut(nn.Conv2d):
    """oneDNN overruns a buffer on a strided 1×1 convolution narrower than a vector register."""

    def forward(self, x: Tensor) -> Tensor:
        if self.in_channels >= 16:
            return super().forward(x)
        return F.conv2d(x[..., :: self.stride[0], :: self.stride[1]], self.weight, self.bias)


def _normalised_conv(
    inputs: int, outputs: int, kernel: int, stride: int = 1
) -> tuple[nn.Conv2d, nn.BatchNorm2d]:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    return conv, nn.BatchNorm2d(outputs)
