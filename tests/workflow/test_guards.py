"""What stops a run, and what survives one being stopped."""

import os
import shutil
import signal

import pytest

from pipeline.files import sha256_of
from pipeline.sources.rooms.writing import LABELLED, SPLITS
from tests.support.project import wait_for


def test_a_slip_in_a_late_stages_settings_stops_the_first(project):
    with project.params() as params:
        params["profile"]["split"]["seed"] = 1
        params["profile"]["models"]["ptsn"]["learnig_rate"] = 0.1
    assert project.error_of("dvc", "repro") == (
        "error: profile.models.ptsn.learnig_rate is not a setting; did you mean learning_rate?"
    )
    assert not (project / "data/demo/split/scenes.csv").exists()


@pytest.mark.parametrize("edited", ["pipeline/training/losses.py", "profile.models.ptsn"])
def test_a_stage_whose_inputs_change_meanwhile_fails(project, edited):
    with project.params() as params:
        params["profile"]["models"]["ptsn"]["epochs"] = 3
    lock, record = (
        (project / "dvc.lock").read_text(),
        project / "data/demo/training/ptsn/record.json",
    )
    record.unlink()
    dvc = project.start("dvc", "repro", "train@ptsn")
    wait_for(record.exists, dvc)
    os.killpg(dvc.pid, signal.SIGSTOP)
    if edited.endswith(".py"):
        project.edit_code(edited)
    else:
        with project.params() as params:
            params["profile"]["models"]["ptsn"]["epochs"] = 4
    os.killpg(dvc.pid, signal.SIGCONT)

    assert f"error: {edited} changed while this stage ran" in dvc.communicate()[0]
    assert dvc.returncode != 0
    assert (project / "dvc.lock").read_text() == lock


def test_training_on_a_test_scene_stops(project):
    scenes = project / "data/demo/split/scenes.csv"
    scenes.write_text(scenes.read_text().replace(",train", ",test"))
    error = project.error_of("dvc", "repro", "--force", "--single-item", "train@mean")
    assert error.endswith("a test scene")
    assert not (project / "data/demo/models/mean.safetensors").exists()


@pytest.mark.slow
def test_each_data_stage_killed_part_way_ends_as_an_unbroken_one(project, finished):
    under_way = {
        "fetch": "data/stores/demo/.partial-rendered/*.zip",
        "holdout": "data/stores/demo/.partial-*/*.h5",
        "download": "data/downloads/frames/*/*.gz",
        "project": "data/stores/demo/.partial-*/*.h5",
        "pyramid": "data/stores/demo/.partial-*/*.h5",
    }
    for frame in (project / "data/downloads").rglob("*.gz"):
        frame.unlink()
    for stage, sign in under_way.items():
        dvc = project.start("dvc", "repro", "--force", "--single-item", stage)
        wait_for(lambda sign=sign: any(project.root.glob(sign)), dvc)
        os.killpg(dvc.pid, signal.SIGKILL)
        dvc.communicate()
        assert project.repro("--single-item", stage) == {stage}

    assert project.is_up_to_date()
    assert (project / "dvc.lock").read_text() == (finished / "dvc.lock").read_text()
    assert not list((project / "data/stores").rglob(".partial-*"))
    shard = "data/stores/demo/pyramid/shard-000.h5"
    assert sha256_of(project / shard) == sha256_of(finished / shard)


def test_a_run_that_cannot_fit_stops_before_it_fetches(project, server, rooms, tmp_path):
    with (tmp_path / "huge.zip").open("wb") as sparse:
        sparse.truncate(2 * shutil.disk_usage(tmp_path).free)
    files = {"raw": tmp_path / "huge.zip", "labelled": rooms / LABELLED, "splits": rooms / SPLITS}
    with project.params() as params:
        paper = params["profiles"]["paper"]
        paper["source"].update({key: server.serve(path) for key, path in files.items()})
        paper["sample"]["frames"] = None
    project.pick("paper")
    assert "is needed in data/downloads and data/stores/paper" in project.error_of("dvc", "repro")
    assert server.bytes_served == 1


def test_bulk_data_can_move_to_another_disk(project, tmp_path):
    for name in ("stores", "downloads"):
        (project / "data" / name).symlink_to(shutil.move(project / "data" / name, tmp_path))
    assert project.is_up_to_date()
    shutil.rmtree(tmp_path / "downloads/frames")
    shutil.rmtree(tmp_path / "stores/demo/frames")
    assert project.repro() == {"download", "project"}
    assert (tmp_path / "stores/demo/frames/shard-000.h5").exists()
