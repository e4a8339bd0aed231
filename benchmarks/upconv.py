"""A training step of the full PTSN with each form of up-convolution."""

from functools import partial

from benchmarks.timing import full_ptsn, in_turns, random_batch
from pipeline.models.device import choose_device, describe

BATCH = 4

if __name__ == "__main__":
    device = choose_device("auto")
    steps = [
        partial(full_ptsn(device, upconv=form).stepper(device, 1), *random_batch(BATCH, device))
        for form in ("symmetric", "asymmetric")
    ]
    symmetric, asymmetric = in_turns(steps, rounds=5) / BATCH
    print(f"{describe(device)}, batch {BATCH}, seconds an image")
    print(f"symmetric {symmetric:.3f}, asymmetric {asymmetric:.3f}: {symmetric / asymmetric:.2f}×")
