"""Everything that a method may learn from, and batches of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pipeline.dataset.store import Store
from pipeline.dataset.transforms import augment, changes_of, flip
from pipeline.files import fingerprint
from pipeline.parallel import in_threads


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
        positions, changes = self.samples.frame.to_numpy(), changes_of(self.samples)

        def read(samples: np.ndarray) -> list[Tensor]:
            rows = positions[samples]
            target = self.pyramid.read("target", rows) / np.float32(1000)
            images = [
                (self.frames if level == "rgb" else self.pyramid).read(level, rows)
                for level in levels
            ]
            batch = [changes[samples], *map(torch.from_numpy, [target, *images])]
            if device.type == "cuda":
                with torch.cuda.device(device):  # or this thread would start the first GPU too
                    return [part.pin_memory() for part in batch]
            return batch

        # One thread reads ahead. Processes would need more shared memory than containers have.
        for batch in in_threads(read, order, workers=1):
            chosen, target, *images = (part.to(device, non_blocking=True) for part in batch)
            yield augment(images, chosen), flip(target, chosen)
