"""Saxena's features for one image, against a loop that filters each patch's regions."""

import cv2
import torch

from benchmarks.timing import in_turns
from pipeline.models.device import choose_device
from pipeline.models.svr.features import features_of, filter_bank
from tests.support.saxena import features_of_patch

PATCH = 8

if __name__ == "__main__":
    choose_device("cpu")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    image, bank = torch.rand(3, 120, 160), filter_bank()
    places = [(row, column) for row in range(120 // PATCH) for column in range(160 // PATCH)]
    looped, whole = in_turns(
        [
            lambda: [features_of_patch(image.numpy(), *place, PATCH) for place in places],
            lambda: features_of(image[None], bank, PATCH),
        ],
        rounds=3,
    )
    print(f"{len(places)} patches on one core: a loop {1000 * looped:.0f} ms")
    print(f"whole-image filters and box sums {1000 * whole:.1f} ms: {looped / whole:.0f}×")
