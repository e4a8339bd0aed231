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


def enlarged(depths: torch.Tensor, depth_range: DepthRange) -> torch.Tensor:
    """Bilinearly to 640×480, and clamped to the range."""
    whole = F.interpolate(depths[:, None], (HEIGHT, WIDTH), mode="bilinear")[:, 0]
    return whole.clamp(float(depth_range.min), float(depth_range.max))


def predict_store(
    model: Method,
    store: Store,
    depth_range: DepthRange,
    device: torch.device,
    mirror: bool = False,
    step: int = 1,
) -> Iterator[tuple[Frame, np.ndarray]]:
    """Each frame with its prediction, enlarged. Every `step`th frame is taken."""
    positions, batch_size = range(0, len(store), step), 32 if device.type == "cuda" else 4
    for start in range(0, len(positions), batch_size):
        batch = positions[start : start + batch_size]
        frames = [store[position] for position in batch]
        images = torch.from_numpy(np.stack([frame["rgb"] for frame in frames])).to(device)
        depths = predict_images(model, images, mirror)
        for name, finite in zip(store.table.id[batch], depths.isfinite().all((1, 2)), strict=True):
            if not finite:
                raise NotFiniteError(f"the prediction for {name} holds NaN or infinity")
        yield from zip(frames, enlarged(depths, depth_range).cpu().numpy(), strict=True)
