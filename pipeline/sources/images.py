"""Aligned pairs of image files, as a manifest or a layout lists them."""

import math
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from pipeline.errors import PipelineError
from pipeline.pictures import as_rgb, open_image, reading, size_of


def read_pair(row: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Colour and metres, as stored: a pair is aligned by its pixels, whatever EXIF says."""
    rgb = _colour(Path(row["rgb"]))
    metres = read_depth(Path(row["depth"]), row["depth_scale"], f"the depth of {row['id']}")
    if metres.shape != rgb.shape[:2]:
        raise PipelineError(f"{row['id']} is {size_of(rgb)}, but its depth is {size_of(metres)}")
    return rgb, metres


def read_depth(path: Path, scale: float, name: str) -> np.ndarray:
    """In metres. With NaN for `scale`, floats are metres and whole numbers millimetres."""
    depth = _stored_depth(path)
    if depth.ndim == 3 and (depth[..., :3] == depth[..., :1]).all():
        depth = depth[..., 0]
    if depth.ndim != 2:
        raise PipelineError(f"{name} is a colour picture, not one value a pixel")
    if math.isnan(scale):
        if depth.dtype.itemsize == 1:
            raise PipelineError(f"{name} has 8 bits, so it needs a depth_scale")
        scale = 1 if depth.dtype.kind == "f" else 1000
    return depth / scale


def _colour(path: Path) -> np.ndarray:
    if path.suffix.lower() == ".h5":
        return np.ascontiguousarray(_from_hdf5(path, "rgb").transpose(1, 2, 0))
    with open_image(path) as image:
        return np.asarray(as_rgb(image))


def _stored_depth(path: Path) -> np.ndarray:
    if path.suffix.lower() == ".h5":
        return _from_hdf5(path, "depth")
    if path.suffix.lower() == ".npy":
        with reading(path):
            return np.load(path).squeeze()
    with open_image(path) as image:
        return np.asarray(image.convert("RGB") if image.mode == "P" else image)


def _from_hdf5(path: Path, name: str) -> np.ndarray:
    with reading(path), h5py.File(path, locking=False) as file:
        return file[name][()]
