"""What a training or a scoring did, as a JSON file. MLflow's runs are made from these."""

import os
import socket
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pipeline.errors import PipelineError, StoppedError
from pipeline.files import fingerprint, read_json, write_json

FORMAT = 1
NAME = "record.json"
EXAMPLES = "examples.jpg"  # beside a scoring's record
EXTREMES = "extremes.jpg"  # so is this
EXHIBITS = "exhibits"  # and this folder
TITLES = "titles.json"  # in that folder

Record = dict[str, Any]

_SAVE_EVERY_S = 10


class TrainingLog:
    """A training's record, saved as it grows so that it can be watched.

    With the `earlier` record of a killed attempt, it carries that on.
    """

    def __init__(self, path: Path, facts: Record, earlier: Record | None = None) -> None:
        self.path, now = path, time.time()
        self.record: Record = {
            "format": FORMAT,
            "id": earlier["id"] if earlier else uuid.uuid4().hex,
            "status": "running",
            "weights": None,  # their SHA-256, once finished
            "started": earlier["started"] if earlier else now,
            "resumed": now if earlier else None,
            "seconds_before": seconds_of(earlier) if earlier else 0,
            "ended": now,
            "process": {"host": socket.gethostname(), "pid": os.getpid()},
            "git": _git_state(),
            **facts,
            "points": earlier["points"] if earlier else [],
        }

    def add(self, curve: str, seen: int, values: dict[str, float]) -> None:
        point = {"curve": curve, "samples": seen, "time": time.time(), "values": values}
        self.record["points"].append(point)
        if point["time"] > self.record["ended"] + _SAVE_EVERY_S:
            self.save()

    def save(self, **facts: Any) -> None:
        self.record |= facts | {"ended": time.time()}
        write_json(self.path, self.record)


@contextmanager
def training_log(
    folder: Path, earlier: Record | None = None, **facts: Any
) -> Iterator[TrainingLog]:
    log = TrainingLog(folder / NAME, facts, earlier)
    try:
        yield log
    except BaseException as error:
        stopped = isinstance(error, KeyboardInterrupt | StoppedError)
        log.save(status="killed" if stopped else "failed")
        raise
    log.save(status="finished")


def write_scoring(folder: Path, cost: Record | None = None, **facts: Any) -> None:
    """Its id depends on the facts alone, so scoring the same way twice counts once."""
    header = {"format": FORMAT, "id": fingerprint(facts), "time": time.time(), "git": _git_state()}
    write_json(folder / NAME, header | {"cost": cost} | facts)


def read_record(path: Path) -> Record:
    try:
        record = read_json(path)
    except ValueError:
        raise PipelineError(f"the run record {path} is damaged; delete it") from None
    if record["format"] > FORMAT:
        raise PipelineError(f"{path} has format {record['format']}; upgrade ptsn-depth to read it")
    return record


def attempt_of(training: Record) -> float:
    """When its latest attempt began."""
    return training.get("resumed") or training["started"]


def seconds_of(training: Record) -> float:
    """Less the time between attempts, and the work that a kill undid."""
    return training.get("seconds_before", 0) + training["ended"] - attempt_of(training)


def curve(record: Record, name: str) -> list[dict[str, float]]:
    points = (point for point in record["points"] if point["curve"] == name)
    return [{"samples": point["samples"], **point["values"]} for point in points]


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def _git_state() -> dict[str, Any] | None:
    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        changes = git("status", "--porcelain", "--", "pipeline", "workflow_scripts", "dvc.yaml")
        return {"commit": git("rev-parse", "HEAD"), "code_edited": bool(changes)}
    except OSError, subprocess.CalledProcessError:
        return None
