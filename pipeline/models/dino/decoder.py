"""From the tokens of four blocks to one map, coarse to fine, after Ranftl et al.'s DPT."""

from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.dataset.frame import TARGET_SIZE

OUTPUTS = 16
# From the top block down: a stage's channels, and its pixels to a patch's side.
_STAGES = ((128, 1), (128, 1), (64, 2), (32, 4))

Tokens = tuple[Tensor, Tensor]  # of the patches [N, D, H, W], and of the class [N, 1, D]


class Decoder(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        outputs = [channels for channels, _ in _STAGES[1:]] + [OUTPUTS]
        self.stages = nn.ModuleList(
            _Stage(features, *stage, after) for stage, after in zip(_STAGES, outputs, strict=True)
        )

    def forward(self, blocks: list[Tokens]) -> Tensor:
        """`blocks` go from the lowest to the top."""
        x = self.stages[0](blocks[-1], None)
        for stage, tokens in zip(list(self.stages)[1:], blocks[-2::-1], strict=True):
            x = stage(tokens, x)
        return F.gelu(F.interpolate(x, TARGET_SIZE, mode="bilinear"))


class _Stage(nn.Module):
    def __init__(self, features: int, channels: int, scale: int, outputs: int) -> None:
        super().__init__()
        self.scale = scale
        self.patches = nn.Linear(features, channels * scale**2)
        self.scene = nn.Linear(features, channels)  # the class token knows the room's size
        self.refine = nn.Sequential(
            nn.GELU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(channels, channels, 3, padding=1),
        )
        self.narrow = nn.Conv2d(channels, outputs, 1)

    def forward(self, tokens: Tokens, coarser: Tensor | None) -> Tensor:
        patches, scene = tokens
        x = self.patches(patches.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        x = F.pixel_shuffle(x, self.scale) + self.scene(scene[:, 0])[..., None, None]
        if coarser is not None:
            x = x + F.interpolate(coarser, x.shape[2:], mode="bilinear")
        return self.narrow(x + self.refine(x))
