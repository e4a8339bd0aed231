"""Training the full PTSN from stores made on the spot, against PyTorch's defaults."""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks.stores import generated_data
from benchmarks.timing import full_ptsn, seconds
from pipeline.models.device import choose_device, describe
from pipeline.models.method import Monitor
from pipeline.training.loop import train
from tests.support.plain import plain_stepper

PAPER_SAMPLES = 120_000


def rate_of(step, batches, steps, size):
    """Images a second, after a tenth as many steps to warm up."""

    def take(count):
        for batch in itertools.islice(batches, count):
            step(*batch)

    seconds(lambda: take(1 + steps // 10))
    return steps * size / seconds(lambda: take(steps))


def measure(data, device, options):
    size, steps = options.batch, options.steps
    # The paper's rate needs a long warm-up, which these few steps do not have.
    model = full_ptsn(device, width=options.width, batch_size=size, epochs=1, learning_rate=3e-4)
    order = np.random.default_rng(0).integers(len(data.samples), size=(2 * steps + 1, size))

    batches = data.batches(order, model.levels, device)
    plain = rate_of(plain_stepper(model, literal=False), batches, 1 + steps // 4, size)

    stepper, one = model.stepper(device, 30 * PAPER_SAMPLES), next(batches)
    compiling = seconds(lambda: [stepper(*one) for _ in range(3)])
    unfed = rate_of(stepper, itertools.repeat(one), steps, size)
    ours = len(data.samples) / seconds(lambda: train(stepper, model.levels, data, Monitor()))

    print(f"{describe(device)}, batch {size}, {stepper.half or torch.float32}")
    print(f"PyTorch's defaults: {plain:.1f} images a second")
    print(f"This project's loop: {ours:.1f}, {ours / plain:.2f}× as fast")
    print(f"Its first three steps, which compile: {compiling:.0f} s")
    # An upper bound on the wait for data: it has the copy, the augmentation and the logging too.
    print(f"On one batch that stays on the device: {unfed:.1f}; {1 - ours / unfed:.1%} is lost")
    print(f"At that rate, the paper's 30 epochs take {30 * PAPER_SAMPLES / ours / 60:.0f} minutes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    for name, default in (("batch", 16), ("steps", 1000), ("frames", 2000), ("width", 64)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch sees no GPU")
    with tempfile.TemporaryDirectory() as folder:
        data = generated_data(Path(folder), options.frames, options.steps * options.batch)
        measure(data, choose_device(options.device), options)
