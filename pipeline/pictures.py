"""Opening an image file of any common kind, with one limit and one form of error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from pillow_heif import register_heif_opener

from pipeline.errors import DamagedFrameError, PipelineError

MOST_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "TGA")

register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit would refuse a phone's 200 megapixels


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PipelineError, MemoryError:
        raise
    except Exception as error:  # decoders meet damage with errors of every kind
        cause = str(error).replace(str(path), path.resolve().name)
        raise DamagedFrameError(f"cannot read {path.resolve().name} ({cause})") from None


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    with reading(path), Image.open(path, formats=_FORMATS) as image:
        if image.width * image.height > MOST_PIXELS:
            raise PipelineError(
                f"{path.resolve().name} is {image.width}×{image.height}, past the limit of "
                f"{MOST_PIXELS // 10**6} megapixels"
            )
        yield image


def size_of(pixels: np.ndarray) -> str:
    return f"{pixels.shape[1]}×{pixels.shape[0]}"


def as_rgb(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # Pillow would clip these, not scale them
        grey = np.asarray(image)
        if image.mode == "F" or (image.mode == "I" and not 255 < grey.max() < 65536):
            raise PipelineError(
                "an image of 32 bits does not say what is white; save it with 8 or 16"
            )
        image = Image.fromarray((grey >> 8).astype(np.uint8))
    image.info.pop("transparency", None)  # else a palette's gives a warning
    return image if image.mode == "RGB" else image.convert("RGB")
