"""Publish run records until told to end, on standard input. Stages run it beside them."""

import os
import select
import signal
import sys
from pathlib import Path

from pipeline.errors import PipelineError
from pipeline.progress import notice
from pipeline.runs.journal import Journal
from pipeline.tracking.tracker import open_tracker
from workflow_scripts.stage import HOME

_EVERY_S = 20


def publish(journal: Journal, to_mlflow: bool) -> str | None:
    """Returns what went wrong, if anything did."""
    try:
        present = journal.collect()
        if to_mlflow:
            with open_tracker(journal) as tracker:
                tracker.publish(present)
    except (PipelineError, OSError) as fault:
        return str(fault)
    return None


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):  # they stop the stage; this records that
        signal.signal(number, signal.SIG_IGN)
    journal, to_mlflow = Journal(HOME, Path()), "--journal-only" not in sys.argv
    publish(journal, to_mlflow)
    while not select.select([sys.stdin], [], [], _EVERY_S)[0]:
        publish(journal, to_mlflow)
    if fault := publish(journal, to_mlflow):
        notice(f"warning: {fault}")
    os._exit(0)  # the stage is waiting, and unloading MLflow takes half a second
