"""What one prediction costs."""

import statistics
import time

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from pipeline.dataset.frame import HEIGHT, WIDTH
from pipeline.evaluation.predicting import predict_images
from pipeline.models.device import describe
from pipeline.models.method import Method

_TIMINGS = 5


def cost_of(model: Method, device: torch.device, mirror: bool) -> dict[str, float | str]:
    """For one 640×480 image, from the host and back. FLOPs count products and convolutions."""
    image = torch.zeros(1, HEIGHT, WIDTH, 3, dtype=torch.uint8)

    def seconds() -> float:
        start = time.perf_counter()
        predict_images(model, image.to(device), mirror).cpu()
        return time.perf_counter() - start

    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        seconds()
    return {
        "flops": counter.get_total_flops(),
        "latency_ms": 1000 * statistics.median(seconds() for _ in range(_TIMINGS)),
        "device": describe(device),
    }
