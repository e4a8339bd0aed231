"""Publishing run records to MLflow. Repeating it adds nothing, so anyone may call it any time."""

import json
import os
import socket
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import psutil
from filelock import FileLock

from pipeline.errors import PipelineError
from pipeline.files import sha256_of
from pipeline.runs.journal import Journal
from pipeline.runs.records import Record, attempt_of, flatten, read_record, seconds_of

if TYPE_CHECKING:
    from mlflow.entities import Run

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # else a dead server costs four minutes
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
SCORING_TAG = "ptsn.scoring."  # then a scoring's id; holds its settings and figures as JSON

_ARTIFACTS = "mlruns"


def tracking_uri(home: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home.resolve() / 'mlflow.db'}"


@contextmanager
def open_tracker(journal: Journal) -> Iterator["Tracker"]:
    """One process at a time: MLflow cannot create its tables from two."""
    for name, value in ENVIRONMENT.items():  # read when MLflow is imported
        os.environ.setdefault(name, value)
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    with FileLock(journal.folder / ".mlflow.lock"):
        try:
            yield Tracker(journal)
        except ModuleNotFoundError as error:
            raise PipelineError(
                f"this MLflow store needs the package {error.name}; install it"
            ) from None
        except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
            # Only the host is shown, and only the error's kind: either may hold a password.
            place = tracking_uri(journal.home).split("://")[-1].rpartition("@")[2].partition("?")[0]
            cause = (
                f"{type(error.__context__ or error).__name__} {getattr(error, 'error_code', '')}"
            )
            raise PipelineError(
                f"cannot use MLflow at {place} ({cause.strip()}); "
                "the runs are kept, and `ptsn compare` will publish them"
            ) from None


@contextmanager
def current_tracker(home: Path) -> Iterator["Tracker"]:
    """With every record of that project published."""
    journal = Journal(home, home)
    with open_tracker(journal) as tracker:
        tracker.publish(journal.collect())
        yield tracker


class Tracker:
    def __init__(self, journal: Journal) -> None:
        from mlflow import MlflowClient

        self.journal = journal
        self.is_default_store = not os.environ.get("MLFLOW_TRACKING_URI")
        self.client = MlflowClient(tracking_uri(journal.home))
        if self.is_default_store:
            self._follow_move()

    def runs(self, deleted_too: bool = False) -> list["Run"]:
        """This project's runs, oldest first."""
        from mlflow.entities import ViewType

        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
        experiments = [found.experiment_id for found in self.client.search_experiments(view)]
        runs, token = [], None
        while experiments:
            page = self.client.search_runs(
                experiments, "tags.`ptsn.id` != ''", view, page_token=token
            )
            runs += page
            if not (token := page.token):
                break
        return sorted(runs, key=lambda run: run.info.start_time)

    def find(self, start: str) -> "Run":
        """The run whose id starts so."""
        found = [run for run in self.runs() if run.info.run_id.startswith(start)]
        if len(found) != 1:
            raise PipelineError(
                f"{len(found)} run ids start with {start!r}; `ptsn compare` lists them"
            )
        return found[0]

    def download_weights(self, run: "Run", folder: Path) -> Path:
        files = self.client.list_artifacts(run.info.run_id, "model")
        if not files:
            raise PipelineError(f"the run {run.info.run_id} holds no weights")
        return Path(self.client.download_artifacts(run.info.run_id, files[0].path, str(folder)))

    def log_pyfunc(self, run: "Run", weights: Path, loader: str, requirements: list[str]) -> str:
        """With a copy of this library, and no pickle. Returns what `load_model` takes."""
        import mlflow

        mlflow.set_tracking_uri(tracking_uri(self.journal.home))
        model = self.client.create_logged_model(
            run.info.experiment_id, run.info.run_name, source_run_id=run.info.run_id
        )
        with TemporaryDirectory() as folder:
            mlflow.pyfunc.save_model(
                folder,
                loader_module=loader,
                data_path=str(weights),
                code_paths=[str(Path(__file__).parent)],
                pip_requirements=requirements,
            )
            self.client.log_model_artifacts(model.model_id, folder)
        return self.client.finalize_logged_model(model.model_id, "READY").model_uri

    def publish(self, present: set[str]) -> None:
        """One run for each set of weights. `present` names the records now in the workspace."""
        runs = self.runs(deleted_too=True)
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
            if (
                twin and twin.data.tags["ptsn.id"] != record["id"]
            ):  # trained again, to equal weights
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

    def records(self, run: "Run", scoring_id: str) -> tuple[Record, Record]:
        """Its training and that scoring. On a shared server, they may be somebody else's."""
        kept = {"training": run.data.tags["ptsn.id"], "scores": scoring_id}
        paths = [self.journal.path(kind, name) for kind, name in kept.items()]
        with TemporaryDirectory() as folder:
            if not all(path.exists() for path in paths):
                names = ("training.json", f"scores/{scoring_id}/scores.json")
                fetch = partial(self.client.download_artifacts, run.info.run_id, dst_path=folder)
                paths = [Path(fetch(name)) for name in names]
            return read_record(paths[0]), read_record(paths[1])

    def _create(self, record: Record) -> "Run":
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
        location = (self.journal.home / _ARTIFACTS / profile).as_uri()
        return self.client.create_experiment(name, location if self.is_default_store else None)

    def _update(self, run: "Run", record: Record) -> "Run":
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
        earlier = (self.journal.home / _ARTIFACTS).glob(f"*/*/artifacts/model/{current.name}")
        places = (path for path in (current, *earlier) if path.exists())
        return next((path for path in places if sha256_of(path) == record["weights"]), None)

    def _add_scoring(self, run: "Run", scoring: Record) -> "Run":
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

    def _follow_move(self) -> None:
        """MLflow stores artifacts' paths as absolute, and has no call to change them."""
        root = (self.journal.home / _ARTIFACTS).as_uri()
        marker = self.journal.folder / ".artifact-root"
        if marker.exists() and (old := marker.read_text()) != root:
            with closing(sqlite3.connect(self.journal.home / "mlflow.db")) as database, database:
                for table, column in (
                    ("experiments", "artifact_location"),
                    ("runs", "artifact_uri"),
                    ("logged_models", "artifact_location"),
                ):
                    database.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, root)
                    )
        marker.write_text(root)


def _status(record: Record) -> str:
    process = record["process"]
    died = process["host"] == socket.gethostname() and not psutil.pid_exists(process["pid"])
    return "KILLED" if record["status"] == "running" and died else record["status"].upper()


def _curve_key(curve: str, name: str) -> str:
    return f"train/{name}" if curve == "train" else f"train/{curve}_{name}"


def _attempt(run: "Run") -> int:
    return int(run.data.tags.get("ptsn.attempt", run.info.start_time))


def _is_active(run: "Run") -> bool:
    return run.info.lifecycle_stage == "active"


def _ms(seconds: float) -> int:
    return round(seconds * 1000)
