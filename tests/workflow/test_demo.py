"""What one `dvc repro` leaves."""

import json

import pandas as pd
from mlflow import MlflowClient

from pipeline.evaluation.metrics import METRICS
from pipeline.files import sha256_of


def test_git_sees_only_the_lock_file(finished):
    assert finished.run("git", "--no-optional-locks", "status", "--short") == "?? dvc.lock\n"


def test_no_checkpoint_is_left(finished):
    assert not any(finished.root.glob("data/checkpoints/*/*"))


def test_the_tables_keep_scenes_apart(finished):
    scenes = pd.read_csv(finished / "data/demo/split/scenes.csv")
    frames = pd.read_csv(finished / "data/demo/sample/frames.csv")
    assert scenes.scene.is_unique
    assert scenes.split.value_counts().to_dict() == {"train": 3, "test": 2, "validation": 1}
    assert frames.scene.value_counts().to_dict() == dict.fromkeys(
        scenes.scene[scenes.split == "train"], 2
    )
    assert (frames.folder == frames.scene + "a").all()


def test_metrics_name_their_protocol_and_truth(finished):
    metrics = finished.json("data/demo/metrics/ptsn.json")
    assert tuple(metrics["paper"]) == tuple(metrics["bts"]) == (*METRICS, "rmse_percent")
    assert metrics["truth"]["paper"] == {
        "kind": "filled",
        "valid_share": 1,
        "frames": 2,
        "empty_frames": 0,
    }
    assert metrics["truth"]["bts"]["kind"] == "unfilled"
    assert 0.5 < metrics["truth"]["bts"]["valid_share"] < 1


def test_each_model_has_one_whole_run(finished):
    client = MlflowClient(f"sqlite:///{finished / 'mlflow.db'}")
    runs = client.search_runs([client.get_experiment_by_name("ptsn-depth/demo").experiment_id])
    assert sorted(run.info.run_name for run in runs) == ["mean", "ptsn"]
    (run,) = (run for run in runs if run.info.run_name == "ptsn")
    metrics, run_id = finished.json("data/demo/metrics/ptsn.json"), run.info.run_id

    assert run.info.status == "FINISHED"
    assert run.data.params["width"] == "1"
    assert run.data.params["data.augment.samples"] == "12"
    assert (
        run.data.tags["mlflow.source.git.commit"]
        == finished.run("git", "rev-parse", "HEAD").strip()
    )
    assert len(run.data.tags["data.fingerprint"]) == 16
    assert [point.step for point in client.get_metric_history(run_id, "train/loss")] == [4, 8, 12]
    assert run.data.metrics["train/images_per_second"] > 0
    assert run.data.metrics["test/bts/d1"] == metrics["bts"]["d1"]
    assert run.data.metrics["validation/paper/rmse"] == metrics["validation"]["paper"]["rmse"]
    artifacts = finished / f"mlruns/demo/{run_id}/artifacts"
    weights = sha256_of(finished / "data/demo/models/ptsn.safetensors")
    assert sha256_of(artifacts / "model/ptsn.safetensors") == weights
    assert len(list(artifacts.glob("scores/*/examples.jpg"))) == 1


def test_dvc_shows_metrics_and_plots(project):
    shown = json.loads(project.run("dvc", "metrics", "show", "--json"))[""]["data"]
    assert shown["data/demo/metrics/mean.json"]["data"] == project.json(
        "data/demo/metrics/mean.json"
    )
    output = project.run("dvc", "plots", "show")
    assert "WARNING" not in output
    page = (project / "dvc_plots/index.html").read_text()
    for plot in ("ptsn/train.csv", "ptsn/validation.csv", "examples.jpg"):
        assert plot in page


def test_telemetry_is_off(finished):
    assert finished.run("dvc", "config", "core.analytics").strip() == "false"
    code = (
        "from pathlib import Path; from pipeline.tracking.tracker import *\n"
        "with open_tracker(Journal(Path(), Path())):\n"
        "    import os; print(os.environ['MLFLOW_DISABLE_TELEMETRY'])"
    )
    assert (
        finished.run("env", "-u", "MLFLOW_DISABLE_TELEMETRY", "python", "-c", code).strip()
        == "true"
    )
