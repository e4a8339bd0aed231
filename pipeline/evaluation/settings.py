from dataclasses import dataclass
from typing import Annotated

from pipeline.settings import Rule


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings:
    mirror: bool = False  # score every model as if its own `mirror` were set
    examples: Annotated[int, Rule("from 1 to 50", lambda count: 1 <= count <= 50)] = 5
