"""The two ways in which depth on NYU is scored. Their figures do not compare with each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.dataset.frame import HEIGHT, WIDTH, DepthRange, Frame, region
from pipeline.errors import PipelineError
from pipeline.evaluation.metrics import METRICS, error_sums, metrics_of


@dataclass(frozen=True, kw_only=True)
class Protocol:
    prefers_filled: bool
    crop: tuple[int, int, int, int]  # top, bottom, left, right; scales with the picture
    pooled: bool  # one mean over all pixels, or the mean of each frame's metrics

    def truth(self, frame: Frame) -> np.ndarray:
        return frame.get("filled", frame["depth"]) if self.prefers_filled else frame["depth"]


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

    def metrics(self) -> dict[str, float]:
        scored = [sums for sums in self._sums if sums[0]]
        if not scored:
            raise PipelineError(
                f"no held-out frame has depth between {self.depth_range.min:g} and "
                f"{self.depth_range.max:g} m; check depth_scale, and the profile's depth"
            )
        if self.protocol.pooled:
            return metrics_of(np.sum(scored, axis=0))
        each = [metrics_of(sums) for sums in scored]
        return {name: float(np.mean([frame[name] for frame in each])) for name in METRICS}

    def truth(self) -> dict[str, Any]:
        counts = [sums[0] for sums in self._sums]
        return {
            "kind": "filled" if self._filled else "unfilled",
            "valid_share": float(sum(counts) / self._pixels),
            "frames": len(counts),
            "empty_frames": counts.count(0),
        }
