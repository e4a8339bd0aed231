"""The files that a prediction is written as."""

import io
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.errors import PipelineError
from pipeline.inference.estimator import View

Maps = list[np.ndarray]

_VERTEX = np.dtype([("position", "<f4", 3), ("colour", "u1", 3)])
_PLY_HEADER = """ply
format binary_little_endian 1.0
comment metres; x is right, y is down, z is forward
element vertex {}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
"""
_LONGEST_JPEG_SIDE = 65_000


def _millimetres(view: View, maps: Maps) -> bytes:
    """Never 0, which readers take for no reading. What is past 65.535 m is written as that."""
    depth = view.depth(maps)
    depth *= 1000
    whole = depth.clip(1, 65535, out=depth).round(out=depth).astype(np.uint16)
    return cv2.imencode(".png", whole)[1].tobytes()


def _metres(view: View, maps: Maps) -> bytes:
    np.save(buffer := io.BytesIO(), view.depth(maps))
    return buffer.getvalue()


def _preview(view: View, maps: Maps) -> bytes:
    """Coloured from its nearest depth to its farthest, with that scale along its foot."""
    shrink = min(1, _LONGEST_JPEG_SIDE / max(view.photo.size))
    width, height = (round(side * shrink) for side in view.photo.size)
    depth = view.depth(maps, (width, height))
    near, far = float(depth.min()), float(depth.max())
    span = max(far - near, 1e-3)
    shades = cv2.convertScaleAbs(depth, alpha=255 / span, beta=-255 * near / span)
    bar = max(1, min(height // 12, width // 16))
    shades[-bar:] = np.linspace(0, 255, width)
    picture = cv2.applyColorMap(shades, cv2.COLORMAP_VIRIDIS)
    picture[-bar : -bar + max(1, bar // 16)] = 255
    font, size, weight = cv2.FONT_HERSHEY_SIMPLEX, bar / 50, max(1, bar // 24)
    for share in (0, 0.5, 1):
        label = f"{near + share * span:.2f} m"
        (length, _), _ = cv2.getTextSize(label, font, size, weight)
        corner = (round(bar / 4 + share * (width - length - bar / 2)), height - bar // 4)
        ink = (0, 0, 0) if share == 1 else (255, 255, 255)
        cv2.putText(picture, label, corner, font, size, ink, weight, cv2.LINE_AA)
    return cv2.imencode(".jpg", picture)[1].tobytes()


def _point_cloud(view: View, maps: Maps) -> bytes:
    """One point for each pixel of the reduced photo, through a pinhole at its centre."""
    if not view.focal:
        raise PipelineError(
            "a point cloud needs a focal length, which neither EXIF nor the model has; give --focal"
        )
    rgb = view.photo.rgb
    height, width = rgb.shape[:2]
    depth, focal = view.depth(maps, (width, height)), view.focal * width / view.photo.size[0]
    right, down = ((np.arange(n, dtype=np.float32) - (n - 1) / 2) / focal for n in (width, height))
    points = np.empty((height, width), _VERTEX)
    points["position"], points["colour"] = (
        np.dstack([depth * right, depth * down[:, None], depth]),
        rgb,
    )
    return _PLY_HEADER.format(points.size).encode() + points.tobytes()


class Format(NamedTuple):
    ending: str
    encode: Callable[[View, Maps], bytes]


FORMATS = {
    "png": Format(".png", _millimetres),
    "npy": Format(".npy", _metres),
    "preview": Format(".preview.jpg", _preview),
    "ply": Format(".ply", _point_cloud),
}
