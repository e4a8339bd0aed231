"""What every depth estimator is, from the mean map to PTSN."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from pipeline.dataset.batches import TrainingData


class Monitor(Protocol):
    """Whom a method tells of its progress. `seen` counts the samples that it has learnt from."""

    def log(self, seen: int, **values: float) -> None: ...

    def validate(self, seen: int) -> dict[str, float]: ...


class Method(nn.Module, ABC):
    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.settings = settings

    def start_from(self, weights: Path) -> None:
        """Take pretrained weights. Only called where the settings name some."""
        raise NotImplementedError

    @abstractmethod
    def fit(self, data: TrainingData, device: torch.device, monitor: Monitor) -> None:
        """Learn from `data`, ending with a validation."""

    @abstractmethod
    def predict(self, images: Tensor) -> Tensor:
        """uint8 [N, 480, 640, 3] to metres [N, H, W], of any size, covering the whole image."""
