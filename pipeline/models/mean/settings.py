from dataclasses import dataclass

from pipeline.models.registry import NOTHING, ModelSettings


@dataclass(frozen=True, kw_only=True)
class Settings(ModelSettings):
    def __post_init__(self) -> None:
        if self.starts_from != NOTHING:
            raise ValueError(f"starts_from must be {NOTHING} for the mean map")
