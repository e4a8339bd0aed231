"""Making scenes of one long recording. Neighbouring frames must not land in two splits."""

import re

import numpy as np
import pandas as pd

from pipeline.dataset.looks import IF_FIXED, across_groups
from pipeline.errors import PipelineError

BLOCKS = 10
_GAP = 0.2  # the share of a block that is dropped at its end
_FEWEST_FRAMES = 50


def cut_video(frames: pd.DataFrame) -> pd.DataFrame | None:
    """Blocks of frames in the order of their names. None unless it is one scene with no split."""
    if frames.scene.nunique() > 1 or (frames.split != "").any() or len(frames) < _FEWEST_FRAMES:
        return None
    frames = frames.sort_values("id", key=lambda ids: ids.map(_with_numbers_padded))
    block, within = np.divmod(np.arange(len(frames)) * BLOCKS, len(frames))
    frames = frames.assign(scene=frames.scene + [f"_block_{number:02}" for number in block + 1])
    frames = frames[(within < (1 - _GAP) * len(frames)) | (block == BLOCKS - 1)]
    # Where the camera stood still or came back, only the first block keeps that view.
    repeats = [later for _, later in across_groups(frames.look, frames.scene)]
    frames = frames.drop(frames.index[repeats])
    if frames.scene.nunique() < 3:
        raise PipelineError(f"the one scene shows the same view nearly throughout; {IF_FIXED}")
    return frames


def _with_numbers_padded(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), name)
