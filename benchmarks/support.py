"""What the benchmarks share: real files, archives in NYU's layout, and timed stages."""

import os
import struct
import sys
import zlib
from pathlib import Path

import h5py
import numpy as np
from scipy.io import savemat

from benchmarks.costs import cost_of
from pipeline.sources.rooms.writing import LABELLED, RAW, SPLITS
from tests.support.project import Project


def reference():
    if "PTSN_REFERENCE_DATA" not in os.environ:
        sys.exit("this benchmark needs real NYU files: see docs/development.md")
    return Path(os.environ["PTSN_REFERENCE_DATA"])


def real_pair():
    """The bytes of one real depth file and its colour file."""
    return [next(reference().glob(f"nyu/raw/*/*.{end}")).read_bytes() for end in ("pgm", "ppm")]


def recording_names(folder, frames):
    """Depth, colour and three accelerometer files for each frame, on clocks that drift apart."""
    for n in range(frames):
        yield f"{folder}/d-{1.3e9 + n / 29.97:.6f}-{2_000_000_000 + n}.pgm"
        yield f"{folder}/r-{1.3e9 + 0.004 + n / 29.9:.6f}-{2_000_000_000 + n}.ppm"
        for dump in range(3):
            yield f"{folder}/a-{1.3e9 + n / 29.97 + dump / 100:.6f}-{2_000_000_000 + n}.dump"


def write_archive(path, names, hollow=False):
    """A zip64 in which every frame is the real pair, packed once.

    A hollow one has only its directory: the rest is a hole in the file, which takes no disk.
    Returns the packed size of a pair, and the size of the directory.
    """
    contents = dict(zip(("pgm", "ppm", "ump"), [*real_pair(), bytes(12)], strict=True))
    packed = {end: zlib.compress(data, wbits=-15) for end, data in contents.items()}
    facts = {
        end: struct.pack(
            "<HHHHHIII", 45, 0, 8, 0, 33, zlib.crc32(data), len(packed[end]), len(data)
        )
        for end, data in contents.items()
    }
    directory, offset = [], 0
    with path.open("wb") as file:
        for name in names:
            end, label = name[-3:], name.encode()
            rest = struct.pack("<HHHHHII", len(label), 12, 0, 0, 0, 0, 0xFFFFFFFF)
            far = struct.pack("<HHQ", 1, 8, offset)
            directory.append(b"PK\1\2\x2d\0" + facts[end] + rest + label + far)
            header = b"PK\3\4" + facts[end] + struct.pack("<HH", len(label), 0) + label
            if not hollow:
                file.write(header + packed[end])
            offset += len(header) + len(packed[end])
        file.seek(offset)
        count, size = len(directory), file.write(b"".join(directory))
        file.write(
            struct.pack("<4sQHHIIQQQQ", b"PK\6\6", 44, 45, 45, 0, 0, count, count, size, offset)
        )
        file.write(struct.pack("<4sIQI", b"PK\6\7", 0, offset + size, 1))
        file.write(b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2))
    return len(packed["pgm"]) + len(packed["ppm"]), size


def write_labelled(folder, rows):
    """A blank labelled frame for each (folder, scene, split)."""
    with h5py.File(folder / LABELLED, "w") as file:
        file.create_dataset("images", (len(rows), 3, 640, 480), np.uint8)
        for key in ("depths", "rawDepths"):
            file.create_dataset(key, (len(rows), 640, 480), np.float32, fillvalue=2)
        texts = {
            "scenes": [row[1] for row in rows],
            "rawRgbFilenames": [f"{row[0]}/r" for row in rows],
        }
        for key, strings in texts.items():
            codes = (np.uint16(list(text.encode())) for text in strings)
            refs = [
                file.create_dataset(f"#refs#/{key}{n}", data=c).ref for n, c in enumerate(codes)
            ]
            file.create_dataset(key, data=[refs], dtype=h5py.ref_dtype)
    is_test, numbers = np.array([row[2] == "test" for row in rows]), np.arange(len(rows)) + 1
    savemat(folder / SPLITS, {"trainNdxs": numbers[~is_test], "testNdxs": numbers[is_test]})


def paper_project(root, server, files, frames, samples):
    """The `paper` profile, over a local server that holds the folder `files`."""
    project = Project.create(root)
    with project.params() as params:
        paper = params["profiles"]["paper"]
        for key, name in (("raw", RAW), ("labelled", LABELLED), ("splits", SPLITS)):
            paper["source"][key] = server.serve(files / name)
        paper["sample"]["frames"], paper["augment"]["samples"] = frames, samples
    project.pick("paper")
    project.run("python", "-m", "workflow_scripts.check")
    return project


def run_stage(project, stage):
    return cost_of(project, "dvc", "repro", "--force", "--single-item", stage)
