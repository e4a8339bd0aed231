"""Where a profile's frames come from."""

from dataclasses import dataclass
from typing import Annotated

from pipeline.settings import Count, Positive, Rule, Seed
from pipeline.sources.web import is_whole_url

_Path = Annotated[str, Rule("a path", lambda text: bool(text.strip()) and "://" not in text)]
_Location = Annotated[
    str,
    Rule(
        "a path, or an http or https URL with any password percent-encoded",
        lambda text: is_whole_url(text) if "://" in text else bool(text.strip()),
    ),
]


@dataclass(frozen=True, kw_only=True)
class RoomSettings:
    train: Count = 90
    test: Count = 20
    frames: Count = 5  # recorded in each training room
    labelled: Count = 2  # of each test room; a training room has one
    seed: Seed = 0


@dataclass(frozen=True, kw_only=True)
class SourceSettings:
    """One of: `rooms`; `manifest`; `folder`; or `labelled` and `splits`, with or without `raw`."""

    rooms: RoomSettings | None = None
    manifest: _Path | None = None
    folder: _Path | None = None
    labelled: _Location | None = None
    splits: _Location | None = None
    raw: _Location | None = None
    fixed_camera: bool = False  # a rig, whose scenes all look alike
    max_gap_ms: Positive = 33.0  # between a depth frame and its colour frame
    max_missing_scenes: Annotated[float, Rule("from 0 to 1", lambda share: 0 <= share <= 1)] = 0.1

    def __post_init__(self) -> None:
        given = [key for key in ("rooms", "manifest", "folder", "labelled") if getattr(self, key)]
        if not given:
            raise ValueError("manifest, folder, labelled or rooms must be given")
        if len(given) > 1:
            raise ValueError(f"{given[0]} and {given[1]} cannot both be given")
        if self.labelled and not self.splits:
            raise ValueError("splits is missing; labelled needs it")
        for key in ("splits", "raw"):
            if getattr(self, key) and not self.labelled:
                raise ValueError(f"{key} needs labelled, not {given[0]}")
