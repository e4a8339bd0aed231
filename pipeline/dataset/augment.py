"""The augmented set: a fixed table of which frame each sample shows, and how it is changed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeline.settings import Count, Seed, Share


@dataclass(frozen=True, kw_only=True)
class AugmentSettings:
    samples: Count | None = None  # None, or fewer than the frames: each frame once, unchanged
    flip: bool = True
    colour: Share = 0.2  # every colour factor lies within 1 ± this
    seed: Seed = 0


def plan_samples(frames: int, settings: AugmentSettings) -> pd.DataFrame:
    """Each frame once as it is; the rest shared evenly among the frames, and changed."""
    extra = max(0, (settings.samples or 0) - frames)
    random = np.random.RandomState(settings.seed)  # this generator's stream is frozen
    order = random.permutation(frames)
    draws = random.random_sample((extra, 6))
    factors = np.vstack([np.ones((frames, 5)), 1 + settings.colour * (2 * draws[:, 1:] - 1)])
    table = pd.DataFrame(
        factors.round(4), columns=["brightness", "contrast", "red", "green", "blue"]
    )
    flips = np.concatenate([np.zeros(frames, bool), (draws[:, 0] < 0.5) & settings.flip])
    table.insert(0, "flip", flips.astype(int))
    table.insert(0, "frame", np.concatenate([np.arange(frames), np.resize(order, extra)]))
    return table
