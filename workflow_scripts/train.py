"""Fit one model, and record how it went."""

from dataclasses import asdict

import pandas as pd
import torch

from pipeline.dataset.batches import TrainingData
from pipeline.dataset.frame import DepthRange
from pipeline.dataset.store import Store
from pipeline.errors import PipelineError
from pipeline.files import sha256_of
from pipeline.models.device import choose_device, describe, move_to, uses_bf16
from pipeline.models.registry import NOTHING, build_model, parse_model
from pipeline.models.saving import Card, save_model
from pipeline.runs.records import curve, training_log
from pipeline.tables import read_table, write_table
from pipeline.training.monitor import CurveMonitor
from workflow_scripts.stage import Stage, run


def main(stage: Stage) -> None:
    settings = parse_model(stage.values(f"models.{stage.model}"), f"profile.models.{stage.model}")
    depth, device = stage.settings("depth", DepthRange), choose_device(stage.machine.device)
    samples = read_table(stage.data / "augment/samples.csv")
    data = TrainingData(Store(stage.stores / "frames"), Store(stage.stores / "pyramid"), samples)
    refuse_held_out_scenes(stage, data)

    torch.manual_seed(settings.seed)
    model = build_model(settings)
    if settings.starts_from != NOTHING:
        model.start_from(stage.data / f"weights/{settings.starts_from}.safetensors")
    model = move_to(model, device)

    out = stage.data / "training" / stage.model
    weights = stage.data / f"models/{stage.model}.safetensors"
    facts = {
        "profile": stage.profile,
        "model": stage.model,
        "settings": asdict(settings),
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "device": describe(device),
        "bf16": uses_bf16(device, getattr(settings, "precision", "fp32")),
        "data": {
            "fingerprint": data.fingerprint,
            "scenes": len(data.scenes),
            "frames": len(data.frames),
            "samples": len(samples),
            "depth": asdict(depth),
            "split": stage.values("split"),
            "sample": stage.values("sample"),
            "augment": stage.values("augment"),
            "pyramid": stage.values("pyramid"),
        },
    }
    with stage.tracked(), training_log(out, **facts) as log:
        validation = Store(stage.stores / "validation")
        model.fit(data, device, CurveMonitor(model, validation, depth, device, log.add))
        card = Card(
            camera=data.camera,
            depth_range=[depth.min, depth.max],
            scenes=data.scenes,
            data=data.fingerprint,
        )
        save_model(weights, model, card)
        for name, columns in (("train", ["loss"]), ("validation", ["abs_rel", "d1", "rmse"])):
            points = pd.DataFrame(curve(log.record, name), columns=["samples", *columns])
            write_table(out / f"{name}.csv", points)
        log.record["weights"] = sha256_of(weights)


def refuse_held_out_scenes(stage: Stage, data: TrainingData) -> None:
    """A last guard. It cannot change a result, so the scene list is not among the deps."""
    splits = read_table(stage.data / "split/scenes.csv").set_index("scene").split
    for scene in data.scenes:
        if (split := splits.get(scene)) != "train":
            kind = f"a {split} scene" if split else "which is in no split"
            raise PipelineError(f"the training frames include {scene!r}, {kind}")


if __name__ == "__main__":
    run(main)
