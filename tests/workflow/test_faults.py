"""Each fault ends in the results of a clean run, or in one line with its cause and remedy."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from pipeline.files import sha256_of
from pipeline.sources.rooms.writing import LABELLED, RAW, SPLITS
from tests.support.project import ROOT, Project, wait_for

STAGES = ("fetch", "split", "holdout", "sample", "download", "project", "augment", "pyramid")
STAGES += ("weights", "train@ptsn", "evaluate@ptsn", "report")
REPAIR = ("python", "-m", "workflow_scripts.repair")  # as `make repro` begins
WEIGHTS = "data/demo/models/ptsn.safetensors"


def results(project):
    patterns = ("demo/models/*", "demo/metrics/*", "stores/demo/*/*.h5")
    files = [path for pattern in patterns for path in (project / "data").glob(pattern)]
    return {str(path.relative_to(project.root)): sha256_of(path) for path in files}


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.slow
def test_each_stage_killed_at_random_moments_ends_as_a_clean_run(project, finished):
    with project.params() as params:
        params["machine"].update(live_tracking=True, checkpoint_minutes=0)
    moments, kills = random.Random(0), 0
    for stage in STAGES:
        command, start = ("dvc", "repro", "--force", "--single-item", stage), time.monotonic()
        project.run(*command)
        whole = time.monotonic() - start
        for kill in (os.killpg, os.kill, os.killpg):  # all of its processes, or DVC alone
            dvc = project.start(*command)
            time.sleep(whole * moments.uniform(0.3, 1))
            with suppress(ProcessLookupError):
                kill(dvc.pid, signal.SIGKILL)
            dvc.communicate()
            kills += dvc.returncode == -signal.SIGKILL
            project.run(*REPAIR)
        project.repro("--single-item", stage)
    project.repro()
    print(f"{kills} kills")
    assert kills >= 20
    assert project.is_up_to_date()
    assert results(project) == results(finished)
    assert [run["model"] for run in project.runs() if run["metrics"]] == ["mean", "ptsn"]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=150m", "tmpfs", disk]).returncode:
        pytest.skip("mounting a disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.slow
def test_a_full_disk_is_named_and_a_rerun_mends_all(finished, small_disk, tmp_path):
    project = finished.copy_to(small_disk / "project")
    project.environment["DVC_SITE_CACHE_DIR"] = str(tmp_path / "dvc")
    with project.params() as params:
        params["profile"]["evaluate"]["mirror"] = True
    project.repro("--single-item", "evaluate@mean")  # so that MLflow has something to write
    for stage, output, free in (
        ("project", "data/stores/demo/frames", 2_000_000),
        ("evaluate@mean", "data/demo/scores/mean", 40_000),
    ):
        shutil.rmtree(project / output)
        (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - free))
        error = project.error_of("dvc", "repro", "--no-run-cache", "--single-item", stage)
        assert re.fullmatch("error: the disk is full.*; make room and run again", error)
        (small_disk / "ballast").unlink()
        shutil.copy(finished / "params.yaml", project / "params.yaml")
        project.repro("--single-item", stage)
    assert results(project) == results(finished)


def test_what_is_cut_short_is_named_and_a_rerun_mends_it(project, finished):
    for path in (WEIGHTS, "data/stores/demo/frames/shard-000.h5", "mlflow.db"):
        cut(project / path)
    photo = "data/demo/augment/preview.jpg"
    error = project.error_of("ptsn", "predict", photo, "--model", WEIGHTS, "--out", "out")
    assert error.endswith("run: dvc repro")
    assert "malformed); delete it: the runs are kept" in project.error_of("ptsn", "compare")
    (project / "mlflow.db").unlink()
    assert project.repro() == {"project"}
    assert results(project) == results(finished)
    assert [run["model"] for run in project.runs() if run["metrics"]] == ["mean", "ptsn"]


def test_a_lock_file_that_dvc_left_cut_is_set_back_one_stage(project):
    lock = project / "dvc.lock"
    whole = lock.read_bytes()
    for length in (0, whole.index(b"cmd:", 8000) + 2):
        lock.write_bytes(whole[:length])
        (project / ".dvc/tmp/rwlock").write_text("")
        assert "dvc.lock was cut short" in project.run(*REPAIR)
        assert list(json.loads(project.run("dvc", "status", "--json"))) == ["report@demo"]
    lock.write_bytes(conflict := b"<<<<<<< HEAD\n" + whole)
    project.run(*REPAIR)
    assert lock.read_bytes() == conflict


def test_a_second_run_at_once_is_refused_and_spoils_nothing(project, finished):
    record = project / "data/demo/training/ptsn/record.json"
    record.unlink()
    first = project.start("dvc", "repro", "--force", "--single-item", "train@ptsn")
    wait_for(record.exists, first)
    os.killpg(first.pid, signal.SIGSTOP)
    try:
        refusal = project.run("dvc", "repro", fails=True)
    finally:
        os.killpg(first.pid, signal.SIGCONT)
    assert "is busy, it is being blocked by" in refusal
    assert first.communicate()[0].count("Running stage") == 1
    assert first.returncode == 0
    assert results(project) == results(finished)


def test_make_serves_a_copy_without_git_and_renews_a_moved_environment(project, tmp_path):
    shutil.rmtree(project / ".git")
    assert "is not a git repository" in project.error_of("snakemake", "-c1")
    for name in ("Makefile", "pyproject.toml", "constraints.txt", ".python-version"):
        shutil.copy(ROOT / name, project / name)
    (project / ".venv").mkdir()
    (project / ".venv/.installed").write_text(f"{(project / '.venv').resolve()}\n")
    assert "venv" not in project.run("make", "setup")
    project.repro("--force", "--single-item", "train@mean")
    assert project.json("data/demo/training/mean/record.json")["git"] is None

    (project / ".venv").symlink_to((project / ".venv").rename(tmp_path / "on another disk"))
    assert "venv" not in project.run("make", "--dry-run", "setup")
    moved = Project(project.root.rename(tmp_path / "là-bas 2"))
    assert "rm -r .venv" in moved.run("make", "--dry-run", "setup")


@pytest.mark.slow
def test_the_demo_runs_with_no_network_at_all(finished, tmp_path):
    if subprocess.run(["unshare", "--net", "true"]).returncode:
        pytest.skip("leaving the network needs root")
    project = Project.create(tmp_path / "a #1 (100%) café")
    project.run("unshare", "--net", "dvc", "repro")
    assert results(project) == results(finished)
    assert (project / "mlflow.db").exists()
    assert [run["model"] for run in project.runs() if run["metrics"]] == ["mean", "ptsn"]


def test_credentials_reach_no_log_report_or_run(project, server, rooms):
    def with_secrets(url):
        return url.replace("//", "//me:hunter2@") + "?token=hunter2"

    with project.params() as params:
        paper = params["profiles"]["paper"]
        for key, name in (("raw", RAW), ("labelled", LABELLED), ("splits", SPLITS)):
            paper["source"][key] = with_secrets(server.serve(rooms / name))
        del paper["models"]["ptsn"]
        params["web"]["mirrors"] = [with_secrets(server.url())]
    project.pick("paper")
    server.faults.extend([503] * 4)
    outage = project.run("dvc", "repro", fails=True)
    assert "check the network and run again" in outage
    assert "hunter2" not in outage + project.run("dvc", "repro") + project.run("ptsn", "compare")
    kept = [
        project / "mlflow.db",
        *project.root.glob("mlruns/**/*"),
        *project.root.glob("data/**/*"),
    ]
    holders = [path for path in kept if path.is_file() and b"hunter2" in path.read_bytes()]
    # `download` needs the address, and DVC copies settings into its lock file.
    assert all(path.name.endswith(("members.parquet", "dvc.lock")) for path in holders)
    assert {path for path, _ in server.requests} >= {f"/{RAW}?token=hunter2"}
    assert not any(path.startswith("/?") for path, _ in server.requests)  # the mirror's were whole


def test_a_download_that_was_damaged_since_is_fetched_again(project, server, rooms):
    with project.params() as params:
        source = params["profiles"]["labelled"]["source"]
        source.update(labelled=server.serve(rooms / LABELLED), splits=server.serve(rooms / SPLITS))
    project.pick("labelled")
    project.repro("split")
    (kept,) = project.root.glob(f"data/downloads/files/*/{LABELLED}")
    cut(kept)
    remedy = project.error_of("dvc", "repro", "holdout").partition("run: ")[2]
    project.run(*remedy.split())
    assert sha256_of(kept) == sha256_of(rooms / LABELLED)
