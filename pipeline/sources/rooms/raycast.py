"""Casting rays at a room's boxes, and shading what they hit. Points and rays are [3, N]."""

import math

import numpy as np
from numba import njit

from pipeline.sources.rooms.layout import Finish

_BLOCK = 512  # rays at a time, to stay in the processor's cache


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def cast(origin: np.ndarray, rays: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many of its own lengths each ray travels, and the box that stops it."""
    reach, hit = np.full(rays.shape[1], 1e9, np.float32), np.zeros(rays.shape[1], np.int32)
    corners = (boxes - origin).astype(np.float32)
    for start in range(0, rays.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        tiny, one = np.float32(1e-12), np.float32(1)
        x, y = one / (rays[0, block] + tiny), one / (rays[1, block] + tiny)
        z, reaches, hits = one / (rays[2, block] + tiny), reach[block], hit[block]
        for box in range(len(corners)):
            (x0, y0, z0), (x1, y1, z1) = corners[box, 0], corners[box, 1]
            for n in range(x.size):
                xa, xb, ya, yb = x0 * x[n], x1 * x[n], y0 * y[n], y1 * y[n]
                za, zb = z0 * z[n], z1 * z[n]
                enter = max(min(xa, xb), min(ya, yb), min(za, zb))
                leave = min(max(xa, xb), max(ya, yb), max(za, zb))
                nearer = (enter > tiny) & (enter <= leave) & (enter < reaches[n])
                reaches[n] = enter if nearer else reaches[n]
                hits[n] = np.int32(box) if nearer else hits[n]
    return reach, hit


def in_view_of(spot: np.ndarray, points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    spot = spot.astype(np.float32)
    return cast(spot, points - spot[:, None], boxes)[0] > 0.998


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def shade(
    points: np.ndarray,
    hit: np.ndarray,
    lit: np.ndarray,
    boxes: np.ndarray,
    surfaces: np.ndarray,
    lamp: np.ndarray,
) -> np.ndarray:
    """Colours [N, 3] from 0 to about 1: each surface's pattern, in lamplight and ambient light."""
    colours = np.empty((hit.size, 3), np.float32)
    for n in range(hit.size):
        box, axis, closest = hit[n], 0, 1e9
        for k in range(3):  # the face that was hit is the one that the point lies on
            gap = min(abs(points[k, n] - boxes[box, 0, k]), abs(points[k, n] - boxes[box, 1, k]))
            if gap < closest:
                axis, closest = k, gap
        across, up = (2 if axis == 0 else 0), (2 if axis == 1 else 1)
        u, v = points[across, n] - boxes[box, 0, across], points[up, n] - boxes[box, 0, up]
        finish = int(surfaces[box, 0])
        tone, patch = _pattern(finish, u, v)

        squared = 0.0
        for k in range(3):
            squared += (lamp[k] - points[k, n]) ** 2
        facing = abs(lamp[axis] - points[axis, n]) / math.sqrt(squared)
        light = (0.50, 0.58, 0.42)[axis] + lit[n] * 1.2 * facing / (1.3 + 0.22 * squared)
        for k in range(3):
            own = surfaces[box, 1 + k] if patch < 0 else 0.1 + 0.7 * _noise(patch + box, k)
            colours[n, k] = own * (1.05 if finish == Finish.GLASS.value else tone * light)
    return colours


@njit(inline="always")
def _pattern(finish: int, u: float, v: float) -> tuple[float, int]:
    """Brightness at (u, v) on a face, and the number of a patch with its own colour, or -1.

    Patterns have their real sizes, which is what lets a network judge distance.
    """
    grain = 0.96 + 0.08 * _noise(int(u * 50), int(v * 50))
    if finish == Finish.PLANKS.value:
        plank = int(u / 0.14)
        return grain * (
            0.55 if _part(u / 0.14) < 0.07 else 0.8 + 0.3 * _noise(plank, int(v + 0.37 * plank))
        ), -1
    if finish == Finish.TILES.value:
        return grain * (0.6 if min(_part(u / 0.4), _part(v / 0.4)) < 0.05 else 1.0), -1
    if finish == Finish.STRIPES.value:
        return grain * (0.68 if _part(u / 0.1) < 0.5 else 1.0), -1
    if finish == Finish.BRICKS.value:
        along = _part(u / 0.2 + 0.5 * int(v / 0.07))
        return grain * (0.6 if along < 0.08 or _part(v / 0.07) < 0.22 else 1.0), -1
    if finish == Finish.PANELS.value:
        return grain * (0.6 if min(_part(u / 0.4), _part(v / 0.7)) < 0.04 else 1.0), -1
    if finish == Finish.CANVAS.value:
        return grain, int(u / 0.15) * 31 + int(v / 0.15)
    if finish == Finish.BOOKS.value and _part(v / 0.36) > 0.12:
        book = int(u / 0.045) * 31 + int(v / 0.36)
        return (1.0 if _part(v / 0.36) < 0.65 + 0.3 * _noise(book, 7) else 0.12), book
    return grain, -1


@njit(inline="always")
def _part(value: float) -> float:
    return value - math.floor(value)


@njit(inline="always")
def _noise(a: int, b: int) -> float:
    """A fixed pseudo-random number from 0 to 1."""
    mixed = (a * 374761393 + b * 668265263) & 0xFFFFFFFF
    return (((mixed ^ (mixed >> 13)) * 1274126177 >> 12) & 0xFFFF) / 65535
