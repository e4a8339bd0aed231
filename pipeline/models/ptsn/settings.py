from dataclasses import dataclass
from typing import Literal

from pipeline.settings import Count, Positive, Share
from pipeline.training.settings import TrainingSettings

PAPER_WIDTH = 64


@dataclass(frozen=True, kw_only=True)
class Settings(TrainingSettings):
    width: Count = PAPER_WIDTH  # channels of each stream's first layer; all others follow
    streams: tuple[Literal[1, 2, 3], ...] = (1, 2, 3)
    upconv: Literal["asymmetric", "symmetric"] = "asymmetric"
    dropout: Share = 0.5
    # Multiples of `learning_rate`.
    slow_rate: Positive = 0.1  # stream 1, and the first and last convolutions of stream 3
    resnet_rate: Positive = 1.0  # stream 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.streams or list(self.streams) != sorted(set(self.streams)):
            raise ValueError(
                f"streams must list some of 1, 2, 3 in order, not {list(self.streams)}"
            )
