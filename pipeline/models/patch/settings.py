from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from pipeline.models.registry import FromScratchSettings
from pipeline.settings import Count, NonNegative, Positive, Rule

SIDE = 24  # of a patch, in pixels
COLOURS = 3 * SIDE**2

_Components = Annotated[int, Rule(f"from 1 to {COLOURS}", lambda count: 1 <= count <= COLOURS)]
_Rate = Annotated[float, Rule("above 0 and below 1", lambda rate: 0 < rate < 1)]
_Blend = Annotated[float, Rule("from 0 to 1", lambda share: 0 <= share <= 1)]


@dataclass(frozen=True, kw_only=True)
class Settings(FromScratchSettings):
    uses_gpu: ClassVar[bool] = True

    network: Literal["dense", "cnn"] = "dense"
    hidden: tuple[Count, ...] = (100, 100)  # units of each layer; filters, for a CNN
    pretraining: Literal["none", "autoencoder", "rbm"] = "none"
    output: Literal["pixels", "codes"] = "pixels"
    places: bool = True  # tell the last layer where in the image a patch lies

    patches: Count = 1000  # of each frame, that fine-tuning sees
    early_patches: Count = 100  # that each layer's pretraining sees, and the last layer alone
    noise: NonNegative = 0.02  # its deviation, where colour runs from 0 to 1
    components: _Components = 64  # that whitening keeps
    learning_rate: Positive = 0.015
    weight_decay: NonNegative = 0.02
    sparsity: _Rate = 0.05  # the autoencoders' target for a unit's mean activation
    sparsity_weight: NonNegative = 3.0

    atoms: Count = 64  # of each dictionary
    code_penalty: Positive = 0.02  # λ
    depth_weight: Positive = 100.0  # α: of depth against colour, in the joint dictionary
    refinement: _Blend = 0.0  # β: the joint dictionary's share of the result

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.hidden:
            raise ValueError("hidden must list at least one layer")
        if self.network == "cnn" and len(self.hidden) > 3:
            raise ValueError("hidden can list at most 3 layers of a cnn, as each halves the patch")
        if self.network == "cnn" and self.pretraining != "none":
            raise ValueError("pretraining must be none for a cnn")
