"""The one shape that every source's frames take."""

from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.settings import Positive

HEIGHT, WIDTH = 480, 640
TARGET_SIZE = (128, 160)  # rows and columns of a training target
MAX_MM = np.iinfo(np.uint16).max

# Arrays by name:
#   rgb     [480, 640, 3] uint8
#   depth   [480, 640] uint16 millimetres, 0 for missing
#   filled  the same, only in held-out frames: the source's own filled depth, if it has one
#   camera  fx, fy, cx, cy in these pixels; NaN if unknown
#   window  top, bottom, left, right of the picture within its padding
Frame = dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class DepthRange:
    """Metres. Readings at or beyond either end are masked, and predictions are clamped."""

    min: Positive = 0.001
    max: Positive = 10.0

    def __post_init__(self) -> None:
        if not self.min < self.max <= MAX_MM / 1000:
            raise ValueError(f"max must be above min and at most {MAX_MM / 1000}, not {self.max}")

    def metres(self, millimetres: np.ndarray) -> np.ndarray:
        """As float32, with 0 for what is missing or out of range."""
        inside = (millimetres > round(self.min * 1000, 6)) & (
            millimetres < round(self.max * 1000, 6)
        )
        return (millimetres * inside) / np.float32(1000)


def to_millimetres(metres: np.ndarray) -> np.ndarray:
    """Whatever a uint16 cannot hold (NaN, negative, past 65 m) becomes missing."""
    rounded = np.floor(metres.astype(np.float64, copy=False) * 1000 + 0.5)
    return np.where((rounded > 0) & (rounded <= MAX_MM), rounded, 0).astype(np.uint16)


def make_frame(rgb: np.ndarray, camera: tuple[float, ...], **depths_m: np.ndarray) -> Frame:
    """Bring a picture of any shape to the working size by one scale and masked padding."""
    window, scale = window_of(rgb), _scale_of(rgb)
    fx, fy, cx, cy = camera
    centre = ((cx + 0.5) * scale - 0.5 + window[2], (cy + 0.5) * scale - 0.5 + window[0])
    return {
        "rgb": place(rgb, window, cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR),
        **{name: place_depth(metres, window) for name, metres in depths_m.items()},
        "camera": np.array([fx * scale, fy * scale, *centre]),
        "window": window,
    }


def window_of(image: np.ndarray) -> np.ndarray:
    height, width = (max(1, round(side * _scale_of(image))) for side in image.shape[:2])
    top, left = (HEIGHT - height) // 2, (WIDTH - width) // 2
    return np.array([top, top + height, left, left + width], np.int32)


def place(image: np.ndarray, window: np.ndarray, interpolation: int) -> np.ndarray:
    """Resized to the window, with zeros around it."""
    top, bottom, left, right = window.tolist()
    if image.shape[:2] == (bottom - top, right - left) == (HEIGHT, WIDTH):
        return np.ascontiguousarray(image)
    padded = np.zeros((HEIGHT, WIDTH, *image.shape[2:]), image.dtype)
    size = (right - left, bottom - top)
    padded[top:bottom, left:right] = cv2.resize(image, size, interpolation=interpolation)
    return padded


def place_depth(metres: np.ndarray, window: np.ndarray) -> np.ndarray:
    """By the nearest pixel, so that no hole or far background is blended into a depth."""
    return place(to_millimetres(metres), window, cv2.INTER_NEAREST_EXACT)


def _scale_of(image: np.ndarray) -> float:
    return min(HEIGHT / image.shape[0], WIDTH / image.shape[1])


def region(
    window: np.ndarray,
    crop: tuple[int, int, int, int] = (0, HEIGHT, 0, WIDTH),
    size: tuple[int, int] = (HEIGHT, WIDTH),
) -> tuple[slice, slice]:
    """Where `crop`, given for a whole 640×480 picture, lies in a padded frame resized to `size`."""

    def axis(start: int, stop: int, ends: tuple[int, ...], whole: int, side: int) -> slice:
        return slice(
            *(round((start + end * (stop - start) / whole) * side / whole) for end in ends)
        )

    top, bottom, left, right = window.tolist()
    return axis(top, bottom, crop[:2], HEIGHT, size[0]), axis(left, right, crop[2:], WIDTH, size[1])
