"""From a row of the catalogue to a frame. Nothing after this knows where frames came from."""

import zlib
from pathlib import Path
from typing import Any

from pipeline.dataset.frame import Frame, make_frame
from pipeline.errors import DamagedFrameError, PipelineError
from pipeline.kinect.calibration import COLOUR
from pipeline.kinect.projection import project_depth, undistort_colour
from pipeline.kinect.recording import decode_colour, decode_disparity
from pipeline.sources.catalogue import LIST_AGAIN, content_digest
from pipeline.sources.images import read_pair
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
    except FileNotFoundError, zlib.error:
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
    rgb, depth = read_pair(row)
    return make_frame(rgb, (row["fx"], row["fy"], row["cx"], row["cy"]), depth=depth)


_READERS = {"raw": _raw, "labelled": _labelled, "files": _files}
