"""Folders in which public data sets are held, read as a manifest of them would be."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.errors import PipelineError
from pipeline.files import files_under
from pipeline.kinect.calibration import COLOUR
from pipeline.sources.manifest import CAMERA, NUMBERS

Row = dict[str, Any]

_NYU = dict(zip(CAMERA, COLOUR[:4], strict=True))
_WASHINGTON_FOCAL, _WASHINGTON_CENTRE = 570.3, (320, 240)


def read_layout(folder: Path) -> pd.DataFrame:
    """The folder may be the data set's own, one above it, or one within it."""
    if not folder.is_dir():
        raise PipelineError(f"{folder} is not a folder")
    folder = folder.resolve()
    rows = [
        row | {"id": path.relative_to(folder).as_posix(), "rgb": path}
        for path in files_under(folder)
        if path.name[0] != "."
        if (row := _washington(path) or _bts(path) or _densedepth(path) or _fastdepth(path))
    ]
    if not rows:
        raise PipelineError(
            f"{folder} holds no frames in the Washington, BTS, DenseDepth or FastDepth layout; "
            "list other data in a manifest"
        )
    columns = ["id", "scene", "rgb", "depth", *NUMBERS, "number"]
    table = pd.DataFrame(rows, columns=columns).sort_values("id", ignore_index=True)
    # NYU's test frames come with a number but no scene. A scene's numbers follow one another.
    numbers = table.pop("number").dropna().astype(int).sort_values()
    runs = numbers.groupby((numbers.diff() > 1).cumsum()).transform("min")
    table = table.astype({"scene": object}).assign(split="train" if len(runs) else "")
    table.loc[runs.index, "scene"] = [f"test_{first:04}" for first in runs]
    table.loc[runs.index, "split"] = "test"
    return table.assign(place=table.id)


def _washington(path: Path) -> Row | None:
    """Each object is a scene."""
    found = re.fullmatch(r"(([a-z_]+_\d+)_\d+_\d+)(?:_(crop))?\.png", path.name)
    if not found or found[2] != path.parent.name:
        return None
    stem, scene, crop = found.groups("")
    row = {"scene": scene, "depth": path.with_name(f"{stem}_depth{crop}.png")}
    try:
        corner = path.with_name(f"{stem}_loc.txt").read_text() if crop else "1,1"  # counted from 1
        cx, cy = (c - int(n) for c, n in zip(_WASHINGTON_CENTRE, corner.split(","), strict=True))
    except FileNotFoundError, ValueError:
        return row
    return row | {"fx": _WASHINGTON_FOCAL, "fy": _WASHINGTON_FOCAL, "cx": cx, "cy": cy}


def _bts(path: Path) -> Row | None:
    if not (found := re.fullmatch(r"rgb_(\d+)\.jpg", path.name)):
        return None
    row = _NYU | {"depth": path.with_name(f"sync_depth_{found[1]}.png")}
    if scene := _scene_of(path.parent.name):
        return row | {"scene": scene}
    # official_splits/train does not say which scenes its frames show, so it is left out.
    return row | {"number": found[1]} if path.parent.parent.name == "test" else None


def _densedepth(path: Path) -> Row | None:
    folder = path.parent.name
    if folder.endswith("_out") and path.suffix == ".jpg" and (scene := _scene_of(folder[:-4])):
        return _NYU | {"scene": scene, "depth": path.with_suffix(".png"), "depth_scale": 25.5}
    if folder == "nyu2_test" and (found := re.fullmatch(r"(\d+)_colors\.png", path.name)):
        return _NYU | {"number": found[1], "depth": path.with_name(f"{found[1]}_depth.png")}
    return None


def _fastdepth(path: Path) -> Row | None:
    if not re.fullmatch(r"\d+\.h5", path.name):
        return None
    if scene := _scene_of(path.parent.name):
        return _NYU | {"scene": scene, "depth": path}
    return _NYU | {"number": path.stem, "depth": path} if path.parent.name == "official" else None


def _scene_of(folder: str) -> str | None:
    """`cafe_0001a` and `cafe_0001b` are one room, and so are `nyu_office_0` and `_1`."""
    found = re.fullmatch(r"(nyu_office)_\d|([a-z_]+_\d{4})[a-z]?", folder)
    return (found[1] or found[2]) if found else None
