"""Photos as people have them, made upright, RGB and small enough to handle."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from pipeline.errors import PipelineError
from pipeline.pictures import as_rgb, open_image

ENDINGS = ".jpg .jpeg .jfif .png .webp .heic .heif .avif .tif .tiff .bmp .gif .ppm".split()  # noqa: SIM905

_KEPT_PIXELS = 1_000_000  # a large photo is reduced by a whole factor, to no fewer
_FILM_DIAGONAL_MM = math.hypot(36, 24)
_MM_A_UNIT = {2: 25.4, 3: 10.0}  # EXIF's inch and centimetre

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


def find_photos(places: Iterable[Path]) -> list[Path]:
    """Each once, by its absolute path. Folders are searched at any depth, but for hidden files."""
    found: list[Path] = []
    for place in places:
        if not place.is_dir():
            found.append(place)
            continue
        found += [
            path
            for path in sorted(place.rglob("*"))
            if path.suffix.lower() in ENDINGS
            and not path.is_dir()
            and not any(part[0] == "." for part in path.relative_to(place).parts)
        ]
    return list(dict.fromkeys(path.parent.resolve() / path.name for path in found))


def _photo_of(image: Image.Image, size: tuple[int, int]) -> Photo:
    focal = _focal_of(image.getexif().get_ifd(ExifTags.IFD.Exif), size)
    upright = as_rgb(ImageOps.exif_transpose(image))
    width, height = sorted(size, reverse=upright.width > upright.height)
    return Photo(np.asarray(upright.reduce(_factor(upright.size))), (width, height), focal)


def _factor(size: tuple[int, int]) -> int:
    return max(1, math.isqrt(size[0] * size[1] // _KEPT_PIXELS))


def _focal_of(tags: dict[int, float], size: tuple[int, int]) -> float | None:
    """Both ways hold for a photo that was resized since, but not for one that was cropped."""

    def number(name: str) -> float:
        value = tags.get(ExifTags.Base[name])
        return float(value) if isinstance(value, Real) and value > 0 else math.nan

    by_film = number("FocalLengthIn35mmFilm") * math.hypot(*size) / _FILM_DIAGONAL_MM
    unit = _MM_A_UNIT.get(int(tags.get(ExifTags.Base.FocalPlaneResolutionUnit, 2)), math.nan)
    resized = max(size) / max(number("ExifImageWidth"), number("ExifImageHeight"))
    by_sensor = number("FocalLength") * number("FocalPlaneXResolution") / unit * resized
    return next((focal for focal in (by_film, by_sensor) if math.isfinite(focal)), None)
