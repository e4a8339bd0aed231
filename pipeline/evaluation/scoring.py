"""Scoring a model on a store, under every protocol."""

from bisect import insort
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import torch

from pipeline.dataset.frame import DepthRange, region
from pipeline.dataset.store import Store
from pipeline.evaluation.breakdown import Breakdown
from pipeline.evaluation.edges import EDGE_METRICS, edge_metrics, edge_sums
from pipeline.evaluation.panels import Example
from pipeline.evaluation.predicting import predict_store
from pipeline.evaluation.protocols import PROTOCOLS, Scorer
from pipeline.evaluation.settings import EvaluateSettings
from pipeline.models.card import Card
from pipeline.models.method import Method
from pipeline.progress import progress_bar

_EXTREMES = 2  # at each end


@dataclass(frozen=True, kw_only=True)
class Scores:
    metrics: dict[str, dict[str, float]]  # by measure: each protocol, and `edges`
    scenes: dict[str, list[list[float]]]  # by measure: the sums of each scene, in order of name
    truth: dict[str, dict[str, Any]]  # by protocol
    breakdown: dict[str, Any]
    frames: pd.DataFrame
    examples: list[Example]
    extremes: list[Example]  # the best frames, then the worst


def score_store(
    model: Method,
    card: Card,
    store: Store,
    settings: EvaluateSettings,
    depth_range: DepthRange,
    device: torch.device,
) -> Scores:
    card.refuse_seen(store.table)
    scorers = {name: Scorer(protocol, depth_range) for name, protocol in PROTOCOLS.items()}
    shown = set(np.linspace(0, len(store) - 1, settings.examples).round())  # alike for all models
    rows, examples, edges, breakdown = [], [], [], Breakdown(depth_range)
    ranked: list[tuple[float, Example]] = []
    predictions = predict_store(model, store, depth_range, device, settings.mirror)
    for position, (frame, depth) in enumerate(
        progress_bar(store.folder.name, len(store), iterable=predictions)
    ):
        row = store.table.loc[position, ["id", "scene"]].to_dict()
        for protocol, scorer in scorers.items():
            row |= {f"{protocol}.{name}": value for name, value in scorer.add(frame, depth).items()}
        rows.append(row)

        area, truth = region(frame["window"]), depth_range.metres(PROTOCOLS["paper"].truth(frame))
        example = Example(row["scene"], frame["rgb"][area], depth[area], truth[area])
        edges.append(edge_sums(example.prediction, example.truth))
        breakdown.add(row["scene"], depth, truth)
        if position in shown:
            examples.append(example)
        if (abs_rel := row.get("paper.abs_rel")) is not None:
            insort(ranked, (abs_rel, example._replace(abs_rel=abs_rel)), key=itemgetter(0))
            del ranked[_EXTREMES:-_EXTREMES]

    metrics = {name: scorer.metrics() for name, scorer in scorers.items()}
    sharpness = edge_metrics(np.sum(edges, axis=0)).tolist()
    sums = {name: scorer.sums for name, scorer in scorers.items()} | {"edges": np.array(edges)}
    return Scores(
        metrics=metrics | {"edges": dict(zip(EDGE_METRICS, sharpness, strict=True))},
        scenes={
            name: pd.DataFrame(each).groupby(store.table.scene).sum().to_numpy().tolist()
            for name, each in sums.items()
        },
        truth={name: scorer.truth() for name, scorer in scorers.items()},
        breakdown=breakdown.summary(),
        frames=pd.DataFrame(rows),
        examples=examples,
        extremes=[example for _, example in ranked],
    )
