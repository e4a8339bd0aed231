"""Stores in the real format, made on the spot from a few frames of noise."""

import numpy as np

from pipeline.dataset.augment import AugmentSettings, plan_samples
from pipeline.dataset.batches import TrainingData
from pipeline.dataset.frame import DepthRange, make_frame
from tests.support.frames import CAMERA, store_of, training_data

DISTINCT = 16


def generated_data(folder, frames, samples):
    """Stores are uncompressed, so what the pictures show does not change a timing."""
    random = np.random.default_rng(0)
    few = [
        make_frame(
            random.integers(256, size=(480, 640, 3), dtype=np.uint8),
            CAMERA,
            depth=np.tile(np.linspace(*random.uniform(1, 8, 2), 640), (480, 1)),
        )
        for _ in range(DISTINCT)
    ]
    pyramid = training_data(folder / "few", few).pyramid
    repeated = [
        store_of(folder / name, [arrays[n % DISTINCT] for n in range(frames)])
        for name, arrays in (("frames", few), ("pyramid", [pyramid[n] for n in range(DISTINCT)]))
    ]
    return TrainingData(
        *repeated, plan_samples(frames, AugmentSettings(samples=samples)), DepthRange()
    )
