"""From records to runs, in a real MLflow store."""

import copy
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from pipeline.cli.compare import compare_runs
from pipeline.errors import PipelineError
from pipeline.files import sha256_of
from pipeline.runs.journal import Journal
from pipeline.runs.records import EXAMPLES, TrainingLog, training_log, write_scoring
from pipeline.tracking.tracker import ENVIRONMENT, open_tracker
from tests.support.server import refusing_url

FACTS = {
    "profile": "p",
    "model": "m",
    "settings": {"seed": 0},
    "device": "CPU",
    "data": {"fingerprint": "f"},
}


def publish(home):
    journal = Journal(home, home)
    with open_tracker(journal) as tracker:
        tracker.publish(journal.collect())
        return tracker.client, tracker.runs()


@pytest.fixture
def home(tmp_path, made_once):
    """With an empty store ready: making one takes seconds."""
    shutil.copy(made_once("empty-store", publish) / "mlflow.db", tmp_path)
    return tmp_path


def train(home, content, meanwhile=lambda log: None):
    weights = home / "data/p/models/m.safetensors"
    with training_log(home / "data/p/training/m", **FACTS) as log:
        log.add("train", 1, {"loss": 2.0})
        log.save()
        meanwhile(log)
        log.add("train", 2, {"loss": 1.0})
        weights.parent.mkdir(exist_ok=True)
        weights.write_text(content)
        log.record["weights"] = sha256_of(weights)
    return log.record["weights"]


def score(home, weights, abs_rel):
    folder, metrics = home / "data/p/scores/m", {"test": {"paper": {"abs_rel": abs_rel}}}
    write_scoring(folder, weights=weights, settings={}, data={"fingerprint": "t"}, metrics=metrics)
    (folder / EXAMPLES).write_bytes(b"picture")


def history(client, run, key):
    return [
        metric.value
        for metric in sorted(client.get_metric_history(run.info.run_id, key), key=lambda m: m.step)
    ]


def test_a_live_run_becomes_the_finished_one(home):
    live = []
    train(home, "w", lambda log: live.extend(publish(home)[1]))
    publish(home)
    client, (run,) = publish(home)
    assert (live[0].info.status, run.info.status) == ("RUNNING", "FINISHED")
    assert live[0].info.run_id == run.info.run_id
    assert history(client, run, "train/loss") == [2, 1]


def test_training_again_to_the_same_weights_adds_no_run(home):
    train(home, "w")
    _, (first,) = publish(home)
    train(home, "w", lambda log: publish(home))
    assert [run.info.run_id for run in publish(home)[1]] == [first.info.run_id]


def test_the_workspaces_scoring_shows_and_the_others_stay(home):
    weights = train(home, "w")
    for abs_rel in (0.3, 0.2, 0.3, 0.3):
        score(home, weights, abs_rel)
        client, (run,) = publish(home)
        assert run.data.metrics["test/paper/abs_rel"] == abs_rel
    assert history(client, run, "test/paper/abs_rel") == [0.3, 0.2, 0.3]


def test_a_deleted_store_is_rebuilt_with_earlier_runs_and_their_weights(home):
    shutil.copy(home / "mlflow.db", home / "empty.db")
    for content in ("old", "new"):
        score(home, train(home, content), 0.5)
        publish(home)
    shutil.move(home / "empty.db", home / "mlflow.db")
    # In a new process, as this one's connections still hold the deleted file.
    (home / "dvc.yaml").touch()
    subprocess.run([Path(sys.executable).with_name("ptsn"), "compare"], cwd=home, check=True)
    kept = [path.read_text() for path in home.glob("mlruns/p/*/artifacts/model/m.safetensors")]
    assert sorted(kept) == ["new", "new", "old", "old"]


def test_a_run_that_the_user_deleted_stays_deleted(home):
    train(home, "w")
    client, (run,) = publish(home)
    client.delete_run(run.info.run_id)
    assert publish(home)[1] == []
    client.delete_experiment(run.info.experiment_id)
    train(home, "other")
    assert len(publish(home)[1]) == 1


def test_failed_and_killed_runs_say_so(home):
    with pytest.raises(ZeroDivisionError):
        train(home, "w", lambda log: 1 / 0)
    publish(home)
    code = (
        "import os, pathlib; from pipeline.runs.records import TrainingLog\n"
        f"TrainingLog(pathlib.Path('data/p/training/m/record.json'), {FACTS}).save()\n"
        "os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=home, check=False)
    assert [run.info.status for run in publish(home)[1]] == ["FAILED", "KILLED"]


@pytest.mark.parametrize("deleted", [False, True])
def test_a_resumed_training_logs_each_point_once_even_if_its_run_was_deleted(home, deleted):
    folder = home / "data/p/training/m"
    killed = TrainingLog(folder / "record.json", FACTS)
    killed.add("train", 1, {"loss": 3.0})
    checkpoint = copy.deepcopy(killed.record)
    killed.add("train", 2, {"loss": 2.0})
    killed.save(status="killed")
    client, (first,) = publish(home)
    if deleted:
        client.delete_run(first.info.run_id)

    with training_log(folder, checkpoint, **FACTS) as log:
        log.save(weights="w")
        assert [run.info.status for run in publish(home)[1]] == ["RUNNING"]
        for seen, loss in ((2, 2.0), (3, 1.0)):
            log.add("train", seen, {"loss": loss})
    _, (run,) = publish(home)
    assert (run.info.status, run.info.run_id != first.info.run_id) == ("FINISHED", deleted)
    assert history(client, run, "train/loss") == [3, 2, 1]
    waited = log.record["resumed"] - checkpoint["ended"]
    elapsed = log.record["ended"] - log.record["started"]
    assert run.data.metrics["train/seconds"] == pytest.approx(elapsed - waited, abs=1e-3)


def test_records_of_format_1_still_become_runs(home, capsys):
    shutil.copytree(Path(__file__).parents[1] / "stored/runs-format-1", home / "data/runs")
    _, (run,) = publish(home)
    assert (run.info.run_name, run.data.params["method"]) == ("mean", "mean")
    assert run.data.metrics["test/paper/abs_rel"] > 0
    compare_runs(home, [], None, "paper", all_scorings=False, as_json=False)
    assert f"{run.data.metrics['test/paper/abs_rel']:.3f}" in capsys.readouterr().out


def test_a_server_that_was_down_gets_the_runs_once_it_is_up(home, monkeypatch):
    url = refusing_url()
    score(home, train(home, "w"), 0.5)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url.replace("//", "//me:secret@"))
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with pytest.raises(PipelineError, match=r"cannot use MLflow at 127\.0\.0\.1") as error:
        publish(home)
    assert "secret" not in str(error.value)

    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--workers",
        "1",
        "--port",
        str(urlsplit(url).port),
    ]
    command += ["--backend-store-uri", "sqlite:///mlflow.db"]
    environment = os.environ | ENVIRONMENT | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = subprocess.Popen(command, cwd=home, env=environment, start_new_session=True)
    try:
        for _ in range(600):
            try:
                requests.get(f"{url}health", timeout=60)
                break
            except requests.ConnectionError:
                time.sleep(0.2)
        _, (run,) = publish(home)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    assert run.data.metrics["test/paper/abs_rel"] == 0.5
    assert [path.read_text() for path in home.glob("mlartifacts/**/m.safetensors")] == ["w"]


def test_a_folder_whose_name_would_end_the_stores_address_is_refused(tmp_path):
    with pytest.raises(PipelineError, match="rename it"):
        publish(tmp_path / "why? not")
    assert not (tmp_path / "why").exists()
