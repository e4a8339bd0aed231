"""Opening MLflow's store, and finding runs and their files in it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock

from pipeline.errors import PipelineError
from pipeline.runs.journal import Journal
from pipeline.runs.records import Record, read_record
from pipeline.tracking.publishing import ARTIFACTS, Publisher

if TYPE_CHECKING:
    from mlflow.entities import Run

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # else a dead server costs four minutes
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # it logs a traceback of each error that it raises
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def tracking_uri(home: Path) -> str:
    if uri := os.environ.get("MLFLOW_TRACKING_URI"):
        return uri
    if "?" in str(store := home.resolve() / "mlflow.db"):  # it would write to the part before
        raise PipelineError("MLflow cannot use a folder with a ? in its path; rename it")
    return f"sqlite:///{store}"


@contextmanager
def open_tracker(journal: Journal) -> Iterator[Tracker]:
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
            raise PipelineError(_unusable(journal.home, error)) from None


def _unusable(home: Path, error: BaseException) -> str:
    remedy = "the runs are kept, and `ptsn compare` will publish them"
    if uri := os.environ.get("MLFLOW_TRACKING_URI"):
        # Only the host is shown, and only the error's kind: either may hold a password.
        place = uri.split("://")[-1].rpartition("@")[2].partition("?")[0]
        cause = f"{type(error.__context__ or error).__name__} {getattr(error, 'error_code', '')}"
        return f"cannot use MLflow at {place} ({cause.strip()}); {remedy}"
    while error.__context__:
        error = error.__context__
    advice = "delete it: " * (type(error) is sqlite3.DatabaseError)  # its subclasses are not damage
    return f"cannot use MLflow at {home / 'mlflow.db'} ({error}); {advice}{remedy}"


@contextmanager
def current_tracker(home: Path) -> Iterator[Tracker]:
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

    def runs(self, deleted_too: bool = False) -> list[Run]:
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

    def find(self, start: str) -> Run:
        """The run whose id starts so."""
        found = [run for run in self.runs() if run.info.run_id.startswith(start)]
        if len(found) != 1:
            raise PipelineError(
                f"{len(found)} run ids start with {start!r}; `ptsn compare` lists them"
            )
        return found[0]

    def download_weights(self, run: Run, folder: Path) -> Path:
        files = self.client.list_artifacts(run.info.run_id, "model")
        if not files:
            raise PipelineError(f"the run {run.info.run_id} holds no weights")
        return Path(self.client.download_artifacts(run.info.run_id, files[0].path, str(folder)))

    def log_pyfunc(self, run: Run, weights: Path, loader: str, requirements: list[str]) -> str:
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
                code_paths=[str(Path(__file__).parents[1])],
                pip_requirements=requirements,
            )
            self.client.log_model_artifacts(model.model_id, folder)
        return self.client.finalize_logged_model(model.model_id, "READY").model_uri

    def publish(self, present: set[str]) -> None:
        publisher = Publisher(self.client, self.journal, self.is_default_store)
        publisher.publish(self.runs(deleted_too=True), present)

    def records(self, run: Run, scoring_id: str) -> tuple[Record, Record]:
        """Its training and that scoring. On a shared server, they may be somebody else's."""
        kept = {"training": run.data.tags["ptsn.id"], "scores": scoring_id}
        paths = [self.journal.path(kind, name) for kind, name in kept.items()]
        with TemporaryDirectory() as folder:
            if not all(path.exists() for path in paths):
                names = ("training.json", f"scores/{scoring_id}/scores.json")
                fetch = partial(self.client.download_artifacts, run.info.run_id, dst_path=folder)
                paths = [Path(fetch(name)) for name in names]
            return read_record(paths[0]), read_record(paths[1])

    def _follow_move(self) -> None:
        """MLflow stores artifacts' paths as absolute, and has no call to change them."""
        root = (self.journal.home / ARTIFACTS).as_uri()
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
