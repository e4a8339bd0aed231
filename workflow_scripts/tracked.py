"""Publishing run records during a stage, from a process that can neither stall nor fail it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from workflow_scripts.stage import JOB, Stage

_PATIENCE_S = 600


def tracked(stage: Stage) -> AbstractContextManager[None]:
    """Jobs of Snakemake may be on other machines, so they leave MLflow's store to it."""
    return publishing(to_mlflow=stage.machine.live_tracking and JOB not in os.environ)


@contextmanager
def publishing(to_mlflow: bool) -> Iterator[None]:
    command = [sys.executable, "-m", "workflow_scripts.track"]
    command += [] if to_mlflow else ["--journal-only"]
    tracker = subprocess.Popen(command, stdin=subprocess.PIPE)
    try:
        yield
    finally:
        try:
            tracker.communicate(b"end", timeout=_PATIENCE_S)
        except subprocess.TimeoutExpired:
            tracker.kill()
