"""Everything that a method may learn from, and batches of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from pipeline.dataset.store import Store
from pipeline.dataset.transforms import augment, changes_of, flip
from pipeline.files import fingerprint

_GPU_READERS = 4


@dataclass(frozen=True)
class TrainingData:
    frames: Store
    pyramid: Store
    samples: pd.DataFrame

    @cached_property
    def fingerprint(self) -> str:
        samples = self.samples.to_numpy().tolist()
        return fingerprint(self.frames.fingerprint, self.pyramid.fingerprint, samples)

    @property
    def scenes(self) -> list[str]:
        return sorted(set(self.frames.table.scene))

    @property
    def camera(self) -> list[float] | None:
        """The median fx, fy, cx and cy at the working size, if every frame has them."""
        cameras = self.frames.read("camera", range(len(self.frames)))
        return None if np.isnan(cameras).any() else np.median(cameras, axis=0).tolist()

    @property
    def typical_depth(self) -> float:
        """The mean target in metres, over a few hundred frames."""
        spread = range(0, len(self.pyramid), 1 + len(self.pyramid) // 256)
        targets = self.pyramid.read("target", spread)
        return float(targets.sum() / max(1, np.count_nonzero(targets)) / 1000)

    def batches(
        self, order: Sequence[np.ndarray], levels: Sequence[str], device: torch.device
    ) -> Iterator[tuple[list[Tensor], Tensor]]:
        """For each array of sample numbers: the augmented levels, and targets in metres."""
        on_gpu = device.type == "cuda"
        loader = DataLoader(
            _RawBatches(self, order, levels),
            batch_size=None,
            num_workers=_GPU_READERS if on_gpu else 0,  # on a CPU they would only compete
            pin_memory=on_gpu,
            generator=torch.Generator(),  # leaves the global stream to dropout
        )
        for batch in loader:
            changes, target, *images = (part.to(device, non_blocking=True) for part in batch)
            yield augment(images, changes), flip(target, changes)


class _RawBatches(Dataset):
    def __init__(
        self, data: TrainingData, order: Sequence[np.ndarray], levels: Sequence[str]
    ) -> None:
        self.data, self.order, self.levels = data, order, levels
        self.positions, self.changes = data.samples.frame.to_numpy(), changes_of(data.samples)

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, step: int) -> list[Tensor]:
        samples = self.order[step]
        positions = self.positions[samples]
        target = self.data.pyramid.read("target", positions) / np.float32(1000)
        images = [
            (self.data.frames if level == "rgb" else self.data.pyramid).read(level, positions)
            for level in self.levels
        ]
        return [self.changes[samples], *map(torch.from_numpy, [target, *images])]
