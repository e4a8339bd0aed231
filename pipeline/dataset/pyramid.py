"""What training reads of a frame besides its full image: two smaller ones, and the target."""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np

from pipeline.dataset.frame import (
    HEIGHT,
    TARGET_SIZE,
    WIDTH,
    DepthRange,
    Frame,
    region,
    to_millimetres,
)
from pipeline.dataset.store import Store
from pipeline.kinect.calibration import CROP
from pipeline.kinect.filling import fill_depth


@dataclass(frozen=True, kw_only=True)
class PyramidSettings:
    # Raw depth has no reading in the rim, yet whole frames are scored: a network must learn it.
    fill: Literal["none", "rim", "all"] = "rim"


def make_pyramid(
    frames: Store, settings: PyramidSettings, depth_range: DepthRange, row: dict[str, Any]
) -> Frame:
    frame = frames[row["position"]]
    return {
        "half": _shrink(frame["rgb"], (HEIGHT // 2, WIDTH // 2)),
        "quarter": _shrink(frame["rgb"], (HEIGHT // 4, WIDTH // 4)),
        "target": make_target(frame, settings, depth_range),
    }


def make_target(frame: Frame, settings: PyramidSettings, depth_range: DepthRange) -> np.ndarray:
    """Millimetres at the network's output size: the mean of the readings in each pixel."""
    metres = depth_range.metres(frame["depth"])
    coverage = _shrink((metres > 0).astype(np.float32), TARGET_SIZE)
    target = np.where(coverage > 1e-3, _shrink(metres, TARGET_SIZE) / coverage.clip(min=1e-3), 0)
    if settings.fill != "none":
        picture = region(frame["window"], size=TARGET_SIZE)  # padding stays masked
        filled = target.copy()
        filled[picture] = fill_depth(_shrink(frame["rgb"], TARGET_SIZE)[picture], target[picture])
        if settings.fill == "rim":
            inner = region(frame["window"], CROP, TARGET_SIZE)
            filled[inner] = target[inner]
        target = filled
    return to_millimetres(target)


def _shrink(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA)
