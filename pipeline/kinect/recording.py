"""The files of a raw recording: their names, their bytes, and which belong together."""

import re

import numpy as np
import pandas as pd

from pipeline.errors import DamagedFrameError
from pipeline.kinect.calibration import HEIGHT, NO_READING, WIDTH

# <kind>-<seconds>.<microseconds>-<device tick>; the tick wraps, so only the host time counts.
FILE_NAME = r"(?:d-\d{1,12}\.\d{6}-\d+\.pgm|r-\d{1,12}\.\d{6}-\d+\.ppm)"
DISPARITY_HEADER = b"P5 640 480 65535\n"
COLOUR_HEADER = b"P6 640 480 255\n"


def decode_disparity(data: bytes) -> np.ndarray:
    """The recorder wrote little-endian values, against the PGM standard."""
    codes = _payload(data, DISPARITY_HEADER, np.dtype("<u2"), (HEIGHT, WIDTH), "depth")
    if codes.max() > NO_READING:
        raise DamagedFrameError(
            f"the depth file holds values above {NO_READING}, so not little-endian Kinect codes"
        )
    return codes


def decode_colour(data: bytes) -> np.ndarray:
    return _payload(data, COLOUR_HEADER, np.dtype("u1"), (HEIGHT, WIDTH, 3), "colour")


def _payload(
    data: bytes, header: bytes, dtype: np.dtype, shape: tuple[int, ...], kind: str
) -> np.ndarray:
    if not data:
        raise DamagedFrameError(f"the {kind} file is empty")
    # Exactly one byte ends the header: the next may look like white space too.
    found = re.match(rb"\s+".join(header.split()) + rb"\s", data)
    if not found:
        raise DamagedFrameError(f"the {kind} file does not start with {header.decode().strip()}")
    held, needed = len(data) - found.end(), int(np.prod(shape)) * dtype.itemsize
    if held != needed:
        raise DamagedFrameError(f"the {kind} file holds {held} bytes of pixels, not {needed}")
    return np.frombuffer(data[found.end() :], dtype).reshape(shape)


def pair_frames(names: list[str], max_gap_ms: float) -> pd.DataFrame:
    """Give each depth file of one folder its nearest colour file; a tie takes the later.

    Columns: depth, rgb, gap_ms, and cause, which says why a pair is unfit, or is empty.
    """
    (depth, depth_us), (colour, colour_us) = _stream(names, "d"), _stream(names, "r")
    if not len(colour):
        cause = "its folder has no colour file"
        return pd.DataFrame({"depth": depth, "rgb": "", "gap_ms": np.nan, "cause": cause})
    later = np.searchsorted(colour_us, depth_us).clip(max=len(colour) - 1)
    earlier = (later - 1).clip(min=0)
    earlier_wins = abs(colour_us[earlier] - depth_us) < abs(colour_us[later] - depth_us)
    nearest = np.where(earlier_wins, earlier, later)
    gap_ms = abs(colour_us[nearest] - depth_us) / 1000
    pairs = pd.DataFrame({"depth": depth, "rgb": colour[nearest], "gap_ms": gap_ms, "cause": ""})
    taken = pairs.sort_values("gap_ms", kind="stable").duplicated("rgb").sort_index()
    pairs.loc[taken, "cause"] = "its colour frame is nearer to another depth frame"
    pairs.loc[gap_ms > max_gap_ms, "cause"] = f"no colour frame within {max_gap_ms:g} ms"
    return pairs


def _stream(names: list[str], kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The names of one kind in time order, and their times in microseconds."""
    timed = sorted(
        (int(name.split("-")[1].replace(".", "")), name) for name in names if name[0] == kind
    )
    return np.array([name for _, name in timed], str), np.array([us for us, _ in timed], np.int64)
