"""Splitting by scene, so that no room is seen in training and then scored."""

from dataclasses import dataclass

import pandas as pd

from pipeline.dataset.looks import IF_FIXED, across_groups
from pipeline.dataset.shuffle import lots
from pipeline.errors import PipelineError
from pipeline.settings import Seed, Share


@dataclass(frozen=True, kw_only=True)
class SplitSettings:
    validation: Share = 0.08  # of the training scenes, unless the source names its own
    test: Share = 0.2  # of all scenes, where the source has no split
    seed: Seed = 0


def split_scenes(catalogue: pd.DataFrame, settings: SplitSettings) -> pd.DataFrame:
    """Columns: scene, and split (train, validation or test)."""
    scenes = catalogue[["scene", "split"]].drop_duplicates().sort_values(["scene", "split"])
    for scene, splits in scenes[scenes.duplicated("scene", keep=False)].groupby("scene").split:
        raise PipelineError(f"scene {scene!r} is in two splits: {' and '.join(splits)}")
    scenes = scenes.iloc[lots(scenes.scene, settings.seed).argsort()].reset_index(drop=True)

    def set_aside(split: str, share: float) -> None:
        training = scenes.index[scenes.split == "train"]
        count = min(max(1, round(share * len(training))), len(training) - 1) if share else 0
        scenes.loc[training[:count], "split"] = split

    if (scenes.split == "").all():
        scenes["split"] = "train"
        set_aside("test", settings.test)
    if not (scenes.split == "validation").any():
        set_aside("validation", settings.validation)
    for needed in ("train", "test"):
        if not (scenes.split == needed).any():
            raise PipelineError(
                f"none of the {len(scenes)} scene(s) is in the {needed} split; "
                "training and scoring each need scenes of their own"
            )
    return scenes.sort_values("scene", ignore_index=True)


def held_out(catalogue: pd.DataFrame, scenes: pd.DataFrame) -> pd.DataFrame:
    """The validation and test frames. Raw frames have no truth fit to score against."""
    frames = catalogue[catalogue.kind != "raw"]
    frames = frames.assign(split=frames.scene.map(scenes.set_index("scene").split))
    for first, second in across_groups(frames.look, frames.split):
        places = " and ".join(
            f"{row.id} ({row.split})" for row in frames.iloc[[first, second]].itertuples()
        )
        raise PipelineError(
            f"the same image, or nearly, is in two splits: {places}; drop one, or {IF_FIXED}"
        )
    return frames[frames.split != "train"]
