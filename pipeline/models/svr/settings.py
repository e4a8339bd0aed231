from dataclasses import dataclass
from typing import Annotated, Literal

from pipeline.models.registry import FromScratchSettings
from pipeline.settings import NonNegative, Positive, Rule

FEATURES = 646

_Components = Annotated[int, Rule(f"from 1 to {FEATURES}", lambda count: 1 <= count <= FEATURES)]
# The time to fit grows with the square of this.
_Positions = Annotated[int, Rule("from 100 to 200,000", lambda count: 100 <= count <= 200_000)]


@dataclass(frozen=True, kw_only=True)
class Settings(FromScratchSettings):
    patch: Literal[4, 8] = 8  # pixels a side at 160×120, and the step between predictions
    components: _Components = 200
    positions: _Positions = 40_000  # that it is fitted to
    place_weight: NonNegative = 0.5  # of a patch's row and column, beside its features
    gamma: Positive = 0.25  # the kernel's, for features of unit length
    penalty: Positive = 3.0  # C, in standard deviations of depth
    epsilon: NonNegative = 0.3  # likewise
    smoothing: NonNegative = 8.0  # the Gaussian's sigma, in pixels at 160×120
