"""Photos, and a model whose right answer is known."""

import cv2
import numpy as np
from PIL import ExifTags, Image

from pipeline.inference.estimator import DepthEstimator
from pipeline.models.card import Card

CARD = Card(camera=[500, 500, 320, 240], depth_range=[0.001, 10], scenes=["a"], data="0")


def picture(width=64, height=48, seed=0):
    """Smooth, so that compression changes it little."""
    coarse = np.random.default_rng(seed).integers(30, 226, (12, 12, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def exif_of(orientation=1, **tags):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.IFD.Exif] = {ExifTags.Base[name]: value for name, value in tags.items()}
    return exif


def estimator_of(run, card=CARD):
    """The real estimator around a formula, in place of a network."""
    estimator = object.__new__(DepthEstimator)
    estimator._run, estimator.card = run, card
    return estimator


def by_brightness(tiles):
    return 1 + tiles.mean(3, dtype=np.float32) / 64
