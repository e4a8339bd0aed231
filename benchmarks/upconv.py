"""A training step of the full PTSN with each form of up-convolution, turn and turn about."""

import time

import numpy as np
import torch

from pipeline.models.device import choose_device, describe, move_to
from pipeline.models.registry import build_model, parse_model
from pipeline.training.losses import depth_loss
from pipeline.training.optimiser import make_optimiser

BATCH, STEPS = 4, 5


def stepper(form, device):
    settings = parse_model({"method": "ptsn", "starts_from": "nothing", "upconv": form}, "model")
    model = move_to(build_model(settings), device)
    optimiser = make_optimiser(model, model.rate_multiples(), settings)
    levels = [255 * torch.rand(BATCH, 480 // k, 640 // k, 3, device=device) for k in (4, 2, 1)]
    target = 1 + torch.rand(BATCH, 128, 160, device=device)

    def step():
        start = time.perf_counter()
        depth_loss(model(levels), target, settings).backward()
        optimiser.step()
        optimiser.zero_grad()
        model.head.bias.item()  # waits for a GPU
        return time.perf_counter() - start

    return step


if __name__ == "__main__":
    device = choose_device("auto")
    steps = [stepper(form, device) for form in ("symmetric", "asymmetric")]
    times = [[step() for step in steps] for _ in range(1 + STEPS)]
    symmetric, asymmetric = np.median(times[1:], axis=0) / BATCH
    print(f"{describe(device)}, fp32, batch {BATCH}, seconds an image")
    print(f"symmetric {symmetric:.3f}, asymmetric {asymmetric:.3f}: {symmetric / asymmetric:.2f}×")
