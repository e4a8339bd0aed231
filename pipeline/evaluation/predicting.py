"""Running a model over a store, to depth maps that can be scored."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional as F

from pipeline.dataset.frame import HEIGHT, WIDTH, DepthRange, Frame
from pipeline.dataset.store import Store
from pipeline.errors import NotFiniteError
from pipeline.models.method import Method


@torch.no_grad()
def predict_images(model: Method, images: torch.Tensor, mirror: bool) -> torch.Tensor:
    depths = model.predict(images)
    return (depths + model.predict(images.flip(2)).flip(2)) / 2 if mirror else depths


def predict_store(
    model: Method, store: Store, depth_range: DepthRange, device: torch.device, mirror: bool = False
) -> Iterator[tuple[Frame, np.ndarray]]:
    """Each frame with its prediction: enlarged bilinearly to 640×480, and clamped to the range."""
    batch_size = 32 if device.type == "cuda" else 4
    for start in range(0, len(store), batch_size):
        frames = [store[position] for position in range(start, min(start + batch_size, len(store)))]
        images = torch.from_numpy(np.stack([frame["rgb"] for frame in frames])).to(device)
        depths = predict_images(model, images, mirror)
        for name, finite in zip(
            store.table.id[start:], depths.isfinite().all((1, 2)), strict=False
        ):
            if not finite:
                raise NotFiniteError(f"the prediction for {name} holds NaN or infinity")
        enlarged = F.interpolate(depths[:, None], (HEIGHT, WIDTH), mode="bilinear")[:, 0]
        clamped = enlarged.clamp(depth_range.min, depth_range.max)
        yield from zip(frames, clamped.cpu().numpy(), strict=True)
