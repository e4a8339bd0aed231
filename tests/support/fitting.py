"""Tiny models, fitted in this process."""

import tempfile
from pathlib import Path

import pytest
import torch

from pipeline.dataset.frame import DepthRange
from pipeline.models.device import choose_device, move_to
from pipeline.models.registry import build_model, parse_model
from pipeline.runs.records import TrainingLog
from pipeline.training.checkpoints import Checkpoint
from pipeline.training.monitor import RunMonitor

TINY = {
    "mean": {},
    "dino": {"input_width": 56, "epochs": 1, "batch_size": 2, "precision": "fp32"},
    "patch": {"patches": 256, "early_patches": 128, "hidden": [8], "components": 8},
    "svr": {"positions": 100},
    "ptsn": {"width": 1, "epochs": 1, "batch_size": 2, "precision": "fp32"},
}
NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NEEDS_GPU)]


def tiny(method, **more):
    return parse_model({"method": method, "starts_from": "nothing"} | TINY[method] | more, "model")


def new_model(settings, device):
    torch.manual_seed(settings.seed)
    return move_to(build_model(settings), device)


def fit(settings, data, device="cpu", checkpoint=None, prepare=lambda model: None):
    """The model, and its curves' points as (curve, samples seen, values)."""
    device = choose_device(device)
    model = new_model(settings, device)
    prepare(model)
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = checkpoint or Checkpoint(Path(folder), "key", every_s=1e9)
        log = TrainingLog(Path(folder, "record.json"), {}, checkpoint.record)
        monitor = RunMonitor(model, data.frames, DepthRange(), device, log, checkpoint)
        model.fit(data, device, monitor)
    return model.eval(), [(p["curve"], p["samples"], p["values"]) for p in log.record["points"]]
