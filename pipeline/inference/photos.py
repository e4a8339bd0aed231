"""Photos as people have them, made upright, RGB and small enough to handle."""

import math
import os
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from pipeline.errors import PipelineError
from pipeline.files import files_under
from pipeline.inference import ledger
from pipeline.pictures import as_rgb, open_image

ENDINGS: tuple[str, ...] = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif")
ENDINGS += (".tif", ".tiff", ".bmp", ".gif", ".ppm")

_KEPT_PIXELS = 1_000_000  # a large photo is reduced by a whole factor, to no fewer
_FILM_DIAGONAL_MM = math.hypot(36, 24)
_MM_A_UNIT = {2.0: 25.4, 3.0: 10.0}  # EXIF's inch and centimetre

Source = str | Path | Image.Image | np.ndarray


@dataclass(frozen=True)
class Photo:
    rgb: np.ndarray  # upright, and perhaps reduced
    size: tuple[int, int]  # width and height: upright, and as it was
    focal: float | None  # in the pixels of `size`, if its EXIF says


def read_photo(source: Source) -> Photo:
    if isinstance(source, str | Path):
        with open_image(Path(source)) as image:
            size = image.size
            image.draft("RGB", (size[0] // _factor(size), size[1] // _factor(size)))
            return _photo_of(image, size)
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or source.shape[2:] not in ((), (3,), (4,)) or source.ndim < 2:
            raise PipelineError(
                f"an image must be uint8 [H, W, 3], not {source.dtype} {list(source.shape)}"
            )
        source = Image.fromarray(source)
    return _photo_of(source, source.size)


def find_photos(places: list[Path]) -> list[Path]:
    """Each once, by its absolute path. Folders give no hidden file or earlier prediction."""
    found = [
        photo for place in places for photo in (_photos_in(place) if place.is_dir() else [place])
    ]
    if not found:
        raise PipelineError(f"there is no photo in {', '.join(map(str, places))}")
    return list(dict.fromkeys(Path(os.path.abspath(path)) for path in found))


def _photos_in(folder: Path) -> list[Path]:
    files, predictions = files_under(folder), set()
    for out in (path.parent for path in files if path.name == ledger.NAME):
        written = ledger.Ledger(out)
        pictures = (name for name in written.names if name.endswith(ENDINGS))
        predictions |= {out / name for name in pictures if written.origin_of(name)}
    photos = (path for path in files if path.suffix.lower() in ENDINGS and path.name[0] != ".")
    return [path for path in photos if path not in predictions]


def _photo_of(image: Image.Image, size: tuple[int, int]) -> Photo:
    focal = _focal_of(image.getexif().get_ifd(ExifTags.IFD.Exif), size)
    upright = as_rgb(ImageOps.exif_transpose(image))
    width, height = sorted(size, reverse=upright.width > upright.height)
    return Photo(np.asarray(upright.reduce(_factor(upright.size))), (width, height), focal)


def _factor(size: tuple[int, int]) -> int:
    return max(1, math.isqrt(size[0] * size[1] // _KEPT_PIXELS))


def _focal_of(tags: dict[int, float], size: tuple[int, int]) -> float | None:
    """Both ways hold for a photo that was resized since, but not for one that was cropped."""

    def number(name: str, otherwise: float = math.nan) -> float:
        value = tags.get(ExifTags.Base[name])
        return float(value) if isinstance(value, Real) and value > 0 else otherwise

    by_film = number("FocalLengthIn35mmFilm") * math.hypot(*size) / _FILM_DIAGONAL_MM
    unit = _MM_A_UNIT.get(number("FocalPlaneResolutionUnit", 2), math.nan)
    resized = max(size) / (
        max(number("ExifImageWidth", 0), number("ExifImageHeight", 0)) or max(size)
    )
    by_sensor = number("FocalLength") * number("FocalPlaneXResolution") / unit * resized
    return next((focal for focal in (by_film, by_sensor) if math.isfinite(focal)), None)
