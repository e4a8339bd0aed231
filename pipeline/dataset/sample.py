"""Drawing training frames evenly from the training scenes."""

from dataclasses import dataclass

import pandas as pd

from pipeline.dataset.shuffle import lots
from pipeline.errors import PipelineError
from pipeline.settings import Count, Seed


@dataclass(frozen=True, kw_only=True)
class SampleSettings:
    frames: Count | None = None  # None takes them all
    seed: Seed = 0


def sample_frames(
    catalogue: pd.DataFrame, scenes: pd.DataFrame, settings: SampleSettings
) -> pd.DataFrame:
    """Scenes give a frame each in turn, so a larger sample contains a smaller one."""
    raw = catalogue.kind == "raw"
    usable = catalogue.scene.isin(scenes.scene[scenes.split == "train"])
    if raw.any():  # one recording may pass through two scenes, and one of them be held out
        usable &= raw & ~catalogue.folder.isin(catalogue.folder[~usable])
    frames = catalogue[usable]
    if frames.empty:
        raise PipelineError("the source has no frame of any training scene")
    frames = frames.iloc[lots(frames.id, settings.seed).argsort(kind="stable")]
    turn = frames.groupby("scene").cumcount().to_numpy()
    chosen = frames.iloc[turn.argsort(kind="stable")[: settings.frames]]
    return chosen.sort_values("id", ignore_index=True)
