"""Keeping a training's curves, and validating it as it goes."""

from collections.abc import Callable

import torch

from pipeline.dataset.frame import DepthRange
from pipeline.dataset.store import Store
from pipeline.evaluation.metrics import error_sums, metrics_of
from pipeline.evaluation.predicting import predict_store
from pipeline.models.method import Method


class CurveMonitor:
    """Hands each point to `record`, with the name of its curve: `train` or `validation`."""

    def __init__(
        self,
        model: Method,
        validation: Store,
        depth_range: DepthRange,
        device: torch.device,
        record: Callable[[str, int, dict[str, float]], None],
    ) -> None:
        self.model, self.validation, self.record = model, validation, record
        self.depth_range, self.device = depth_range, device

    def log(self, seen: int, **values: float) -> None:
        self.record("train", seen, values)

    def validate(self, seen: int) -> dict[str, float]:
        """Pooled over whole frames. Nothing is chosen by it, so training does not depend on it."""
        was_training = self.model.training
        predictions = predict_store(
            self.model.eval(), self.validation, self.depth_range, self.device
        )
        sums = [
            error_sums(depth, self.depth_range.metres(frame.get("filled", frame["depth"])))
            for frame, depth in predictions
        ]
        self.model.train(was_training)
        if not any(frame[0] for frame in sums):
            return {}
        metrics = metrics_of(sum(sums[1:], sums[0]))
        point = {name: metrics[name] for name in ("abs_rel", "d1", "rmse")}
        self.record("validation", seen, point)
        return point
