"""Models as concurrent jobs of Snakemake, on this machine and through Slurm."""

import json
import os
import re
import shutil
from contextlib import suppress

import psutil
import pytest
import torch

from tests.support.project import wait_for
from tests.support.slurm import slurm_cluster
from workflow_scripts.params import MachineSettings
from workflow_scripts.plan import Job, Plan

SLURM = ("snakemake", "--profile", "slurm", "--slurm-status-command", "squeue")


@pytest.fixture
def cluster(project, tmp_path_factory):
    if not shutil.which("slurmctld") or os.getuid():
        pytest.skip("needs Slurm's daemons, and root")
    stages = project / "slurm/stages.yaml"  # the cluster's cores are make-believe
    stages.write_text(re.sub(r"cores: \d+", "cores: 1", stages.read_text()))
    with slurm_cluster(
        tmp_path_factory.mktemp("slurm") / "s", project.environment["PATH"]
    ) as settings:
        project.environment |= settings
        yield project


def add_models(project, count, **machine):
    with project.params() as params:
        models = params["profile"]["models"]
        models.update({f"m{n}": dict(models["ptsn"], seed=1 + n, epochs=3) for n in range(count)})
        params["machine"].update(machine)
    return [f"m{n}" for n in range(count)]


def trainings(project):
    """The processes that are training, by model."""
    found = {}
    for process in psutil.process_iter(["cmdline", "cwd"]):
        command = process.info["cmdline"] or []
        if "workflow_scripts.train" in command and process.info["cwd"] == str(project.root):
            found[command[-1]] = process
    return found


def kill_one_and_run_again(project, models, command):
    """Returns the environments of the trainings that ran side by side."""
    with (project.root.parent / "log").open("w") as log:
        snakemake = project.start(*command, "--keep-going", output=log)
    environments = {}

    def side_by_side():
        with suppress(psutil.NoSuchProcess):
            environments.update({m: p.environ() for m, p in trainings(project).items()})
        return len(trainings(project)) > 1 and any(project.root.glob("data/*/training/m0/r*"))

    wait_for(side_by_side, snakemake)
    together = {model: environments[model] for model in trainings(project) if model in environments}
    trainings(project)["m0"].kill()
    assert snakemake.wait() != 0
    assert "train@m0" in json.loads(project.run("dvc", "status", "--json"))

    output = project.run(*command)
    assert "train_m1" not in output
    assert project.is_up_to_date()
    runs = project.runs(*models)
    assert sorted((run["model"], run["status"]) for run in runs) == sorted(
        (model, "finished") for model in models
    )
    assert all(run["metrics"] for run in runs)
    return together


@pytest.mark.slow
def test_models_run_at_once_each_with_a_gpu_of_its_own(project):
    """The GPUs do not exist, so the jobs end up on the CPU."""
    models = add_models(project, 2, device="auto")
    project.environment["CUDA_VISIBLE_DEVICES"] = "GPU-a,GPU-b"
    jobs = kill_one_and_run_again(project, models, ("snakemake", "-c2"))
    assert sorted(job["CUDA_VISIBLE_DEVICES"] for job in jobs.values()) == ["GPU-a", "GPU-b"]


@pytest.mark.parametrize(
    ("machine", "at_once"),
    [
        ({}, 4),
        ({"processes": 2}, 2),
        ({"device": "cuda:1"}, 1),
        ({"device": "cpu", "models_at_once": 12}, 5),
    ],
)
def test_as_many_networks_run_at_once_as_fit_and_are_waiting(monkeypatch, machine, at_once):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
    jobs = [
        Job(stage=f"train@m{n}", needs=[], current=n > 4, network=True, shared=True)
        for n in range(8)
    ]
    assert Plan(jobs, MachineSettings(**machine)).networks_at_once(cores=16) == at_once


@pytest.mark.slow
def test_twelve_models_through_slurm(cluster):
    jobs = kill_one_and_run_again(cluster, add_models(cluster, 12, live_tracking=True), SLURM)
    assert len({job["SLURM_JOB_ID"] for job in jobs.values()}) == len(jobs) > 1


@pytest.mark.slow
def test_the_whole_graph_through_slurm_with_a_training_on_two_nodes(cluster):
    for folder in ("data/demo", "data/stores", "data/downloads", ".dvc/cache"):
        shutil.rmtree(cluster / folder)
    add_models(cluster, 0, nodes=2, device="auto")
    cluster.run(*SLURM)
    assert cluster.is_up_to_date()
    assert cluster.json("data/demo/training/ptsn/record.json")["device"].startswith("2 × CPU")
    jobs = cluster.run("squeue", "--states=all", "--noheader", "--format=%k %b").splitlines()
    asked = {job.split()[0][5:]: "gpu:1" in job for job in jobs if job.startswith("rule_")}
    on_cpus = ["split", "holdout", "sample", "project", "augment", "pyramid"]
    on_cpus += ["train_mean", "evaluate_mean"]
    assert asked == dict.fromkeys(on_cpus, False) | {"train_ptsn": True, "evaluate_ptsn": True}


@pytest.mark.slow
@pytest.mark.parametrize("nodes", [1, 2])
def test_a_job_that_slurm_ends_saves_its_step(cluster, nodes):
    with cluster.params() as params:
        params["profile"]["models"]["ptsn"]["epochs"] = 300
        params["machine"]["nodes"] = nodes
    record = cluster / "data/demo/training/ptsn/record.json"
    record.unlink()
    snakemake = cluster.start(*SLURM, "--", "train_ptsn")
    wait_for(lambda: record.exists() and cluster.json(record)["points"], snakemake)
    assert "ptsn" not in (cluster / ".dvc/tmp/rwlock").read_text()  # another host would break it
    cluster.run("scancel", "--me")  # as at a time limit
    snakemake.communicate()
    (checkpoint,) = cluster.root.glob("data/checkpoints/demo/ptsn/*.pt")
    assert "state" in torch.load(checkpoint)
