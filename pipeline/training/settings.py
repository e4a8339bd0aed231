"""How a network is trained. The defaults are the PTSN paper's."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from pipeline.models.registry import ModelSettings
from pipeline.settings import Count, NonNegative, Positive, Rule, Share

DataTerm = Literal["berhu", "printed", "l1", "l2", "none"]
_Zoom = Annotated[float, Rule("from 1 to 4", lambda zoom: 1 <= zoom <= 4)]


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(ModelSettings):
    uses_gpu: ClassVar[bool] = True

    epochs: Count = 30
    batch_size: Count = 16
    accumulate: Count = 1  # parts that each process's share of a batch is cut into
    augment: bool = True  # False: the same samples, but none is changed
    zoom: _Zoom = 1.0  # the most that a sample is magnified
    optimiser: Literal["sgd", "adamw"] = "sgd"
    learning_rate: Positive = 0.01
    momentum: Share = 0.9  # AdamW's first beta
    weight_decay: NonNegative = 1e-4
    warm_up: Share = 0.02  # of all steps; a cosine decay follows
    precision: Literal["mixed", "fp32"] = "mixed"  # 16 bits on a device that gains by it
    compile: Literal["auto", "always", "never"] = "auto"  # a long training on a GPU

    data_term: DataTerm = "berhu"
    gradient_weight: NonNegative = 1.0
    diagonal_gradients: bool = False
    scale_invariant_weight: NonNegative = 0.0
    silog_weight: NonNegative = 0.0
    silog_focus: Share = 0.85  # how much of an error in overall scale it forgives

    def __post_init__(self) -> None:
        weights = (self.gradient_weight, self.scale_invariant_weight, self.silog_weight)
        if self.data_term == "none" and not any(weights):
            raise ValueError("data_term is none and every other term's weight is 0")
