"""A training step of the full PTSN on the CPU, against a literal one and a matrix product."""

import argparse
from functools import partial

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import full_ptsn, in_turns, random_batch
from pipeline.models.device import choose_device, describe
from tests.support.plain import plain_stepper

SIDE, PRODUCTS = 2048, 10


def flops_an_image(model, device):
    """Of the fast up-convolution done directly. Winograd needs fewer multiplications."""
    with FlopCounterMode(display=False) as counter:
        model(random_batch(1, device)[0]).sum().backward()
    return counter.get_total_flops()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--compile", choices=["auto", "always"], default="auto")
    options = parser.parse_args()

    device = choose_device("cpu")
    model, batch = full_ptsn(device, compile=options.compile), random_batch(options.batch, device)
    flops = flops_an_image(model, device)
    matrix = torch.rand(SIDE, SIDE)
    works = [
        partial(plain_stepper(model, literal=True), *batch),
        partial(model.stepper(device, 1), *batch),
        lambda: [matrix @ matrix for _ in range(PRODUCTS)],
    ]
    literal, ours, products = in_turns(works, options.rounds)
    peak, rate = PRODUCTS * 2 * SIDE**3 / products, flops * options.batch / ours
    print(f"{describe(device)}, fp32, batch {options.batch}")
    print(f"literal: {literal / options.batch:.3f} s an image")
    print(f"this project: {ours / options.batch:.3f} s an image, {literal / ours:.2f}× as fast")
    print(f"{rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of a matrix product's {peak / 1e9:.0f}")
