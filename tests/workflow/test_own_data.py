"""Other people's frames, photos and folders, through the real commands."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pipeline.models.saving import load_model
from tests.support.photos import picture
from tests.support.project import ROOT, Project


def write_wide_set(folder):
    """1280×720, with holes and far outliers."""
    folder.mkdir()
    rows = ["rgb,depth,scene,split,fx,fy,cx,cy"]
    for n, split in enumerate(["test", "test", "validation", "train", "train", "train"]):
        rgb = picture(1280, 720, n)
        depth = 2000 + 10 * rgb[..., 0].astype(np.uint16)
        depth[:90, :200], depth[300:320] = 0, 65_000
        Image.fromarray(rgb).save(folder / f"{n}.jpg")
        Image.fromarray(depth).save(folder / f"{n}.png", compress_level=1)
        rows.append(f"{n}.jpg,{n}.png,=room{n},{split},900,900,639.5,359.5")
    (folder / "frames.csv").write_text("\n".join(rows))
    return folder / "frames.csv"


def test_fine_tuning_on_wide_frames_then_predicting_and_scoring_them(project, tmp_path):
    manifest, parent = write_wide_set(tmp_path / "set"), "data/demo/models/ptsn.safetensors"
    namesake = load_model(project / parent)[1].scenes[0]
    manifest.write_text(manifest.read_text().replace("=room0", namesake))
    with project.params() as params:
        custom = params["profiles"]["custom"]
        custom["source"]["manifest"], custom["weights"] = str(manifest), {"demo": {"file": parent}}
        custom["models"]["ptsn"].update(starts_from="demo", mirror=True)
    project.pick("custom")
    project.repro("evaluate@ptsn")

    weights = "data/custom/models/ptsn.safetensors"
    card = load_model(project / weights)[1]
    assert (card.camera, card.window) == ([450, 450, 319.5, 239.5], [60, 420, 0, 640])
    assert namesake in card.ancestors[0]
    assert "\n1.jpg,'=room1," in (project / "data/custom/scores/ptsn/frames.csv").read_text()

    photos = [tmp_path / f"set/{n}.jpg" for n in (0, 1)]
    project.run("ptsn", "predict", *photos, "--model", weights, "--out", "out")
    said = project.run("ptsn", "score", "out", "--truth", manifest, "--json")
    scores, staged = (
        json.loads(said[said.index("{") :]),
        project.json("data/custom/metrics/ptsn.json"),
    )
    assert staged["mirror"]
    assert staged["paper"]["rmse"] < 2  # the outliers are masked
    for protocol in ("paper", "bts"):
        assert scores[protocol] == pytest.approx(staged[protocol], abs=1e-3, rel=1e-3)

    (tmp_path / "set/4.png").write_bytes((tmp_path / "set/4.jpg").read_bytes())
    assert "line 6: the depth of 4.jpg is a colour picture" in project.error_of("dvc", "repro")


def test_a_parent_that_trained_on_a_held_out_scene_stops_the_training(project):
    shutil.copy(project / "data/demo/models/ptsn.safetensors", project / "parent.safetensors")
    with project.params() as params:
        params["profile"]["weights"] = {"mine": {"file": "parent.safetensors"}}
        params["profile"]["models"]["ptsn"]["starts_from"] = "mine"
        params["profile"]["split"]["validation"] = 0.5
    assert "trained on" in project.error_of("dvc", "repro", "train@ptsn")


def test_a_run_predicts_and_loads_as_an_mlflow_model(project):
    (run,) = project.runs("ptsn")
    Image.fromarray(picture()).save(project / "a.png")
    name = f"runs:/{run['run'][:6]}"
    project.run("ptsn", "predict", "a.png", "--model", name, "--out", "out", "--format", "npy")
    uri = project.run("ptsn", "log-model", name).split()[-1]
    project.environment["MLFLOW_DISABLE_TELEMETRY"] = "true"
    code = f"""
import mlflow, numpy, PIL.Image
mlflow.set_tracking_uri("sqlite:///mlflow.db")
depths = mlflow.pyfunc.load_model({uri!r}).predict(numpy.asarray(PIL.Image.open("a.png"))[None])
numpy.save("served.npy", depths)"""
    project.run("python", "-c", code)
    assert list(project.root.glob("mlruns/**/code/pipeline/inference/pyfunc.py"))
    assert np.load(project / "served.npy")[0] == pytest.approx(
        np.load(project / "out/a.npy"), abs=1e-4
    )


def test_rescoring_after_an_upgrade_trains_nothing(project):
    for module in ("training/loop", "evaluation/metrics"):
        project.edit_code(f"pipeline/{module}.py")
    assert project.repro("holdout") == set()
    ran = project.repro("--single-item", "evaluate", "report")
    assert ran == {"evaluate@mean", "evaluate@ptsn", "report"}


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_copy_lays_down_a_workflow_that_runs_its_own_code(tmp_path, origin):
    source = ROOT if origin == "wheel" else f"git+{ROOT.as_uri()}"  # pip builds a wheel of either
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    outside, copy = Project(tmp_path), Project(tmp_path / "my depth")
    for each in (outside, copy):
        each.environment["PYTHONPATH"] = str(tmp_path / "site")
    where = outside.run("python", "-c", "import pipeline; print(pipeline.__file__)")
    assert Path(where.strip()).is_relative_to(tmp_path / "site")

    outside.run("python", "site/bin/ptsn", "init", "my depth")
    assert "is not empty" in outside.error_of("python", "site/bin/ptsn", "init", "my depth")
    assert (copy / "params.yaml").read_text() == (ROOT / "params.yaml").read_text()
    with (copy / "pipeline/dataset/split.py").open("a") as file:
        file.write("print('the copy ran')\n")
    with copy.params() as params:
        params["profile"]["source"]["rooms"].update(train=3, test=1, frames=1, labelled=1)
    assert "the copy ran\nScenes: " in copy.run(
        "env", "PYTHONUNBUFFERED=1", "dvc", "repro", "split"
    )


@pytest.mark.slow
def test_real_washington_crops_train_and_score(project, reference):
    (project / "data/rgbd-dataset").symlink_to(reference / "washington/rgbd-dataset")
    with project.params() as params:
        models = params["profiles"]["washington"]["models"]
        models["svr"] = {"method": "svr", "starts_from": "nothing", "positions": 500}
    project.pick("washington")
    project.repro()
    scores = project.json("data/washington/metrics/svr.json")["paper"]
    assert scores["rmse_percent"] == pytest.approx(50 * scores["rmse"])
    assert scores["rmse"] < 0.3
