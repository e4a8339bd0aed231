"""Where a model fails: AbsRel by true depth, by kind of room, and across the image."""

import re
from collections import defaultdict
from typing import Any

import cv2
import numpy as np

from pipeline.dataset.frame import DepthRange

_BAND_ENDS = np.array([0, 0.1, 0.2, 0.3, 0.5, 0.7, 1])  # shares of the greatest depth
_GRID = (16, 12)  # columns, rows


class Breakdown:
    """Each part keeps a sum of relative errors, and a count of pixels."""

    def __init__(self, depth_range: DepthRange) -> None:
        self._ends = _BAND_ENDS * depth_range.max
        self._tenths = np.zeros((2, 10))
        self._grid = np.zeros((2, *_GRID[::-1]))
        self._rooms: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))  # and of frames

    def add(self, scene: str, prediction: np.ndarray, truth: np.ndarray) -> None:
        valid = (truth > 0).astype(np.float32)
        errors = abs(prediction - truth) / np.maximum(truth, 1e-6) * valid
        tenths = (truth * np.float32(10 / self._ends[-1])).astype(np.intp).clip(max=9).ravel()
        for n, values in enumerate((errors, valid)):
            self._tenths[n] += np.bincount(tenths, values.ravel(), minlength=10)
            self._grid[n] += cv2.resize(values, _GRID, interpolation=cv2.INTER_AREA)
        self._rooms[room_kind(scene)] += (errors.sum(dtype=float), valid.sum(dtype=float), 1)

    def summary(self) -> dict[str, Any]:
        starts = np.round(10 * _BAND_ENDS[:-1]).astype(int)
        errors, pixels = np.add.reduceat(self._tenths, starts, axis=1)
        return {
            "depth": [
                {"from": near, "to": far, "share": count / pixels.sum(), "abs_rel": error / count}
                for near, far, error, count in zip(
                    self._ends, self._ends[1:], errors, pixels, strict=False
                )
                if count
            ],
            "rooms": {
                kind: {"frames": int(frames), "abs_rel": error / count}
                for kind, (error, count, frames) in sorted(self._rooms.items())
                if count
            },
            "image": [
                [
                    round(error / count, 4) if count else None
                    for error, count in zip(*row, strict=True)
                ]
                for row in zip(*self._grid, strict=True)
            ],
        }


def room_kind(scene: str) -> str:
    """`living_room_0012` is a `living_room`."""
    return re.sub(r"[\W_]*\d+[a-z]?$", "", scene) or scene
