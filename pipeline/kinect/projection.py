"""Undistortion, and projection of depth into the colour camera.

Equal in every pixel to the toolbox's `project_depth_map`, so its quirks are kept and marked.
"""

from functools import cache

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


def undistort_colour(rgb: np.ndarray) -> np.ndarray:
    """The image that projected depth lines up with. It has a white border."""
    return _sample_colour(rgb.reshape(-1, 3), *_taps(COLOUR), WIDTH).reshape(HEIGHT, WIDTH, 3)


def project_depth(disparity: np.ndarray) -> np.ndarray:
    """Disparity codes to metres as the colour camera sees them. 0 is missing, 10 saturated."""
    # Constants go in as arguments: numba's cache would not notice an edit to another file.
    codes = _sample_disparity(disparity.ravel(), *_taps(DEPTH), WIDTH).reshape(HEIGHT, WIDTH)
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
    return first.ravel(), (u - left).ravel(), (v - top).ravel()


@njit(inline="always")
def _bilinear(across: float, down: float) -> tuple[float, float, float, float]:
    return (1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across


@njit(cache=True, nogil=True)
def _sample_colour(
    rgb: np.ndarray, first: np.ndarray, across: np.ndarray, down: np.ndarray, width: int
) -> np.ndarray:
    out = np.full((first.size, 3), 255, np.uint8)
    for pixel in range(first.size):
        if first[pixel] >= 0:
            top, low = np.uint32(first[pixel]), np.uint32(first[pixel] + width)
            a, b, c, d = _bilinear(across[pixel], down[pixel])
            for k in range(3):
                value = a * rgb[top, k] + b * rgb[top + 1, k] + c * rgb[low, k]
                out[pixel, k] = np.uint8(value + d * rgb[low + 1, k] + 0.5)
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def _sample_disparity(
    codes: np.ndarray, first: np.ndarray, across: np.ndarray, down: np.ndarray, width: int
) -> np.ndarray:
    """Undistorted codes, 0 where there is no reading."""
    missing = codes.max()  # quirk: the frame's largest code, even where that is a reading
    steps = (0, 1, width, width + 1)
    noisy = first < 0
    for pixel in range(first.size):
        if not noisy[pixel]:
            weights = _bilinear(across[pixel], down[pixel])
            for tap in range(4):
                if codes[np.uint32(first[pixel] + steps[tap])] == missing and weights[tap] > 0:
                    noisy[pixel] = True
    out = np.zeros(first.size)
    for pixel in range(first.size):
        if not noisy[pixel]:
            weights = _bilinear(across[pixel], down[pixel])
            total = weight = 0.0
            for tap in range(4):
                source = np.uint32(first[pixel] + steps[tap])
                if not noisy[source]:  # quirk: the undistorted mask, at a distorted position
                    total += weights[tap] * codes[source]
                    weight += weights[tap]
            if weight > 0:
                out[pixel] = total / weight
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
    columns, rows, depths = np.empty(width), np.empty(width), np.empty(width)
    for v in range(height):
        for u in range(width):  # no branches here, so that it vectorises
            z = depths[u] = min(scale / (offset - codes[v, u]), farthest)
            x = (u + 1 - source[2]) * z / source[0]  # quirk: 1-based from here on
            y = (v + 1 - source[3]) * z / source[1]
            qx = r[0, 0] * x + r[0, 1] * y + r[0, 2] * z + t[0]
            qy = r[1, 0] * x + r[1, 1] * y + r[1, 2] * z + t[1]
            qz = r[2, 0] * x + r[2, 1] * y + r[2, 2] * z + t[2]
            columns[u] = target[0] * qx / qz + target[2] + 0.5
            rows[u] = target[1] * qy / qz + target[3] + 0.5
        for u in range(width):
            z = depths[u]  # quirk: the depth camera's distance, not qz
            lands = 1 <= columns[u] < width and 1 <= rows[u] < height
            if codes[v, u] >= nearest_code and z > 0 and lands:
                row, column = np.uint32(rows[u] - 1), np.uint32(columns[u] - 1)
                if out[row, column] == 0 or z < out[row, column]:
                    out[row, column] = z
    return out
