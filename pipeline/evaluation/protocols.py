"""The two ways in which depth on NYU is scored. Their figures do not compare with each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.dataset.frame import HEIGHT, WIDTH, DepthRange, Frame, region
from pipeline.errors import PipelineError
from pipeline.evaluation.metrics import METRICS, error_sums, metric_values, metrics_of


@dataclass(frozen=True, kw_only=True)
class Protocol:
    prefers_filled: bool
    crop: tuple[int, int, int, int]  # top, bottom, left, right; scales with the picture
    pooled: bool  # one mean over all pixels, or the mean of each frame's metrics

    def truth(self, frame: Frame) -> np.ndarray:
        return frame.get("filled", frame["depth"]) if self.prefers_filled else frame["depth"]

    def addable(self, errors: np.ndarray) -> np.ndarray:
        """A frame's error sums, as sums that add up to this protocol's score."""
        return errors if self.pooled or not errors[0] else np.append(1, metric_values(errors))

    def of_sums(self, sums: np.ndarray) -> np.ndarray:
        return metric_values(sums) if self.pooled else sums[..., 1:] / sums[..., :1]


PROTOCOLS = {
    "paper": Protocol(prefers_filled=True, crop=(0, HEIGHT, 0, WIDTH), pooled=True),
    "bts": Protocol(prefers_filled=False, crop=(45, 471, 41, 601), pooled=False),
}


class Scorer:
    """Scores frames, one after another, under one protocol."""

    def __init__(self, protocol: Protocol, depth_range: DepthRange) -> None:
        self.protocol, self.depth_range = protocol, depth_range
        self._sums: list[np.ndarray] = []
        self._pixels = 0
        self._filled = True

    def add(self, frame: Frame, prediction: np.ndarray) -> dict[str, float]:
        """Returns this frame's metrics, or none if it has no valid pixel."""
        area, stored = region(frame["window"], self.protocol.crop), self.protocol.truth(frame)
        truth = self.depth_range.metres(stored[area])
        sums = error_sums(np.ascontiguousarray(prediction[area]), truth)
        self._sums.append(sums)
        self._pixels += truth.size
        # A manifest does not say which kind its depth is, but filled depth has no holes.
        self._filled &= stored is frame.get("filled") or bool(stored[area].all())
        return metrics_of(sums) if sums[0] else {}

    @property
    def sums(self) -> np.ndarray:
        """A row for each frame."""
        return np.array([self.protocol.addable(errors) for errors in self._sums])

    def metrics(self) -> dict[str, float]:
        if not (total := self.sums.sum(axis=0))[0]:
            raise PipelineError(
                f"no held-out frame has depth between {self.depth_range.min:g} and "
                f"{self.depth_range.max:g} m; check depth_scale, and the profile's depth"
            )
        metrics = dict(zip(METRICS, self.protocol.of_sums(total).tolist(), strict=True))
        return metrics | {"rmse_percent": 100 * metrics["rmse"] / self.depth_range.max}

    def truth(self) -> dict[str, Any]:
        counts = [sums[0] for sums in self._sums]
        return {
            "kind": "filled" if self._filled else "unfilled",
            "valid_share": float(sum(counts) / self._pixels),
            "frames": len(counts),
            "empty_frames": counts.count(0),
        }
