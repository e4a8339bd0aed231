"""Undistortion, and projection of depth into the colour camera.

Equal in every pixel to the toolbox's `project_depth_map`, so its quirks are kept and marked.
"""

from functools import cache

import cv2
import numpy as np
from numba import njit

from pipeline.kinect.calibration import (
    COLOUR,
    DEPTH,
    DISPARITY_OFFSET,
    DISPARITY_SCALE,
    FARTHEST_M,
    HEIGHT,
    NEAREST_CODE,
    ROTATION,
    TRANSLATION,
    WIDTH,
    Lens,
)

_WHITE = 0xFFFFFF


def undistort_colour(rgb: np.ndarray) -> np.ndarray:
    """The image that projected depth lines up with. It has a white border."""
    packed = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA).view(np.int32)[..., 0]
    sampled = _sample_colour(packed, *_taps(COLOUR))
    return cv2.cvtColor(sampled[..., None].view(np.uint8), cv2.COLOR_RGBA2RGB)


def project_depth(disparity: np.ndarray) -> np.ndarray:
    """Disparity codes to metres as the colour camera sees them. 0 is missing, 10 saturated."""
    missing = int(disparity.max())  # quirk: the frame's largest code, even if that is a reading
    codes = _sample_disparity(disparity, *_taps(DEPTH), missing)
    # Constants go in as arguments: numba's cache would not notice an edit to another file.
    conversion = (DISPARITY_SCALE, DISPARITY_OFFSET, float(NEAREST_CODE), FARTHEST_M)
    return _reproject(codes, conversion, DEPTH[:4], COLOUR[:4], ROTATION, TRANSLATION)


@cache
def _taps(lens: Lens) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each undistorted pixel: its first source pixel (-1 if outside), and the fractions."""
    x = (np.arange(WIDTH) - lens.cx) / lens.fx
    y = ((np.arange(HEIGHT) - lens.cy) / lens.fy)[:, None]
    r2 = x**2 + y**2
    radial = 1 + lens.k1 * r2 + lens.k2 * r2**2 + lens.k3 * r2**3
    u = lens.fx * (x * radial + 2 * lens.p1 * x * y + lens.p2 * (r2 + 2 * x**2)) + lens.cx
    v = lens.fy * (y * radial + lens.p1 * (r2 + 2 * y**2) + 2 * lens.p2 * x * y) + lens.cy
    left, top = np.floor(u), np.floor(v)
    inside = (left >= 0) & (left <= WIDTH - 2) & (top >= 0) & (top <= HEIGHT - 2)
    first = np.where(inside, top * WIDTH + left, -1).astype(np.int32)
    return first, u - left, v - top


@njit(inline="always")
def _bilinear(across: float, down: float) -> tuple[float, float, float, float]:
    return (1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across


@njit(inline="always")
def _gather(image: np.ndarray, first: np.ndarray, taps: np.ndarray) -> None:
    """Copy the four taps of a row's pixels side by side, so that the sums over them vectorise."""
    flat, width, one = image.reshape(-1), np.uint64(image.shape[1]), np.uint64(1)
    for u in range(first.size):
        top = np.uint64(max(first[u], 0))
        taps[0, u], taps[1, u] = flat[top], flat[top + one]
        taps[2, u], taps[3, u] = flat[top + width], flat[top + width + one]


@njit(cache=True, nogil=True)
def _sample_colour(
    packed: np.ndarray, first: np.ndarray, across: np.ndarray, down: np.ndarray
) -> np.ndarray:
    """Pixels come and go as four bytes in an int32."""
    out, taps = np.empty_like(packed), np.empty((4, packed.shape[1]), np.int32)
    for v in range(packed.shape[0]):
        _gather(packed, first[v], taps)
        for u in range(packed.shape[1]):
            a, b, c, d = _bilinear(across[v, u], down[v, u])
            pixel = np.int32(0)
            for shift in range(0, 24, 8):
                value = a * _byte(taps[0, u], shift) + b * _byte(taps[1, u], shift)
                value = value + c * _byte(taps[2, u], shift) + d * _byte(taps[3, u], shift)
                pixel |= np.int32(value + 0.5) << shift
            out[v, u] = pixel if first[v, u] >= 0 else _WHITE
    return out


@njit(inline="always")
def _byte(packed: int, shift: int) -> np.int32:
    return np.int32(packed >> shift & 255)


@njit(cache=True, nogil=True, error_model="numpy")
def _sample_disparity(
    codes: np.ndarray, first: np.ndarray, across: np.ndarray, down: np.ndarray, missing: int
) -> np.ndarray:
    """Undistorted codes, 0 where there is no reading."""
    height, width = codes.shape
    taps, out = np.empty((4, width), np.int32), np.empty((height, width))
    # Quirk: the mask is undistorted first, and then hides taps at their distorted positions.
    masked = np.empty((height, width), np.int32)
    for v in range(height):
        _gather(codes, first[v], taps)
        for u in range(width):  # no tap of this lens has a weight of exactly 0
            noisy = max(taps[0, u], taps[1, u], taps[2, u], taps[3, u]) == missing
            masked[v, u] = -1 if noisy | (first[v, u] < 0) else np.int32(codes[v, u])
    for v in range(height):
        _gather(masked, first[v], taps)
        for u in range(width):
            a, b, c, d = _bilinear(across[v, u], down[v, u])
            a, b = a if taps[0, u] >= 0 else 0.0, b if taps[1, u] >= 0 else 0.0
            c, d = c if taps[2, u] >= 0 else 0.0, d if taps[3, u] >= 0 else 0.0
            total, weight = (
                a * taps[0, u] + b * taps[1, u] + c * taps[2, u] + d * taps[3, u],
                a + b + c + d,
            )
            out[v, u] = total / weight if (masked[v, u] >= 0) & (weight > 0) else 0.0
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def _reproject(
    codes: np.ndarray,
    conversion: tuple[float, ...],
    source: tuple[float, ...],
    target: tuple[float, ...],
    r: np.ndarray,
    t: np.ndarray,
) -> np.ndarray:
    scale, offset, nearest_code, farthest = conversion
    height, width = codes.shape
    out = np.zeros((height, width))
    flat, depths, places = out.reshape(-1), np.empty(width), np.empty(width, np.int32)
    xs = (np.arange(width) + 1 - source[2]) / source[0]  # quirk: 1-based from here on
    (rxx, rxy, rxz), (ryx, ryy, ryz), (rzx, rzy, rzz), (tx, ty, tz) = r[0], r[1], r[2], t
    for v in range(height):
        y = (v + 1 - source[3]) / source[1]
        for u in range(width):  # no branches here, so that it vectorises
            z = depths[u] = min(scale / (offset - codes[v, u]), farthest)
            shrink = 1 / (z * (rzx * xs[u] + (rzy * y + rzz)) + tz)
            column = (
                target[0] * (z * (rxx * xs[u] + (rxy * y + rxz)) + tx) * shrink + target[2] - 0.5
            )
            row = target[1] * (z * (ryx * xs[u] + (ryy * y + ryz)) + ty) * shrink + target[3] - 0.5
            lands = (column >= 0) & (column < width - 1) & (row >= 0) & (row < height - 1)
            kept = lands & (codes[v, u] >= nearest_code) & (z > 0)
            places[u] = np.int32(np.floor(row) * width + np.floor(column) if kept else -1.0)
        for u in range(width):
            if places[u] >= 0:  # the nearest wins; quirk: its distance from the depth camera
                place = np.uint64(places[u])
                flat[place] = min(flat[place], depths[u]) if flat[place] else depths[u]
    return out
