"""How sure a score is, and whether two differ.

Frames of a scene are alike, so scenes are resampled. That gives the variance owed to the choice
of scenes; the spread among seeds adds to it; and Student's t makes an interval of the two.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from pipeline.evaluation.measures import MEASURES, SHARES
from pipeline.files import fingerprint
from pipeline.runs.records import Record

LEVEL = 0.95
RESAMPLES = 2000


class Interval(NamedTuple):
    value: float
    low: float | None  # None where there is only one scene
    high: float | None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and self.low * self.high > 0

    def times(self, factor: float) -> Interval:
        return Interval(self.value * factor, *(end and end * factor for end in self[1:]))


@dataclass(frozen=True, kw_only=True)
class Scored:
    """A trained model, with one scoring of it."""

    name: str
    training: Record
    scoring: Record

    @property
    def label(self) -> str:
        mirrored = self.scoring["settings"]["evaluate"]["mirror"]
        return f"{self.name}, mirror-averaged" if mirrored else self.name

    @property
    def variant(self) -> str:
        """Names all but the seed."""
        training = self.training
        settings = training["settings"] | {"seed": None}
        data = training["data"]["fingerprint"], training.get("code"), training.get("start")
        return fingerprint(settings, data, self.scoring["settings"]["evaluate"]["mirror"])

    def basis(self, split: str) -> str:
        """Names the frames and the depth range. Only scores with the same basis compare."""
        frames = self.scoring["data"]["fingerprint" if split == "test" else split]
        return fingerprint(frames, self.scoring["settings"]["depth"])


@dataclass(frozen=True)
class Variant:
    """Runs that differ only in their seed."""

    runs: list[Scored]

    @property
    def label(self) -> str:
        return self.runs[0].label + (f" ({len(self.runs)} seeds)" if len(self.runs) > 1 else "")

    @property
    def rests_on_one_seed(self) -> bool:
        """The mean map draws no random number."""
        return len(self.runs) == 1 and self.runs[0].training["settings"]["method"] != "mean"

    def intervals(self, split: str, measure: str) -> dict[str, Interval]:
        return intervals(measure, self._sums(split, measure))

    def less(self, other: Variant, split: str, measure: str) -> dict[str, Interval]:
        if len({run.basis(split) for run in self.runs + other.runs}) > 1:
            raise ValueError(f"{self.label} and {other.label} were scored on different data")
        return intervals(measure, self._sums(split, measure), other._sums(split, measure))

    def _sums(self, split: str, measure: str) -> np.ndarray:
        return np.array([run.scoring["scenes"][split][measure] for run in self.runs])


def group_seeds(runs: Iterable[Scored], split: str = "test") -> list[Variant]:
    """In order of appearance. A seed that was run twice counts once, as its last run."""
    groups: dict[tuple[str, str], dict[int, Scored]] = defaultdict(dict)
    for run in runs:
        groups[run.variant, run.basis(split)][run.training["settings"]["seed"]] = run
    return [Variant(list(seeds.values())) for seeds in groups.values()]


def intervals(
    measure: str, sums: np.ndarray, less: np.ndarray | None = None
) -> dict[str, Interval]:
    """Of the mean over seeds, from sums [seeds, scenes, :]; or of its paired difference."""
    names, of_sums = MEASURES[measure]
    scenes = sums.shape[1]
    value, resampled, variances = np.zeros(len(names)), np.zeros((RESAMPLES, len(names))), []
    with np.errstate(invalid="ignore", divide="ignore"):
        for sign, side in [(1, sums)] + ([] if less is None else [(-1, less)]):
            seeds = of_sums(side.sum(axis=1))
            value += sign * seeds.mean(axis=0)
            resampled += sign * of_sums(_resamples(scenes) @ side).mean(axis=0)
            if (count := len(side)) > 1:
                variances.append((seeds.var(axis=0, ddof=1) / count, count - 1))
        if scenes == 1:
            return {n: Interval(float(v), None, None) for n, v in zip(names, value, strict=True)}
        # A resample may hold only scenes with no valid pixel.
        variances.append((np.nanvar(resampled, axis=0) * scenes / (scenes - 1), scenes - 1))
        total = sum(variance for variance, _ in variances)
        freedom = total**2 / sum(variance**2 / count for variance, count in variances)  # Welch's
        margin = np.where(total > 0, stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(total), 0)
    low, high = value - margin, value + margin
    if less is None:
        low, high = low.clip(min=0), np.where(np.isin(names, SHARES), high.clip(max=1), high)
    rows = np.stack([value, low, high], axis=1).tolist()
    return {name: Interval(*row) for name, row in zip(names, rows, strict=True)}


@cache
def _resamples(scenes: int) -> np.ndarray:
    """How often each scene is drawn. Every model gets the same draws, which pairs them."""
    shares = np.full(scenes, 1 / scenes)
    return np.random.RandomState(0).multinomial(scenes, shares, RESAMPLES).astype(float)
