"""Making MLflow's runs from run records. Repeating it adds nothing, so anyone may, any time."""

import json
import os
import socket
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from pipeline.files import sha256_of
from pipeline.runs.journal import Journal
from pipeline.runs.records import Record, attempt_of, flatten, seconds_of

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

ARTIFACTS = "mlruns"
SCORING_TAG = "ptsn.scoring."  # then a scoring's id; holds its settings and figures as JSON


@dataclass(frozen=True)
class Publisher:
    client: MlflowClient
    journal: Journal
    is_default_store: bool

    def publish(self, runs: list[Run], present: set[str]) -> None:
        """One run for each set of weights. `present` names the records now in the workspace."""
        by_id = {run.data.tags["ptsn.id"]: run for run in sorted(runs, key=_attempt)}
        by_weights = {
            run.data.tags["ptsn.weights"]: run
            for run in runs
            if _is_active(run) and "ptsn.weights" in run.data.tags
        }
        for record in self.journal.read("training"):
            run, twin = by_id.get(record["id"]), by_weights.get(record["weights"])
            if run and not _is_active(run):  # the user deleted it
                if _attempt(run) >= _ms(attempt_of(record)):
                    continue
                run = None  # and has since resumed the training
            if twin and twin.data.tags["ptsn.id"] != record["id"]:  # trained to equal weights
                if run:
                    self.client.delete_run(run.info.run_id)
                continue
            run = self._update(run or self._create(record), record)
            if record["weights"]:
                by_weights[record["weights"]] = run

        # The workspace's scoring goes last, since MLflow shows a metric's last value.
        for scoring in sorted(self.journal.read("scores"), key=lambda s: s["id"] in present):
            if run := by_weights.get(scoring["weights"]):
                tags = run.data.tags
                outshone = scoring["id"] in present and tags.get("ptsn.scored") != scoring["id"]
                if outshone or SCORING_TAG + scoring["id"] not in tags:
                    by_weights[scoring["weights"]] = self._add_scoring(run, scoring)

    def _create(self, record: Record) -> Run:
        tags = {"ptsn.id": record["id"], "profile": record["profile"], "model": record["model"]}
        tags |= {"data.fingerprint": record["data"]["fingerprint"]}
        if git := record["git"]:
            tags |= {
                "mlflow.source.git.commit": git["commit"],
                "git.code_edited": str(git["code_edited"]),
            }
        experiment = self._experiment(record["profile"])
        return self.client.create_run(experiment, _ms(record["started"]), tags, record["model"])

    def _experiment(self, profile: str) -> str:
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or f"ptsn-depth/{profile}"
        found = self.client.get_experiment_by_name(name)
        while found and found.lifecycle_stage != "active":  # a deleted one keeps its name
            found = self.client.get_experiment_by_name(name := f"{name}+")
        if found:
            return found.experiment_id
        location = (self.journal.home / ARTIFACTS / profile).as_uri()
        return self.client.create_experiment(name, location if self.is_default_store else None)

    def _update(self, run: Run, record: Record) -> Run:
        from mlflow.entities import Metric, Param, RunTag

        run_id, status, points = run.info.run_id, _status(record), record["points"]
        logged = int(run.data.tags.get("ptsn.points", -1))
        attempt = _ms(attempt_of(record))
        if logged >= len(points) and run.info.status == status and _attempt(run) == attempt:
            return run
        metrics = [
            Metric(_curve_key(point["curve"], name), value, _ms(point["time"]), point["samples"])
            for point in points[max(logged, 0) :]
            for name, value in point["values"].items()
        ]
        values = flatten(record["settings"]) | flatten(record["data"], "data.")
        self.client.log_batch(run_id, metrics, [Param(k, str(v)) for k, v in values.items()])
        # A resumed training repeats the points since its checkpoint, and those are logged once.
        tags = [RunTag("ptsn.points", str(max(logged, len(points))))]
        tags += [RunTag("ptsn.attempt", str(attempt)), RunTag("device", record["device"])]
        if status == "FINISHED":
            final = {"seconds": seconds_of(record)} | flatten(record.get("fit", {}), "fit_")
            ended = _ms(record["ended"])
            self.client.log_batch(
                run_id, [Metric(f"train/{k}", v, ended, 0) for k, v in final.items()]
            )
            self.client.log_dict(run_id, record, "training.json")
            if weights := self._find_weights(record):
                self.client.log_artifact(run_id, str(weights), "model")
            tags.append(RunTag("ptsn.weights", record["weights"]))
        self.client.log_batch(run_id, tags=tags)
        if status == "RUNNING":
            self.client.update_run(run_id, status)
        else:  # last, so that an interrupted update is made again
            self.client.set_terminated(run_id, status, _ms(record["ended"]))
        return self.client.get_run(run_id)

    def _find_weights(self, record: Record) -> Path | None:
        """In the workspace, or among the artifacts that a deleted database left behind."""
        current = self.journal.model_file(record)
        earlier = (self.journal.home / ARTIFACTS).glob(f"*/*/artifacts/model/{current.name}")
        places = (path for path in (current, *earlier) if path.exists())
        return next((path for path in places if sha256_of(path) == record["weights"]), None)

    def _add_scoring(self, run: Run, scoring: Record) -> Run:
        """Each scoring is the next step of the same metrics, so the earlier ones stay."""
        from mlflow.entities import Metric, RunTag

        run_id, step = run.info.run_id, int(run.data.tags.get("ptsn.scorings", 0))
        self.client.log_dict(run_id, scoring, f"scores/{scoring['id']}/scores.json")
        with self.journal.examples(scoring).open("rb") as examples:
            self.client.log_stream(run_id, examples, f"scores/{scoring['id']}/examples.jpg")
        metrics = [
            Metric(key.replace(".", "/"), value, _ms(time.time()), step)
            for key, value in flatten(scoring["metrics"]).items()
        ]
        metrics += [
            Metric(f"cost/{key}", value, _ms(time.time()), step)
            for key, value in (scoring.get("cost") or {}).items()
            if key != "device"
        ]
        summary = {key: scoring[key] for key in ("time", "settings", "data", "metrics")}
        tags = flatten(scoring["settings"]) | {
            "test.fingerprint": scoring["data"]["fingerprint"],
            "ptsn.scorings": step + 1,
            "ptsn.scored": scoring["id"],
            SCORING_TAG + scoring["id"]: json.dumps(summary),
        }
        self.client.log_batch(run_id, metrics, tags=[RunTag(k, str(v)) for k, v in tags.items()])
        return self.client.get_run(run_id)


def _status(record: Record) -> str:
    process = record["process"]
    died = process["host"] == socket.gethostname() and not psutil.pid_exists(process["pid"])
    return "KILLED" if record["status"] == "running" and died else record["status"].upper()


def _curve_key(curve: str, name: str) -> str:
    return f"train/{name}" if curve == "train" else f"train/{curve}_{name}"


def _attempt(run: Run) -> int:
    return int(run.data.tags.get("ptsn.attempt", run.info.start_time))


def _is_active(run: Run) -> bool:
    return run.info.lifecycle_stage == "active"


def _ms(seconds: float) -> int:
    return round(seconds * 1000)
