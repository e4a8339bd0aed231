"""Scoring a model on a store, under every protocol."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from pipeline.dataset.frame import DepthRange, region
from pipeline.dataset.store import Store
from pipeline.errors import PipelineError
from pipeline.evaluation.panels import Example
from pipeline.evaluation.predicting import predict_store
from pipeline.evaluation.protocols import PROTOCOLS, Scorer
from pipeline.evaluation.settings import EvaluateSettings
from pipeline.models.method import Method
from pipeline.progress import progress_bar


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, dict[str, float]]  # by protocol
    truth: dict[str, dict[str, Any]]  # by protocol
    frames: pd.DataFrame
    examples: list[Example]


def score_store(
    model: Method,
    trained_on: list[str],
    store: Store,
    settings: EvaluateSettings,
    depth_range: DepthRange,
    device: torch.device,
) -> Scores:
    if seen := sorted(set(trained_on) & set(store.table.scene)):
        raise PipelineError(f"the model trained on scene {seen[0]!r}, so it cannot be scored on it")
    scorers = {name: Scorer(protocol, depth_range) for name, protocol in PROTOCOLS.items()}
    shown = set(np.linspace(0, len(store) - 1, settings.examples).round())  # alike for all models
    rows, examples = [], []
    predictions = predict_store(model, store, depth_range, device, settings.mirror)
    for position, (frame, depth) in enumerate(
        progress_bar(store.folder.name, len(store), iterable=predictions)
    ):
        row = store.table.loc[position, ["id", "scene"]].to_dict()
        for protocol, scorer in scorers.items():
            row |= {f"{protocol}.{name}": value for name, value in scorer.add(frame, depth).items()}
        rows.append(row)
        if position in shown:
            area, truth = (
                region(frame["window"]),
                depth_range.metres(PROTOCOLS["paper"].truth(frame)),
            )
            examples.append(Example(row["scene"], frame["rgb"][area], depth[area], truth[area]))
    return Scores(
        {name: scorer.metrics() for name, scorer in scorers.items()},
        {name: scorer.truth() for name, scorer in scorers.items()},
        pd.DataFrame(rows),
        examples,
    )
