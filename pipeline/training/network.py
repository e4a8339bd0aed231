"""A method that is a neural network over levels of the pyramid, and trains by the shared loop."""

import math
from abc import abstractmethod
from dataclasses import asdict, fields

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pipeline.dataset.batches import TrainingData
from pipeline.errors import PipelineError, noticing_divergence
from pipeline.models.device import half_type
from pipeline.models.method import Method, Monitor
from pipeline.training import team
from pipeline.training.loop import train
from pipeline.training.optimiser import make_optimiser
from pipeline.training.settings import TrainingSettings
from pipeline.training.step import Stepper

_REDUCTIONS = {"rgb": 1, "half": 2, "quarter": 4}
_SAMPLES_WORTH_COMPILING = 200_000  # compiling takes minutes
_NO_MEMORY = "can't allocate memory"  # on a CPU
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class DepthHead(nn.Conv2d):
    """The last layer. Always fp32: at 8 m, bf16 would move in steps of 6 cm."""

    def __init__(self, inputs: int, logarithmic: bool = False) -> None:
        super().__init__(inputs, 1, 3, padding=1)
        self.logarithmic = logarithmic

    def start_at(self, metres: float) -> None:
        """So that no steps are wasted on reaching the usual depth."""
        assert self.bias is not None
        nn.init.constant_(self.bias, math.log(metres or 1) if self.logarithmic else metres)

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            output = super().forward(x.float())[:, 0]
        return output.exp() if self.logarithmic else output


class Network(Method):
    levels: tuple[str, ...]
    settings: TrainingSettings
    head: DepthHead
    pixel_mean: Tensor
    pixel_std: Tensor

    def __init__(self, settings: TrainingSettings) -> None:
        super().__init__(settings)
        self._has_parent = False
        self.register_buffer("pixel_mean", 255 * torch.tensor(_IMAGENET_MEAN))
        self.register_buffer("pixel_std", 255 * torch.tensor(_IMAGENET_STD))

    @abstractmethod
    def features(self, levels: list[Tensor]) -> Tensor:
        """Normalised levels [N, 3, H, W] to the head's input."""

    def rate_multiples(self) -> dict[nn.Module, float]:
        """The parts that learn at a multiple of the learning rate."""
        return {}

    def forward(self, levels: list[Tensor]) -> Tensor:
        """Levels [N, H, W, 3] from 0 to 255, to metres [N, 128, 160]."""
        return self.head(self.features([self._normalise(level) for level in levels]))

    def continue_from(self, parent: Method) -> None:
        try:
            self.load_state_dict(parent.state_dict())
        except RuntimeError:
            ours, theirs = asdict(self.settings), asdict(parent.settings)
            shared = {field.name for field in fields(TrainingSettings)}
            keys = ["method"] if ours["method"] != theirs["method"] else ours.keys() - shared
            needed = ", ".join(f"{k}: {theirs[k]}" for k in sorted(keys) if ours[k] != theirs[k])
            raise PipelineError(
                f"{ours['starts_from']} has other layers than this model: it has {needed}"
            ) from None
        self._has_parent = True

    def fit(self, data: TrainingData, device: torch.device, monitor: Monitor) -> None:
        if not self._has_parent:
            self.head.start_at(data.typical_depth)
        data = data if self.settings.augment else data.unchanged()
        try:
            with noticing_divergence(), team.noticing_losses():
                train(self.stepper(device, len(data.samples)), self.levels, data, monitor)
        except RuntimeError as error:
            if not isinstance(error, torch.OutOfMemoryError) and _NO_MEMORY not in str(error):
                raise
            parts = self.settings.accumulate
            raise PipelineError(
                f"{device} ran out of memory; raise the model's accumulate from {parts} to "
                f"{2 * parts}, or lower its batch_size"
            ) from None

    def stepper(self, device: torch.device, samples: int) -> Stepper:
        """For a training over that many samples an epoch."""
        settings = self.settings
        pays = device.type == "cuda" and samples * settings.epochs >= _SAMPLES_WORTH_COMPILING
        compiled = pays if settings.compile == "auto" else settings.compile == "always"
        optimiser = make_optimiser(self, self.rate_multiples(), settings)
        half = half_type(device, settings.precision)
        return Stepper(self.train(), optimiser, settings, device, half, compiled)

    def predict(self, images: Tensor) -> Tensor:
        whole = images.permute(0, 3, 1, 2).float()
        levels = [
            F.avg_pool2d(whole, _REDUCTIONS[name]) if name != "rgb" else whole
            for name in self.levels
        ]
        return self([level.permute(0, 2, 3, 1) for level in levels])

    def _normalise(self, level: Tensor) -> Tensor:
        # Whole rows at a time: a last axis of 3 would keep the CPU from vectorising.
        mean, std = (value.repeat(level.shape[2], 1) for value in (self.pixel_mean, self.pixel_std))
        return (level - mean).div_(std).permute(0, 3, 1, 2)
