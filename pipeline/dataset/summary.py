"""What the training frames are like, in few enough numbers for a report."""

from typing import Any

import numpy as np
import pandas as pd

from pipeline.dataset.frame import MAX_MM, Frame, region
from pipeline.kinect.calibration import CROP

_DEPTH_BIN_MM = 250


def describe_frame(frame: Frame) -> dict[str, Any]:
    inner = frame["depth"][region(frame["window"], CROP)]
    readings = frame["depth"][::4, ::4].ravel()
    bins = np.bincount(
        readings[readings > 0] // _DEPTH_BIN_MM, minlength=MAX_MM // _DEPTH_BIN_MM + 1
    )
    return {
        "holes": 1 - np.count_nonzero(inner) / max(1, inner.size),
        "depths": bins.astype(np.uint16),
    }


def summarise(stored: pd.DataFrame, sampled: pd.DataFrame) -> dict[str, Any]:
    """`stored` has the columns of `describe_frame`. Each histogram has a bin width and counts."""
    depths = np.stack(stored.depths).sum(axis=0)
    gaps = sampled.gap_ms[sampled.id.isin(stored.id)].dropna()
    return {
        "frames_per_scene": stored.groupby("scene").size().to_dict(),
        "share_of_holes": round(stored.holes.mean(), 6),
        "depth_m": {"width": _DEPTH_BIN_MM / 1000, "counts": np.trim_zeros(depths, "b").tolist()},
        "holes_percent": {
            "width": 2,
            "counts": np.bincount((stored.holes * 50).astype(int)).tolist(),
        },
        "gap_ms": {"width": 1, "counts": np.bincount(gaps.astype(int)).tolist()},
    }
