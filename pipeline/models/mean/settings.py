from dataclasses import dataclass

from pipeline.models.registry import FromScratchSettings


@dataclass(frozen=True, kw_only=True)
class Settings(FromScratchSettings):
    pass
