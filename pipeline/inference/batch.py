"""Predicting many photos in flat memory. Threads decode and write while the model runs."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.errors import PipelineError
from pipeline.inference.estimator import DepthEstimator, View
from pipeline.inference.formats import Format
from pipeline.inference.ledger import Ledger
from pipeline.models.card import Card
from pipeline.parallel import in_threads

_PHOTOS_AT_ONCE, _THREADS = 8, 2


class Job(NamedTuple):
    photo: Path
    files: dict[str, Format]  # by name


Outcome = View | PipelineError


def predict_all(
    estimator: DepthEstimator, jobs: list[Job], out: Ledger, focal: float | None
) -> Iterator[Outcome]:
    """In order. A fault of one photo is its outcome, and the rest go on."""

    def read(job: Job) -> tuple[Job, Outcome]:
        try:
            return job, estimator.view(job.photo, focal)
        except PipelineError as fault:
            return job, fault

    def predicted() -> Iterator[tuple[Job, Outcome, list[np.ndarray]]]:
        views = in_threads(read, jobs, _THREADS)
        while batch := list(islice(views, _PHOTOS_AT_ONCE)):
            tiles = [view.tiles if isinstance(view, View) else [] for _, view in batch]
            maps = iter(estimator.run([tile for each in tiles for tile in each]))
            for (job, view), own in zip(batch, tiles, strict=True):
                yield job, view, list(islice(maps, len(own)))

    return in_threads(lambda done: _write(out, estimator.card, *done), predicted(), _THREADS)


def _write(out: Ledger, card: Card, job: Job, view: Outcome, maps: list[np.ndarray]) -> Outcome:
    try:
        if isinstance(view, View):
            seen = card.has_seen(view.photo.rgb)
            for name, kind in job.files.items():
                out.write(name, job.photo, kind.encode(view, maps), seen)
    except PipelineError as fault:
        return fault
    return view
