"""Scoring a folder of predictions that anyone made, as the `evaluate` stage would."""

import math
import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from pipeline.dataset.frame import MAX_MM, DepthRange, Frame, place, place_depth, window_of
from pipeline.errors import NotFiniteError, PipelineError
from pipeline.evaluation.protocols import PROTOCOLS, Scorer
from pipeline.files import files_under
from pipeline.inference.ledger import Ledger
from pipeline.inference.naming import possible_names
from pipeline.parallel import in_threads
from pipeline.pictures import size_of
from pipeline.progress import progress_bar
from pipeline.sources.images import read_depth

_ENDINGS = (".npy", ".png")  # the exact one first
_MOST_STRETCHED = 1.1  # PTSN's 160×128 stands for 640×480
_MOST_MISJUDGED = 90  # more is another unit


def grade(
    folder: Path, frames: pd.DataFrame, depth_range: DepthRange, workers: int
) -> dict[str, Scorer]:
    """Of the test frames; or of all, where there is no split."""
    frames = frames[frames.split.isin(["test", ""])]
    if frames.empty:
        raise PipelineError("the truth has no frame in the test split")

    def read(row: dict[str, Any]) -> tuple[Frame, np.ndarray]:
        origin = ledger.origin_of(str(row["prediction"].relative_to(folder)))
        if origin and origin.seen:
            raise PipelineError(
                f"the model trained on {row['id']} or a near copy, so it cannot be scored on it; "
                "list only held-out frames as test (a profile's split/scenes.csv has its split)"
            )
        truth = read_depth(row["depth"], row["depth_scale"], f"the depth of {row['id']}")
        window, prediction = window_of(truth), _read_prediction(row["prediction"], truth)
        placed = place(prediction, window, cv2.INTER_LINEAR).clip(depth_range.min, depth_range.max)
        return {"depth": place_depth(truth, window), "window": window}, placed

    ledger = Ledger(folder)
    rows = frames.assign(prediction=_match(folder, frames)).to_dict("records")
    scorers = {name: Scorer(protocol, depth_range) for name, protocol in PROTOCOLS.items()}
    for pair in progress_bar("score", len(rows), iterable=in_threads(read, rows, workers)):
        for scorer in scorers.values():
            scorer.add(*pair)
    return scorers


def _match(folder: Path, frames: pd.DataFrame) -> list[Path]:
    if not folder.is_dir():
        raise PipelineError(f"{folder} is not a folder")
    present = {str(path.relative_to(folder)) for path in files_under(folder)}
    owners: dict[str, str] = {}
    missing = []
    for frame, rgb in zip(frames.id, frames.rgb, strict=True):
        names = (
            name + end for name in possible_names(Path(os.path.abspath(rgb))) for end in _ENDINGS
        )
        if not (file := next((name for name in names if name in present), None)):
            missing.append(frame)
        elif owners.setdefault(file, frame) != frame:
            raise PipelineError(
                f"{folder / file} could be the prediction of {owners[file]} or of {frame}; "
                "put each in a folder named as its image's"
            )
    if missing:
        raise PipelineError(
            f"{folder} has no prediction for {len(missing)} of {len(frames)} frames, "
            f"first {missing[0]}"
        )
    return [folder / file for file in owners]


def _read_prediction(path: Path, truth: np.ndarray) -> np.ndarray:
    metres = read_depth(path, math.nan, str(path)).astype(np.float32)
    if not np.isfinite(metres).all():
        raise NotFiniteError(f"{path} holds NaN or infinity")
    if path.suffix == ".npy" and (png := path.with_suffix(".png")).exists():
        _require_same(png, metres)
    readings = truth[::4, ::4][truth[::4, ::4] > 0]
    ratio = np.median(metres[::4, ::4]) / np.median(readings) if readings.size else 1
    if not 1 / _MOST_MISJUDGED < ratio < _MOST_MISJUDGED:
        raise PipelineError(
            f"{path} is {ratio:.3g} times its truth; floats must be metres, and whole numbers mm"
        )
    stretch = metres.shape[0] * truth.shape[1] / (metres.shape[1] * truth.shape[0])
    if not 1 / _MOST_STRETCHED < stretch < _MOST_STRETCHED:
        raise PipelineError(
            f"{path} is {size_of(metres)}, which is not the shape of its truth, {size_of(truth)}"
        )
    return metres


def _require_same(png: Path, metres: np.ndarray) -> None:
    """One of the two may be left from another model. A PNG that is not depth is a preview."""
    try:
        rounded = read_depth(png, math.nan, str(png))
    except PipelineError:
        return
    if rounded.shape != metres.shape or abs(rounded - metres.clip(0, MAX_MM / 1000)).max() > 0.002:
        raise PipelineError(f"{png} and the .npy beside it hold different depths; remove one")
