"""Finding a method by name. Each is imported only when asked for, so others' edits cost nothing.

A method is a package here with two modules: `settings`, which defines `Settings`, and
`model`, which defines `Model`.
"""

import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pipeline.errors import PipelineError
from pipeline.settings import Seed, as_mapping, parse

if TYPE_CHECKING:
    from pipeline.models.method import Method

NOTHING = "nothing"


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    uses_gpu: ClassVar[bool] = False  # whether a scheduler should give it one

    method: str
    starts_from: str  # one of the profile's `weights`, or NOTHING
    seed: Seed = 0
    mirror: bool = False  # average each prediction with that of the mirrored image


@dataclass(frozen=True, kw_only=True)
class FromScratchSettings(ModelSettings):
    def __post_init__(self) -> None:
        if self.starts_from != NOTHING:
            raise ValueError(f"starts_from must be {NOTHING} for the method {self.method}")


def method_names() -> list[str]:
    return sorted(path.parent.name for path in Path(__file__).parent.glob("*/model.py"))


def parse_model(values: object, where: str) -> ModelSettings:
    method = as_mapping(values, where).get("method")
    if method not in method_names():
        names = ", ".join(method_names())
        raise PipelineError(f"{where}.method must be one of {names}, not {method!r}")
    module = importlib.import_module(f"pipeline.models.{method}.settings")
    return parse(module.Settings, values, where)


def build_model(settings: ModelSettings) -> Method:
    return importlib.import_module(f"pipeline.models.{settings.method}.model").Model(settings)
