"""Models that are held by MLflow's runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.cli.workspace import find_project
from pipeline.errors import PipelineError
from pipeline.tracking.tracker import Tracker, current_tracker

_RUN = "runs:/"


@contextmanager
def model_file(model: str) -> Iterator[Path]:
    """`model` is a path, or runs:/ and the start of a run's id."""
    if not model.startswith(_RUN):
        if not Path(model).is_file():
            raise PipelineError(f"the model {model} is not a file; a run is given as {_RUN}ID")
        yield Path(model)
        return
    with _tracker() as (tracker, folder):
        yield tracker.download_weights(tracker.find(_id_in(model)), folder)


def log_run_as_model(start: str) -> str:
    from pipeline.inference import pyfunc

    needs = [f"{name}=={version(name).partition('+')[0]}" for name in pyfunc.NEEDS]
    with _tracker() as (tracker, folder):
        run = tracker.find(_id_in(start))
        return tracker.log_pyfunc(
            run, tracker.download_weights(run, folder), pyfunc.__name__, needs
        )


def _id_in(text: str) -> str:
    return text.removeprefix(_RUN).partition("/")[0]


@contextmanager
def _tracker() -> Iterator[tuple[Tracker, Path]]:
    """With a folder to download into. A server can be asked from outside any project."""
    with TemporaryDirectory() as folder:
        home = find_project(Path(folder) if os.environ.get("MLFLOW_TRACKING_URI") else None)
        with current_tracker(home) as tracker:
            yield tracker, Path(folder)
