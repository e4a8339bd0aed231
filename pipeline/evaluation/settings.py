from dataclasses import dataclass
from typing import Annotated

from pipeline.settings import Rule


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings:
    mirror: bool = False  # average each prediction with that of the mirrored image
    examples: Annotated[int, Rule("from 1 to 50", lambda count: 1 <= count <= 50)] = 5
