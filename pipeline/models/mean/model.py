"""Answers every image with the mean of the training targets, pixel by pixel."""

import numpy as np
import torch
from torch import Tensor

from pipeline.dataset.batches import TrainingData
from pipeline.dataset.frame import TARGET_SIZE
from pipeline.models.mean.settings import Settings
from pipeline.models.method import Method, Monitor
from pipeline.progress import progress_bar


class Model(Method):
    depth: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.register_buffer("depth", torch.zeros(TARGET_SIZE))

    def fit(self, data: TrainingData, device: torch.device, monitor: Monitor) -> None:
        frames = len(data.pyramid)
        total, squares, count = np.zeros((3, *TARGET_SIZE))
        for position in progress_bar("mean", frames, iterable=range(frames)):
            metres = data.pyramid.read("target", [position])[0] / 1000
            total += metres
            squares += metres**2
            count += metres > 0
        # A pixel that never had a reading takes the mean of all readings.
        mean = np.where(count > 0, total / count.clip(min=1), total.sum() / count.sum())
        self.depth.copy_(torch.from_numpy(mean))
        monitor.log(frames, loss=(squares - mean * total).sum() / count.sum())  # squared error
        monitor.validate(frames)

    def predict(self, images: Tensor) -> Tensor:
        return self.depth.expand(len(images), -1, -1)
