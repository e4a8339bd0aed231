"""What a model's file says of it beside its weights."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pipeline.dataset.frame import HEIGHT, WIDTH
from pipeline.dataset.looks import look_of, lookalikes
from pipeline.errors import PipelineError

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2  # format 1 has no `window`, `looks` or `ancestors`
KEY = "ptsn-depth"  # the only one of a file's metadata: safetensors writes several in random order

Looks = dict[str, list[str]]  # of the frames trained on, by scene


@dataclass(frozen=True, kw_only=True)
class Card:
    """No time or commit goes here, so that equal training gives equal bytes."""

    camera: list[float] | None  # fx, fy, cx, cy at 640×480
    window: list[int] = field(default_factory=lambda: [0, HEIGHT, 0, WIDTH])  # of its pictures
    depth_range: list[float]  # metres
    scenes: list[str]  # trained on
    looks: Looks = field(default_factory=dict)
    ancestors: list[Looks] = field(default_factory=list)  # what each of them trained on
    data: str  # the training data's fingerprint

    def descending_from(self, parent: Card) -> Card:
        own = {scene: parent.looks.get(scene, []) for scene in parent.scenes}
        return replace(self, ancestors=[own, *parent.ancestors])

    def has_seen(self, rgb: np.ndarray) -> bool:
        return any(lookalikes([look_of(rgb)], _all(self.looks, *self.ancestors)))

    def refuse_seen(self, frames: pd.DataFrame) -> None:
        """`frames` are to be scored. An ancestor's scene names count only in its own data set."""
        names = set(frames.scene)
        shared = names.intersection(self.scenes)
        for ancestor in self.ancestors:
            if names & ancestor.keys() and not self._is_apart_from(ancestor):
                shared |= names & ancestor.keys()
        if shared:
            raise PipelineError(
                f"{self._subject} trained on scene {min(shared)!r}, so it cannot be scored on it"
            )
        for position, _ in lookalikes(frames.look, _all(self.looks, *self.ancestors)):
            raise PipelineError(
                f"{self._subject} trained on {frames.id[position]} or a near copy, "
                f"so it cannot be scored on scene {frames.scene[position]!r}"
            )

    @property
    def _subject(self) -> str:
        return "the model or an ancestor" if self.ancestors else "the model"

    def _is_apart_from(self, ancestor: Looks) -> bool:
        """Whether no image is common to both. Of one with no looks, that cannot be known."""
        return any(_all(ancestor)) and not any(lookalikes(_all(self.looks), _all(ancestor)))


def _all(*trainings: Looks) -> list[str]:
    return [look for scenes in trainings for looks in scenes.values() for look in looks]


def require_format(number: int, path: Path) -> None:
    if number > FORMAT:
        raise PipelineError(f"{path} has format {number}; upgrade ptsn-depth to read it")
