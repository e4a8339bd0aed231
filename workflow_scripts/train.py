"""Fit one model, and record how it went."""

import math
import signal
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import torch

from pipeline.dataset.batches import TrainingData
from pipeline.dataset.frame import DepthRange
from pipeline.dataset.store import Store
from pipeline.errors import PipelineError
from pipeline.files import fingerprint, sha256_of
from pipeline.models.card import Card
from pipeline.models.device import choose_device, describe, half_type, move_to
from pipeline.models.method import Method, Monitor
from pipeline.models.registry import NOTHING, ModelSettings, build_model, parse_model
from pipeline.models.saving import is_trained_model, load_model, save_model
from pipeline.runs.records import NAME, Record, curve, training_log
from pipeline.tables import read_table, write_table
from pipeline.training import team
from pipeline.training.checkpoints import Checkpoint
from pipeline.training.monitor import RunMonitor
from pipeline.training.settings import TrainingSettings
from workflow_scripts.launch import STOP, follow_parent, launch
from workflow_scripts.stage import Stage, run
from workflow_scripts.tracked import tracked

_FRAMES_SCORED = 128  # of the training frames, at most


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
    depth, validation = stage.settings("depth", DepthRange), Store(stage.stores / "validation")
    frames, pyramid = Store(stage.stores / "frames"), Store(stage.stores / "pyramid")
    data = TrainingData(frames, pyramid, samples, depth)

    torch.manual_seed(settings.seed)
    model, start = build_model(settings), stage.data / f"weights/{settings.starts_from}.safetensors"
    card = card_of(data, take_weights(model, start) if settings.starts_from != NOTHING else None)
    refuse_held_out_scenes(stage, data, card)
    card.refuse_seen(validation.table)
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
    with tracked(stage), training_log(out, checkpoint.record, **facts) as log:
        if not checkpoint.record:  # even a run killed before its first step goes on as that run
            checkpoint.save(record=log.record)
        log.save()
        monitor = RunMonitor(model, validation, depth, device, log, checkpoint)
        model.fit(data, device, monitor)
        log.record["fit"] = monitor.score(frames, step=math.ceil(len(frames) / _FRAMES_SCORED))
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
        "code": stage.inputs.code,
        "data": {
            "fingerprint": data.fingerprint,
            "scenes": len(data.scenes),
            "frames": len(data.frames),
            "samples": len(data.samples),
            "depth": asdict(data.depth_range),
            "split": stage.values("split"),
            "sample": stage.values("sample"),
            "augment": stage.values("augment"),
            "pyramid": stage.values("pyramid"),
        },
    }


def take_weights(model: Method, file: Path) -> Card | None:
    """A trained model is fine-tuned, and its card is returned."""
    if not is_trained_model(file):
        model.start_from(file)
        return None
    parent, card = load_model(file)
    model.continue_from(parent)
    return card


def card_of(data: TrainingData, parent: Card | None) -> Card:
    card = Card(
        camera=data.camera,
        window=data.window,
        depth_range=[data.depth_range.min, data.depth_range.max],
        scenes=data.scenes,
        looks=data.frames.table.groupby("scene").look.agg(list).to_dict(),
        data=data.fingerprint,
    )
    return card.descending_from(parent) if parent else card


def refuse_held_out_scenes(stage: Stage, data: TrainingData, card: Card) -> None:
    """A last guard. It cannot change a result, so the scene lists are not among the deps."""
    splits = read_table(stage.data / "split/scenes.csv").set_index("scene").split
    for scene in data.scenes:
        if (split := splits.get(scene)) != "train":
            kind = f"a {split} scene" if split else "which is in no split"
            raise PipelineError(f"the training frames include {scene!r}, {kind}")
    card.refuse_seen(read_table(stage.data / "split/held_out.csv"))


if __name__ == "__main__":
    run(main)
