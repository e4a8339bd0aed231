"""Stores in the real format, made on the spot from a few frames of noise."""

import numpy as np

from pipeline.dataset.frame import make_frame
from tests.support.frames import CAMERA, training_data


def generated_data(folder, frames, samples):
    """Stores are uncompressed, so what the pictures show does not change a timing."""
    random = np.random.default_rng(0)
    distinct = [
        make_frame(
            random.integers(256, size=(480, 640, 3), dtype=np.uint8),
            CAMERA,
            depth=np.tile(np.linspace(*random.uniform(1, 8, 2), 640), (480, 1)),
        )
        for _ in range(16)
    ]
    return training_data(folder, [distinct[n % 16] for n in range(frames)], samples)
