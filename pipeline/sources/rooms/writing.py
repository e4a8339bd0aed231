"""Recording every room, into the three files that NYU publishes."""

import zipfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from scipy.io import savemat

from pipeline.files import atomic
from pipeline.kinect.projection import project_depth, undistort_colour
from pipeline.kinect.recording import COLOUR_HEADER, DISPARITY_HEADER
from pipeline.parallel import in_threads
from pipeline.progress import progress_bar
from pipeline.sources.rooms.layout import furnish
from pipeline.sources.rooms.sensor import pose_at, record_colour, record_disparity, true_depth
from pipeline.sources.settings import RoomSettings

RAW, LABELLED, SPLITS = "nyu_depth_v2_raw.zip", "nyu_depth_v2_labeled.mat", "splits.mat"

_EPOCH_S = 1_300_000_000
_DEPTH_HZ, _COLOUR_HZ = 29.97, 28.3  # the two cameras run free of each other
_KEPT_EVERY_S = 3.7  # a time-lapse: neighbouring frames would teach nothing new
_MAT_TEXT_BYTES = 116


class _Recording(NamedTuple):
    files: dict[str, bytes]
    labelled: list[dict]


def write_rooms(folder: Path, settings: RoomSettings, workers: int) -> None:
    rooms = [("train", n) for n in range(settings.train)] + [
        ("test", n) for n in range(settings.test)
    ]
    recordings = in_threads(partial(_record, settings), rooms, workers)
    splits: list[str] = []
    frames = settings.train + settings.test * settings.labelled
    with atomic(folder) as draft:
        draft.mkdir()
        with (
            zipfile.ZipFile(draft / RAW, "w") as archive,
            (draft / LABELLED).open("w+b") as file,  # so that a full disk is an OSError
            h5py.File(file, "w", userblock_size=512) as labelled,
        ):
            shown = progress_bar("render", len(rooms), "room", iterable=recordings)
            for (split, _), recording in zip(rooms, shown, strict=True):
                for name, data in recording.files.items():
                    archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)
                for frame in recording.labelled:
                    _write_labelled(labelled, frame, len(splits), frames)
                    splits.append(split)
        numbers = np.arange(1, frames + 1, dtype=np.uint16)[:, None]
        is_test = np.array(splits) == "test"
        savemat(draft / SPLITS, {"trainNdxs": numbers[~is_test], "testNdxs": numbers[is_test]})
        _stamp(draft / SPLITS, b"MATLAB 5.0 MAT-file".ljust(_MAT_TEXT_BYTES))  # drops the date
        _stamp(draft / LABELLED, b"MATLAB 7.3 MAT-file".ljust(_MAT_TEXT_BYTES) + bytes(9) + b"\2IM")


def _record(settings: RoomSettings, which: tuple[str, int]) -> _Recording:
    split, number = which
    random = np.random.default_rng([settings.seed, split == "test", number])
    room, walk = furnish(random), random.uniform(0, 2 * np.pi, 6)
    # Even rooms train and odd ones test, so that more of one kind renames none of the other.
    scene = f"room_{2 * number + (split == 'test'):04}"
    colour_phase = random.uniform(0, 1 / _COLOUR_HZ)

    def name(kind: str, seconds: float) -> str:
        ending, tick = {"d": "pgm", "r": "ppm"}[kind], round(seconds * 60e6) % 2**32
        return f"{scene}a/{kind}-{_EPOCH_S + 1000 * number + seconds:.6f}-{tick}.{ending}"

    recording = _Recording({}, [])
    frames, labelled = (settings.frames, 1) if split == "train" else (settings.labelled,) * 2
    for shot in range(frames):
        depth_s = round((1 + shot * _KEPT_EVERY_S) * _DEPTH_HZ) / _DEPTH_HZ
        colour_s = round((depth_s - colour_phase) * _COLOUR_HZ) / _COLOUR_HZ + colour_phase
        pose = pose_at(room, walk, colour_s)
        rgb = record_colour(room, pose, random)
        codes = record_disparity(room, pose_at(room, walk, depth_s), random)
        recording.files[name("d", depth_s)] = DISPARITY_HEADER + codes.tobytes()
        recording.files[name("r", colour_s)] = COLOUR_HEADER + rgb.tobytes()
        if shot < labelled:
            recording.labelled.append({
                "images": undistort_colour(rgb),
                "rawDepths": project_depth(codes).astype(np.float32),
                "depths": true_depth(room, pose),
                "scenes": scene,
                "sceneTypes": "room",
                "rawRgbFilenames": name("r", colour_s),
                "rawDepthFilenames": name("d", depth_s),
            })  # fmt: skip
    return recording


def _write_labelled(file: h5py.File, frame: dict, index: int, frames: int) -> None:
    for key, value in frame.items():
        if isinstance(value, str):  # a cell array: references to columns of character codes
            codes = np.array([[ord(character)] for character in value], np.uint16)
            text = file.create_dataset(f"#refs#/{key}{index}", data=codes, track_times=False)
            text.attrs["MATLAB_class"] = np.bytes_("char")
            dataset = file.require_dataset(key, (1, frames), h5py.ref_dtype, track_times=False)
            dataset[0, index], matlab_class = text.ref, "cell"
        else:
            dataset = file.require_dataset(
                key, (frames, *value.T.shape), value.dtype, track_times=False
            )
            dataset[index], matlab_class = value.T, "uint8" if key == "images" else "single"
        if index == 0:
            dataset.attrs["MATLAB_class"] = np.bytes_(matlab_class)


def _stamp(path: Path, header: bytes) -> None:
    with path.open("r+b") as file:
        file.write(header)
