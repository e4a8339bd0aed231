"""Everything that a method may learn from, and batches of it."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pipeline.dataset.frame import DepthRange
from pipeline.dataset.store import Store
from pipeline.dataset.transforms import NO_CHANGE, augment, changes_of, flip
from pipeline.files import fingerprint
from pipeline.parallel import in_threads

_READERS_FOR_A_GPU = 4
_MOST_QUEUED = 3  # steps that the host may be ahead of a GPU; each holds a batch in its memory


@dataclass(frozen=True)
class TrainingData:
    frames: Store
    pyramid: Store
    samples: pd.DataFrame
    depth_range: DepthRange  # of the targets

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
    def window(self) -> list[int]:
        """Where most frames have their picture."""
        windows = self.frames.read("window", range(len(self.frames)))
        kinds, counts = np.unique(windows, axis=0, return_counts=True)
        return kinds[counts.argmax()].tolist()

    @property
    def typical_depth(self) -> float:
        """The mean target in metres, over a few hundred frames."""
        spread = range(0, len(self.pyramid), 1 + len(self.pyramid) // 256)
        targets = self.pyramid.read("target", spread)
        return float(targets.sum() / max(1, np.count_nonzero(targets)) / 1000)

    def unchanged(self) -> TrainingData:
        """As many samples of each frame, but all as the frame is."""
        return replace(self, samples=self.samples.assign(**NO_CHANGE))

    def batches(
        self, order: Iterable[np.ndarray], levels: Sequence[str], device: torch.device
    ) -> Generator[tuple[list[Tensor], Tensor]]:
        """For each array of sample numbers: the augmented levels, and targets in metres."""

        def prepare(batch: list[Tensor]) -> list[Tensor]:
            changes, target, *images = (part.to(device, non_blocking=True) for part in batch)
            return [*augment(images, changes), flip(target, changes)]

        stored = self.stored_batches(order, levels, device)
        beside = device.type == "cuda"
        for *images, target in _overlapped(prepare, stored) if beside else map(prepare, stored):
            yield images, target

    def stored_batches(
        self, order: Iterable[np.ndarray], levels: Sequence[str], device: torch.device
    ) -> Iterator[list[Tensor]]:
        """The changes to make, the targets and the uint8 levels, read ahead and ready to copy."""
        positions, changes = self.samples.frame.to_numpy(), changes_of(self.samples)
        pinned = device.type == "cuda"

        def read(samples: np.ndarray) -> list[Tensor]:
            rows, images = positions[samples], []

            def allocate(shape: tuple[int, ...], _: np.dtype) -> np.ndarray:
                # The tensor itself is kept: PyTorch then knows not to reuse it during the copy.
                images.append(torch.empty(shape, dtype=torch.uint8, pin_memory=pinned))
                return images[-1].numpy()

            with torch.cuda.device(device) if pinned else nullcontext():  # not the first GPU
                for level in levels:
                    (self.frames if level == "rgb" else self.pyramid).read(level, rows, allocate)
                target = torch.from_numpy(self.pyramid.read("target", rows) / np.float32(1000))
                small = [changes[samples], target]
                return [part.pin_memory() if pinned else part for part in small] + images

        # Threads: processes would need more shared memory than containers have.
        return in_threads(read, order, workers=_READERS_FOR_A_GPU if pinned else 1)


def _overlapped(
    prepare: Callable[[list[Tensor]], list[Tensor]], batches: Iterable[list[Tensor]]
) -> Iterator[list[Tensor]]:
    """A GPU prepares a batch while the step before it runs."""
    preparing, computing = torch.cuda.Stream(), torch.cuda.current_stream()
    queued = deque[torch.cuda.Event]()
    for batch in batches:
        with torch.cuda.stream(preparing):
            prepared = prepare(batch)
        computing.wait_stream(preparing)
        for part in prepared:
            part.record_stream(computing)
        yield prepared
        queued.append(computing.record_event())
        if len(queued) > _MOST_QUEUED:
            queued.popleft().synchronize()
