"""A training step of the full PTSN on the CPU, against a literal one and a matrix product."""

import argparse
from functools import partial

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import full_ptsn, in_turns, random_batch
from pipeline.models.device import choose_device, describe, half_type
from tests.support.plain import plain_stepper

SIDE, PRODUCTS = 2048, 10


def flops_an_image(model, device):
    """Of the fast up-convolution done directly. Winograd needs fewer multiplications."""
    with FlopCounterMode(display=False) as counter:
        model(random_batch(1, device)[0]).sum().backward()
    return counter.get_total_flops()


def multiply(matrix, *_):
    for _ in range(PRODUCTS):
        matrix @ matrix


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--compile", choices=["auto", "always"], default="auto")
    options = parser.parse_args()

    device = choose_device("cpu")
    batch, model = random_batch(options.batch, device), full_ptsn(device)
    flops, works = flops_an_image(model, device), [plain_stepper(model, literal=True)]
    precisions = {"fp32": torch.float32, "mixed": half_type(device, "mixed")}
    kinds = {precision: kind for precision, kind in precisions.items() if kind}
    for precision, kind in kinds.items():
        network = full_ptsn(device, precision=precision, compile=options.compile)
        matrix = torch.rand(SIDE, SIDE, dtype=kind)
        works += [network.stepper(device, 1), partial(multiply, matrix)]
    literal, *times = in_turns([partial(work, *batch) for work in works], options.rounds)
    print(f"{describe(device)}, batch {options.batch}")
    print(f"literal, in fp32: {literal / options.batch:.3f} s an image")
    for kind, ours, products in zip(kinds.values(), times[::2], times[1::2], strict=True):
        peak, rate = PRODUCTS * 2 * SIDE**3 / products, flops * options.batch / ours
        print(
            f"{kind}: {ours / options.batch:.3f} s an image, {literal / ours:.2f}× as fast;",
            f"{rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of a matrix product's {peak / 1e9:.0f}",
        )
