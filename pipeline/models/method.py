"""What every depth estimator is, from the mean map to PTSN."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pipeline.dataset.batches import TrainingData


class Curve(NamedTuple):
    x: str
    y: str
    values: Tensor  # at 1, 2, 3 and so on


# A curve; small pictures [count, 1 or 3, H, W]; or named maps in metres.
Exhibit = Curve | Tensor | dict[str, Tensor]


class Monitor:
    """Whom a method tells of its progress. `seen` counts the samples that it has learnt from.

    This one keeps nothing.
    """

    def __init__(self, state: dict[str, Any] | None = None) -> None:
        self._state = state

    def log(self, seen: int, **values: float) -> None:
        pass

    def validate(self, seen: int) -> dict[str, float]:
        return {}

    def wants_state(self, finished: bool) -> bool:
        """Whether it is time to call `keep_state`. A method that fits quickly need never ask."""
        return False

    def keep_state(self, state: dict[str, Any]) -> None:
        pass

    def take_state(self) -> dict[str, Any] | None:
        """What an earlier attempt at this training last kept."""
        state, self._state = self._state, None
        return state


class Method(nn.Module, ABC):
    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.settings = settings

    def start_from(self, weights: Path) -> None:
        """Take pretrained weights. Only called where the settings name some."""
        raise NotImplementedError

    def continue_from(self, parent: Method) -> None:
        """The same, where those are a whole trained model."""
        raise NotImplementedError

    @abstractmethod
    def fit(self, data: TrainingData, device: torch.device, monitor: Monitor) -> None:
        """Learn from `data`, ending with a validation."""

    @abstractmethod
    def predict(self, images: Tensor) -> Tensor:
        """uint8 [N, 480, 640, 3] to metres [N, H, W], of any size, covering the whole image."""

    def exhibits(self, image: Tensor) -> dict[str, Exhibit]:
        """What the report should draw of its workings, by title, given one test image."""
        return {}
