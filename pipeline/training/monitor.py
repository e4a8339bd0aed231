"""Keeping a training's curves and checkpoints, and validating it as it goes."""

from typing import Any

import torch

from pipeline.dataset.frame import DepthRange
from pipeline.dataset.store import Store
from pipeline.evaluation.metrics import error_sums, metrics_of
from pipeline.evaluation.predicting import predict_store
from pipeline.models.method import Method, Monitor
from pipeline.runs.records import TrainingLog
from pipeline.training.checkpoints import Checkpoint


class RunMonitor(Monitor):
    """Of the process that leads a training."""

    def __init__(
        self,
        model: Method,
        validation: Store,
        depth_range: DepthRange,
        device: torch.device,
        run: TrainingLog,
        checkpoint: Checkpoint,
    ) -> None:
        super().__init__(checkpoint.take_state())
        self.model, self.validation, self.run = model, validation, run
        self.depth_range, self.device, self.checkpoint = depth_range, device, checkpoint

    def log(self, seen: int, **values: float) -> None:
        self.run.add("train", seen, values)

    def validate(self, seen: int) -> dict[str, float]:
        """Nothing is chosen by it, so training does not depend on it."""
        if point := self.score(self.validation):
            self.run.add("validation", seen, point)
        return point

    def score(self, store: Store, step: int = 1) -> dict[str, float]:
        """Pooled over whole frames, of which every `step`th is taken."""
        was_training = self.model.training
        predictions = predict_store(
            self.model.eval(), store, self.depth_range, self.device, step=step
        )
        sums = [
            error_sums(depth, self.depth_range.metres(frame.get("filled", frame["depth"])))
            for frame, depth in predictions
        ]
        self.model.train(was_training)
        if not any(frame[0] for frame in sums):
            return {}
        metrics = metrics_of(sum(sums[1:], sums[0]))
        return {name: metrics[name] for name in ("abs_rel", "d1", "rmse")}

    def wants_state(self, finished: bool) -> bool:
        return self.checkpoint.is_due(finished)

    def keep_state(self, state: dict[str, Any]) -> None:
        self.run.save()
        self.checkpoint.save(record=self.run.record, state=state)
