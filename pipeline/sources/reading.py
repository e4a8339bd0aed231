"""From a row of the catalogue to a frame. Nothing after this knows where frames came from."""

import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pipeline.dataset.frame import Frame, make_frame
from pipeline.errors import DamagedFrameError, PipelineError
from pipeline.kinect.calibration import COLOUR
from pipeline.kinect.projection import project_depth, undistort_colour
from pipeline.kinect.recording import decode_colour, decode_disparity
from pipeline.sources.catalogue import LIST_AGAIN, content_digest
from pipeline.sources.labelled import read_picture


def read_for_training(row: dict[str, Any]) -> Frame:
    frame = _READERS[row["kind"]](row)
    if not frame["depth"].any():
        raise DamagedFrameError("it has no depth reading")
    return frame


def read_for_scoring(row: dict[str, Any]) -> Frame:
    """A held-out frame is never left out: scores over fewer frames would not compare."""
    try:
        return _labelled(row, filled="depths") if row["kind"] == "labelled" else _files(row)
    except DamagedFrameError as damage:
        raise PipelineError(f"the held-out frame {row['id']} is damaged: {damage}") from None


def project_pair(disparity: bytes, colour: bytes) -> Frame:
    codes, rgb = decode_disparity(disparity), decode_colour(colour)
    return make_frame(undistort_colour(rgb), COLOUR[:4], depth=project_depth(codes))


def _raw(row: dict[str, Any]) -> Frame:
    if row["cause"]:
        raise DamagedFrameError(row["cause"])
    return project_pair(_recorded(Path(row["depth"])), _recorded(Path(row["rgb"])))


def _recorded(path: Path) -> bytes:
    try:
        data = path.read_bytes()
        return zlib.decompress(data, wbits=31, bufsize=1 << 20) if path.suffix == ".gz" else data
    except (FileNotFoundError, zlib.error):
        # It was whole when fetched, so leaving it out would change the data set.
        if path.suffix != ".gz":
            raise PipelineError(f"{path} has gone since it was listed; {LIST_AGAIN}") from None
        path.unlink(missing_ok=True)
        raise PipelineError(
            f"{path} has been lost or damaged; run: dvc repro --force --single-item download"
        ) from None


def _labelled(row: dict[str, Any], **more: str) -> Frame:
    keys = {"rgb": "images", "depth": "rawDepths", **more}
    pictures = {
        name: read_picture(Path(row["rgb"]), key, int(row["depth"])) for name, key in keys.items()
    }
    return make_frame(camera=COLOUR[:4], **pictures)


def _files(row: dict[str, Any]) -> Frame:
    paths = [Path(row["rgb"]), Path(row["depth"])]
    if content_digest(paths) != row["digest"]:
        raise PipelineError(f"{row['id']} or its depth changed since it was listed; run again")
    rgb, depth = _image(paths[0], colour=True), _image(paths[1], colour=False)
    if depth.ndim == 3 and (depth[..., :3] == depth[..., :1]).all():
        depth = depth[..., 0]
    if depth.ndim != 2:
        raise PipelineError(f"the depth of {row['id']} is a colour picture, not one value a pixel")
    if depth.shape != rgb.shape[:2]:
        sizes = ["{1}×{0}".format(*image.shape) for image in (rgb, depth)]
        raise PipelineError(f"{row['id']} is {sizes[0]}, but its depth is {sizes[1]}")
    scale = row["depth_scale"]
    if math.isnan(scale):
        if depth.dtype.itemsize == 1:
            raise PipelineError(f"the depth of {row['id']} has 8 bits, so it needs a depth_scale")
        scale = 1 if depth.dtype.kind == "f" else 1000
    return make_frame(rgb, (row["fx"], row["fy"], row["cx"], row["cy"]), depth=depth / scale)


def _image(path: Path, colour: bool) -> np.ndarray:
    """Pixels as stored: a pair is aligned by its rows and columns, whatever EXIF says."""
    try:
        if not colour and path.suffix.lower() == ".npy":
            return np.load(path).squeeze()
        with Image.open(path) as image:
            if colour and image.mode.startswith("I"):  # Pillow would clip 16 bits, not scale them
                return np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
            return np.asarray(image.convert("RGB") if colour or image.mode == "P" else image)
    except (OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError) as error:
        cause = str(error).replace(str(path), path.resolve().name)
        raise DamagedFrameError(f"cannot read {path.resolve().name} ({cause})") from None


_READERS = {"raw": _raw, "labelled": _labelled, "files": _files}
