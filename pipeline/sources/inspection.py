"""Opening every pair of a manifest or a layout, to find what would spoil a training."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pipeline.dataset.frame import MAX_MM, DepthRange
from pipeline.dataset.looks import IF_FIXED, across_groups, exact_look_of, look_of
from pipeline.errors import DamagedFrameError, PipelineError
from pipeline.parallel import in_threads
from pipeline.pictures import size_of
from pipeline.progress import progress_bar
from pipeline.sources.images import read_pair

_NEAREST_M = 0.02  # no depth camera reads nearer
_LEAST_OF_RANGE = 0.01  # that the usual depth reaches, as a share of the greatest


@dataclass(frozen=True)
class Inspection:
    frames: pd.DataFrame  # with each one's `look`, `size` and `median_m` too
    faults: list[str]
    unusable: list[str]  # unreadable or empty: training leaves these out


def inspect(
    frames: pd.DataFrame, depth_range: DepthRange, fixed_camera: bool, workers: int
) -> Inspection:
    look = exact_look_of if fixed_camera else look_of
    opened = in_threads(partial(_open, look), frames.to_dict("records"), workers)
    frames = frames.join(pd.DataFrame(progress_bar("check", len(frames), iterable=opened)))
    faults, unusable = (
        [
            f"{place}: {text}"
            for place, text in zip(frames.place, frames.pop(kind), strict=True)
            if text
        ]
        for kind in ("fault", "unusable")
    )
    return Inspection(frames, [*faults, *_odd_unit(frames, depth_range), *_leaks(frames)], unusable)


def _open(look: Callable[[np.ndarray], str], row: dict[str, Any]) -> dict[str, Any]:
    found = {"look": "", "size": "", "median_m": math.nan, "fault": "", "unusable": ""}
    for path in (row["rgb"], row["depth"]):
        if not path.is_file():
            return found | {"fault": f"{path} does not exist"}
    try:
        rgb, metres = read_pair(row)
    except PipelineError as error:
        return found | {"unusable" if isinstance(error, DamagedFrameError) else "fault": str(error)}
    found |= {"look": look(rgb), "size": size_of(metres)}
    readings = metres[np.isfinite(metres) & (metres > 0)]
    if not readings.size:
        return found | {"unusable": f"the depth of {row['id']} has no reading"}
    median = float(np.median(readings[:: 1 + readings.size // 10_000]))
    if not _NEAREST_M <= median <= MAX_MM / 1000:
        return found | {"fault": f"the median depth is {median:.3g} m; state its depth_scale"}
    return found | {"median_m": median}


def _odd_unit(frames: pd.DataFrame, depth_range: DepthRange) -> Iterator[str]:
    usual, farthest = frames.median_m.dropna().median(), depth_range.max
    if usual >= farthest or usual < _LEAST_OF_RANGE * farthest:
        yield (
            f"the median depth is {usual:.3g} m, and the greatest allowed is {farthest:g} m; "
            "state the depth_scale, or change that limit"
        )


def _leaks(frames: pd.DataFrame) -> Iterator[str]:
    firsts = frames.drop_duplicates(["scene", "split"])
    for scene, rows in firsts[firsts.duplicated("scene", keep=False)].groupby("scene"):
        yield f"scene {scene!r} is in two splits: {_places(rows)}"
    for pair in across_groups(frames.look, frames.split):
        places = _places(frames.iloc[list(pair)])
        yield f"the same image, or nearly, is in two splits: {places}; drop one, or {IF_FIXED}"


def _places(rows: pd.DataFrame) -> str:
    return " and ".join(f"{row.place} ({row.split})" for row in rows.itertuples())
