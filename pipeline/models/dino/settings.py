from dataclasses import dataclass
from typing import Annotated, Literal

from pipeline.settings import Count, NonNegative, Positive, Rule, Share
from pipeline.training.settings import DataTerm, TrainingSettings

PATCH = 14  # pixels a side
BLOCKS = {"small": 12, "base": 12, "large": 24}

_Width = Annotated[
    int, Rule("a multiple of 14 from 28 to 644", lambda width: width in range(28, 645, PATCH))
]


@dataclass(frozen=True, kw_only=True)
class Settings(TrainingSettings):
    size: Literal["small", "base", "large"] = "small"
    input_width: _Width = 392  # the height follows
    tuned_blocks: int = 4  # the top ones; all below are frozen
    backbone_rate: Positive = 0.06  # their multiple of `learning_rate`
    # Relative error punishes a guess that is too far more than one that is too near.
    depth_factor: Positive = 1.0

    epochs: Count = 2
    batch_size: Count = 4
    optimiser: Literal["sgd", "adamw"] = "adamw"
    learning_rate: Positive = 5e-4
    weight_decay: NonNegative = 0.01
    warm_up: Share = 0.05
    data_term: DataTerm = "none"
    gradient_weight: NonNegative = 0.0
    silog_weight: NonNegative = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.tuned_blocks <= (most := BLOCKS[self.size]):
            raise ValueError(f"tuned_blocks must be from 0 to {most}, not {self.tuned_blocks}")
