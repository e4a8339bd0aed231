"""Trainings that are killed, through the real `dvc` and `torchrun`."""

import os
import random
import shlex
import shutil
import signal
import time

import psutil
import pytest
import torch
from mlflow import MlflowClient

from pipeline.files import sha256_of
from tests.support.project import wait_for
from tests.support.server import refusing_url

TRAIN = ("dvc", "repro", "--single-item", "train@ptsn")
WEIGHTS, RECORD = "data/demo/models/ptsn.safetensors", "data/demo/training/ptsn/record.json"


def configure(project, **machine):
    with project.params() as params:
        params["profile"]["models"]["ptsn"].update(epochs=6, dropout=0.3)
        params["machine"].update({"checkpoint_minutes": 0} | machine)


def checkpoints(project):
    return list(project.root.glob("data/checkpoints/demo/ptsn/[!.]*.pt"))


def saved_step(project):
    states = (torch.load(path).get("state") for path in checkpoints(project))
    return max((state["step"] for state in states if state), default=0)


def start_and_advance(project):
    before, dvc = saved_step(project), project.start(*TRAIN)
    wait_for(lambda: time.sleep(0.1) or saved_step(project) > before, dvc)
    return dvc


def unbroken_weights(project, tmp_path):
    twin = project.copy_to(tmp_path / "unbroken")
    with twin.params() as params:
        params["machine"]["checkpoint_minutes"] = 5
    twin.run(*TRAIN)
    return sha256_of(twin / WEIGHTS)


def new_run(project):
    _, run = project.runs("ptsn")  # the first is the fixture's
    assert run["status"] == "finished"
    return run["run"]


def test_killed_at_random_moments_a_run_ends_as_an_unbroken_one(project, tmp_path):
    configure(project)
    expected, moments = unbroken_weights(project, tmp_path), random.Random(0)
    lock = (project / "dvc.lock").read_bytes()
    for attempt in range(3):
        dvc = start_and_advance(project)
        time.sleep(0.3 * moments.random())
        os.killpg(dvc.pid, signal.SIGKILL)
        dvc.communicate()
        if not attempt:
            _, killed = project.runs("ptsn")

    assert f"Resuming after step {saved_step(project)} of 18" in project.run(*TRAIN)
    assert sha256_of(project / WEIGHTS) == expected

    # As if killed after the stage had ended, but before DVC had written that down.
    (project / "dvc.lock").write_bytes(lock)
    shutil.rmtree(project / ".dvc/cache/runs")
    assert "Resuming after step 18 of 18" in project.run(*TRAIN)
    assert sha256_of(project / WEIGHTS) == expected
    project.repro("--force", "--single-item", "split")  # any stage that follows
    assert not checkpoints(project)
    assert new_run(project) == killed["run"]
    client = MlflowClient(f"sqlite:///{project / 'mlflow.db'}")
    curve = client.get_metric_history(killed["run"], "train/loss")
    assert sorted(point.step for point in curve) == list(range(4, 73, 4))


def test_sigterm_saves_the_step_and_a_changed_setting_starts_afresh(project):
    configure(project, checkpoint_minutes=60)
    # As Slurm does it, to every process; then as `kill` does, to DVC alone.
    for send in (os.killpg, os.kill):
        before = saved_step(project)
        (project / RECORD).unlink()
        dvc = project.start(*TRAIN)
        output = ""
        while not output.endswith("train:"):  # the progress bar, which ends no line
            output += dvc.stdout.read(1) or pytest.fail(output)
        send(dvc.pid, signal.SIGTERM)
        output = dvc.stdout.read()
        dvc.wait()
        assert f"error: training was stopped at step {saved_step(project)} of 18" in output
        assert saved_step(project) > before
        assert project.json(RECORD)["status"] == "killed"

    stopped = project.json(RECORD)["id"]
    with project.params() as params:
        params["profile"]["models"]["ptsn"]["epochs"] = 2
        params["machine"]["live_tracking"] = True
    project.environment["MLFLOW_TRACKING_URI"] = refusing_url()
    project.environment["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
    output = project.run(*TRAIN)
    assert "Resuming" not in output
    assert "warning: cannot use MLflow" in output
    assert (record := project.json(RECORD))["id"] != stopped
    assert project.json(f"data/runs/training/{record['id']}.json")["status"] == "finished"


def test_two_processes_train_one_model_and_resume_after_one_is_killed(project, tmp_path):
    configure(project, processes=2)
    expected = unbroken_weights(project, tmp_path)
    dvc = start_and_advance(project)
    family = psutil.Process(dvc.pid).children(recursive=True)
    next(child for child in family if child.environ().get("RANK") == "1").kill()
    output = dvc.communicate()[0]
    assert dvc.returncode
    assert "error: training process 1 got SIGKILL" in output
    assert "Traceback" not in output

    assert project.run(*TRAIN).count("Resuming after step") == 1
    assert sha256_of(project / WEIGHTS) == expected
    assert project.json(RECORD)["device"] == "2 × CPU, 1 thread(s)"
    new_run(project)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_no_process_of_a_team_outlives_dvc(project, number):
    configure(project, processes=2)
    dvc = start_and_advance(project)
    family = psutil.Process(dvc.pid).children(recursive=True)
    os.killpg(dvc.pid, number)
    output = dvc.communicate()[0]
    assert not psutil.wait_procs(family, timeout=60)[1]
    assert output.count("error: training was stopped") == (number != signal.SIGKILL)
    assert "Traceback" not in output
    assert saved_step(project) < 18


@pytest.mark.slow
def test_a_second_machine_joins_with_the_command_that_the_first_prints(project, tmp_path):
    configure(project, processes=2)
    expected = unbroken_weights(project, tmp_path)
    configure(project, processes=1, nodes=2)
    dvc = project.start(*TRAIN)
    invitation = next(line for line in dvc.stdout if line.startswith("On machine 2 of 2"))
    project.run("env", *shlex.split(invitation.partition("run: ")[2]))
    dvc.communicate()
    assert (dvc.returncode, sha256_of(project / WEIGHTS)) == (0, expected)


@pytest.mark.slow
def test_an_experiment_in_a_temporary_copy_keeps_its_checkpoint(finished, tmp_path):
    project = finished.copy_to(tmp_path / "plain")  # DVC cannot do this under an accented path
    configure(project, live_tracking=False)
    project.commit()
    command = ("dvc", "exp", "run", "--temp", "train@ptsn")

    def saved():
        paths = project.root.glob("data/checkpoints/demo/ptsn.*/[!.]*.pt")
        return time.sleep(0.1) or any("state" in torch.load(path) for path in paths)

    wait_for(saved, dvc := project.start(*command))
    os.killpg(dvc.pid, signal.SIGKILL)
    dvc.communicate()
    assert "Resuming after step" in project.run(*command)
