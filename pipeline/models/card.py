"""What a model's file says of it beside its weights."""

from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.dataset.frame import HEIGHT, WIDTH
from pipeline.dataset.looks import lookalikes
from pipeline.errors import PipelineError

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2  # format 1 has no `window` and no `looks`
KEY = "ptsn-depth"  # the only one of a file's metadata: safetensors writes several in random order


@dataclass(frozen=True, kw_only=True)
class Card:
    """No time or commit goes here, so that equal training gives equal bytes."""

    camera: list[float] | None  # fx, fy, cx, cy at 640×480
    window: list[int] = field(default_factory=lambda: [0, HEIGHT, 0, WIDTH])  # of its pictures
    depth_range: list[float]  # metres
    scenes: list[str]  # of its data set, that it or a parent trained on
    looks: dict[str, list[str]] = field(default_factory=dict)  # by scene, every parent's too
    data: str  # the training data's fingerprint

    def descending_from(self, parent: "Card") -> "Card":
        """The parent's scene names count only if the two data sets have an image in common."""
        apart = parent.looks and not any(lookalikes(self._all_looks(), parent._all_looks()))
        names = sorted({*self.looks, *parent.looks})
        return replace(
            self,
            scenes=self.scenes if apart else sorted({*self.scenes, *parent.scenes}),
            looks={n: sorted({*self.looks.get(n, []), *parent.looks.get(n, [])}) for n in names},
        )

    def refuse_seen(self, frames: "pd.DataFrame") -> None:
        """`frames` is the table of a store that is to be scored."""
        if seen := sorted(set(self.scenes) & set(frames.scene)):
            raise PipelineError(
                f"the model trained on scene {seen[0]!r}, so it cannot be scored on it"
            )
        for position, _ in lookalikes(frames.look, self._all_looks()):
            raise PipelineError(
                f"the model or a parent of it trained on {frames.id[position]} or a near copy, "
                f"so it cannot be scored on scene {frames.scene[position]!r}"
            )

    def _all_looks(self) -> list[str]:
        return list(chain(*self.looks.values()))


def require_format(number: int, path: Path) -> None:
    if number > FORMAT:
        raise PipelineError(f"{path} has format {number}; upgrade ptsn-depth to read it")
