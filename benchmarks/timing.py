"""What the training benchmarks share. They need no network, DVC, MLflow or data."""

import time

import numpy as np
import torch

from pipeline.models.device import move_to
from pipeline.models.registry import build_model, parse_model


def full_ptsn(device, **settings):
    values = {"method": "ptsn", "starts_from": "nothing"} | settings
    return move_to(build_model(parse_model(values, "model")), device)


def random_batch(size, device):
    levels = [255 * torch.rand(size, 480 // k, 640 // k, 3, device=device) for k in (4, 2, 1)]
    return levels, 1 + torch.rand(size, 128, 160, device=device)


def seconds(work):
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def in_turns(works, rounds, warm_up=1):
    """The median seconds of each. Taking turns spreads the machine's moods evenly."""
    times = [[seconds(work) for work in works] for _ in range(warm_up + rounds)]
    return np.median(times[warm_up:], axis=0)
