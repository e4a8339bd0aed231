from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReportSettings:
    note: str = ""  # shown above the figures: anything that a reader must know about the data
    baseline: str | None = None  # the model that the others are compared with. None: the first
