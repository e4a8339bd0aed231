"""Covering a photo of any shape with overlapping tiles of the shape that a model was trained on."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.errors import PipelineError

MOST_ELONGATED = 32

_OVERLAP = 0.25  # at least, of a tile
_SLACK = 0.02  # so slight a stretch is better than padding or a second tile


@dataclass(frozen=True)
class Tiling:
    """Sizes are width and height."""

    tile: tuple[int, int]
    cover: tuple[int, int]  # of the photo once it is scaled; less than a tile's is padded

    @classmethod
    def of(cls, photo: tuple[int, int], tile: tuple[int, int], scale: float) -> Tiling:
        """As near to `scale` as it can be, from fitting within one tile to filling it."""
        if max(photo) > MOST_ELONGATED * min(photo):
            raise PipelineError(
                "the photo is {}×{}".format(*photo)
                + f"; one side can be at most {MOST_ELONGATED} times the other"
            )
        fits, fills = sorted((tile[0] / photo[0], tile[1] / photo[1]))
        scale = min(max(scale, fits), fills)
        width, height = (
            whole if abs(side * scale / whole - 1) < _SLACK else round(side * scale)
            for side, whole in zip(photo, tile, strict=True)
        )
        return cls(tile, (width, height))

    def cut(self, rgb: np.ndarray) -> list[np.ndarray]:
        how = cv2.INTER_AREA if self.cover[0] < rgb.shape[1] else cv2.INTER_LINEAR
        scaled = cv2.resize(rgb, self.cover, interpolation=how)
        canvas = np.zeros((*self._canvas[::-1], 3), np.uint8)  # black, as training pads frames
        canvas[self._picture] = scaled
        return [canvas[area] for area in self._areas()]

    def join(self, maps: list[np.ndarray]) -> np.ndarray:
        """Each fades towards its edges, so that no seam shows."""
        if len(maps) == 1:
            return maps[0][self._picture]
        across, down = (np.bartlett(side + 2)[1:-1].astype(np.float32) for side in self.tile)
        fade = np.outer(down, across)
        total, weight = np.zeros((2, *self._canvas[::-1]), np.float32)
        for area, each in zip(self._areas(), maps, strict=True):
            total[area] += fade * each
            weight[area] += fade
        return (total / weight)[self._picture]

    @property
    def _canvas(self) -> tuple[int, ...]:
        return tuple(map(max, self.cover, self.tile, strict=True))

    @property
    def _picture(self) -> tuple[slice, ...]:
        """Its rows and columns, in the middle of the canvas."""
        sides = zip(self._canvas[::-1], self.cover[::-1], strict=True)
        return tuple(slice((whole - side) // 2, (whole + side) // 2) for whole, side in sides)

    def _areas(self) -> list[tuple[slice, slice]]:
        columns, rows = map(_spans, self._canvas, self.tile, strict=True)
        return [(row, column) for row in rows for column in columns]


def _spans(whole: int, side: int) -> list[slice]:
    count = 1 + math.ceil((whole - side) / (side * (1 - _OVERLAP)))
    starts = np.linspace(0, whole - side, count).round().astype(int)
    return [slice(start, start + side) for start in starts]
