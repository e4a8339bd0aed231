"""Fit one model, and record how it went."""

import signal
from dataclasses import asdict

import pandas as pd
import torch

from pipeline.dataset.batches import TrainingData
from pipeline.dataset.frame import DepthRange
from pipeline.dataset.store import Store
from pipeline.errors import PipelineError
from pipeline.files import fingerprint, sha256_of
from pipeline.models.device import choose_device, describe, half_type, move_to
from pipeline.models.method import Monitor
from pipeline.models.registry import NOTHING, ModelSettings, build_model, parse_model
from pipeline.models.saving import Card, save_model
from pipeline.runs.records import NAME, Record, curve, training_log
from pipeline.tables import read_table, write_table
from pipeline.training import team
from pipeline.training.checkpoints import Checkpoint
from pipeline.training.monitor import RunMonitor
from pipeline.training.settings import TrainingSettings
from workflow_scripts.launch import STOP, launch
from workflow_scripts.stage import Stage, follow_parent, run


def main(stage: Stage) -> None:
    settings = parse_model(stage.values(f"models.{stage.model}"), f"profile.models.{stage.model}")
    local_rank = team.local_rank()
    if local_rank is None:
        follow_parent(signal.SIGTERM)  # without DVC, nobody would accept the result
    else:
        follow_parent(signal.SIGKILL)
        signal.signal(STOP, signal.SIG_IGN)  # it is for torchrun, but Slurm sends it to all
    shared = stage.machine.processes * stage.machine.nodes > 1
    if shared and local_rank is None and isinstance(settings, TrainingSettings):
        launch(stage)
        return
    device = choose_device(stage.machine.device, local_rank or 0)
    with team.joined(device):
        fit(stage, settings, device)


def fit(stage: Stage, settings: ModelSettings, device: torch.device) -> None:
    samples = read_table(stage.data / "augment/samples.csv")
    data = TrainingData(Store(stage.stores / "frames"), Store(stage.stores / "pyramid"), samples)
    refuse_held_out_scenes(stage, data)
    depth, validation = stage.settings("depth", DepthRange), Store(stage.stores / "validation")

    torch.manual_seed(settings.seed)
    model, start = build_model(settings), stage.data / f"weights/{settings.starts_from}.safetensors"
    if settings.starts_from != NOTHING:
        model.start_from(start)
    model = move_to(model, device)

    facts = facts_of(stage, settings, data) | {"start": sha256_of(start)}
    key = fingerprint(facts, validation.fingerprint)
    team.require_same(int(key, 16) >> 1, "settings, data or code")
    checkpoint = Checkpoint(stage.checkpoints, key, 60 * stage.machine.checkpoint_minutes)
    if team.rank():
        model.fit(data, device, Monitor(checkpoint.take_state()))
        return

    out = stage.data / "training" / stage.model
    weights = stage.data / f"models/{stage.model}.safetensors"
    half = half_type(device, getattr(settings, "precision", "fp32"))
    facts |= {
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "device": f"{team.size()} × {describe(device)}" if team.size() > 1 else describe(device),
        "bf16": half == torch.bfloat16,
        "fp16": half == torch.float16,
    }
    with stage.tracked(), training_log(out, checkpoint.record, **facts) as log:
        if not checkpoint.record:  # even a run killed before its first step goes on as that run
            checkpoint.save(record=log.record)
        log.save()
        model.fit(data, device, RunMonitor(model, validation, depth, device, log, checkpoint))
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
    stage.discard_checkpoints_once_accepted(out / NAME)


def facts_of(stage: Stage, settings: ModelSettings, data: TrainingData) -> Record:
    """What is trained, on what and by which code; not where."""
    return {
        "profile": stage.profile,
        "model": stage.model,
        "settings": asdict(settings),
        "code": stage.code,
        "data": {
            "fingerprint": data.fingerprint,
            "scenes": len(data.scenes),
            "frames": len(data.frames),
            "samples": len(data.samples),
            "depth": asdict(stage.settings("depth", DepthRange)),
            "split": stage.values("split"),
            "sample": stage.values("sample"),
            "augment": stage.values("augment"),
            "pyramid": stage.values("pyramid"),
        },
    }


def refuse_held_out_scenes(stage: Stage, data: TrainingData) -> None:
    """A last guard. It cannot change a result, so the scene list is not among the deps."""
    splits = read_table(stage.data / "split/scenes.csv").set_index("scene").split
    for scene in data.scenes:
        if (split := splits.get(scene)) != "train":
            kind = f"a {split} scene" if split else "which is in no split"
            raise PipelineError(f"the training frames include {scene!r}, {kind}")


if __name__ == "__main__":
    run(main)
