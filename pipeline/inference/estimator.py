"""Depth in metres for a photo from any camera."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from pipeline.errors import NotFiniteError, PipelineError
from pipeline.inference.photos import Photo, Source, read_photo
from pipeline.inference.tiles import Tiling
from pipeline.models.card import Card

Runner = Callable[[np.ndarray], np.ndarray]  # tiles, uint8 [N, H, W, 3], to metres [N, H, W]

_TILES_AT_ONCE = 8


@dataclass(frozen=True)
class View:
    """A photo, ready for a model."""

    photo: Photo
    tiling: Tiling
    tiles: list[np.ndarray]
    focal: float | None  # in the photo's pixels
    focal_from: str
    gain: float  # what the model's depths are multiplied by

    def depth(self, maps: list[np.ndarray], size: tuple[int, int] | None = None) -> np.ndarray:
        """From what the model made of the tiles: metres at the photo's size, or at `size`."""
        joined = self.tiling.join(maps) * np.float32(self.gain)
        if not np.isfinite(joined).all():
            raise NotFiniteError("the prediction holds NaN or infinity")
        return cv2.resize(joined, size or self.photo.size, interpolation=cv2.INTER_LINEAR)


class DepthEstimator:
    """Call it with a file, a Pillow image or an RGB array, for float32 metres [height, width].

    `model` is a .safetensors file from training, or an .onnx file from `ptsn export`.
    """

    def __init__(self, model: str | Path, device: str = "auto") -> None:
        self.card: Card
        self._run: Runner
        if Path(model).suffix.lower() == ".onnx":  # each only if needed: PyTorch takes seconds
            from pipeline.inference.onnx_file import open_onnx

            self._run, self.card = open_onnx(Path(model))
        else:
            from pipeline.inference.deployed import open_trained

            self._run, self.card = open_trained(Path(model), device)

    def __call__(self, photo: Source, focal: float | None = None) -> np.ndarray:
        """`focal` is in the photo's pixels. Without it EXIF is asked, then the training camera."""
        view = self.view(photo, focal)
        return view.depth(self.run(view.tiles))

    def view(self, source: Source, focal: float | None = None) -> View:
        """A model takes every picture for its own camera's, so what looks larger looks nearer."""
        require_focal(focal)
        photo, (top, bottom, left, right) = read_photo(source), self.card.window
        known, origin = (focal, "as given") if focal else (photo.focal, "from EXIF")
        own = self.card.camera[0] if self.card.camera else None
        same_lens = own / known if known and own else math.inf  # the scale that would need no gain
        tiling = Tiling.of(photo.size, (right - left, bottom - top), same_lens)
        scale = max(tiling.cover) / max(photo.size)
        # Unless both are known, the fields of view are taken to be equal along the longer side.
        gain = known * scale / own if known and own else max(tiling.cover) / max(tiling.tile)
        if not known:
            known, origin = (
                (gain * own / scale, "from the training camera") if own else (None, "unknown")
            )
        return View(photo, tiling, tiling.cut(photo.rgb), known, origin, gain)

    def run(self, tiles: list[np.ndarray]) -> list[np.ndarray]:
        starts = range(0, len(tiles), _TILES_AT_ONCE)
        return [each for n in starts for each in self._run(np.stack(tiles[n : n + _TILES_AT_ONCE]))]


def require_focal(focal: float | None) -> None:
    if focal is not None and not 0 < focal < math.inf:
        raise PipelineError(f"the focal length must be above 0, not {focal}")
