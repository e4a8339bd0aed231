"""The table of frames in which every source ends."""

from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.files import sha256_of

LIST_AGAIN = "run: dvc repro --force --single-item fetch"  # DVC does not hash raw archives

# kind    raw: `rgb` and `depth` name recorded files, as folder/name
#         labelled: `rgb` is the labelled file, and `depth` the frame's number in it
#         files: `rgb` and `depth` are aligned images
# split   what the source says, or empty
# digest  changes with the frame's content, so that only its readers rerun
# look    of a manifest's image, for finding near copies
_DEFAULTS = {
    "id": "",
    "scene": "",
    "folder": "",
    "split": "",
    "kind": "",
    "rgb": "",
    "depth": "",
    "digest": "",
    "look": "",
    "gap_ms": np.nan,
    "depth_scale": np.nan,
    "fx": np.nan,
    "fy": np.nan,
    "cx": np.nan,
    "cy": np.nan,
}


def as_catalogue(frames: pd.DataFrame, kind: str) -> pd.DataFrame:
    absent = {column: value for column, value in _DEFAULTS.items() if column not in frames}
    return frames.assign(**absent | {"kind": kind})[list(_DEFAULTS)]


def content_digest(files: list[Path]) -> str:
    return "-".join(sha256_of(path)[:16] for path in files)
