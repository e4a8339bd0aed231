"""Noticing that a stage's inputs changed while it ran.

DVC hashes them after the stage has ended, so it would call a stale result current.
"""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pipeline.errors import PipelineError
from pipeline.files import fingerprint, sha256_of
from workflow_scripts import STARTED_NS
from workflow_scripts.params import load_yaml, look_up


class Inputs:
    """A stage's files and keys of params.yaml, as they were when it began."""

    def __init__(self, deps: list[Path], keys: list[str], params: dict[str, Any]) -> None:
        self._deps, self._keys = deps, ["profile.name", *keys]
        self._watched: list[Path] = []
        self._first = self._snapshot(params)
        _refuse(_touched_since_start(path for path in _files(deps) if path.suffix == ".py"))

    @property
    def code(self) -> str:
        """Names the stage's code."""
        return fingerprint({name: self._first[name] for name in self._first if name[-3:] == ".py"})

    def watch(self, files: Iterable[Path]) -> None:
        """Count the user's own files too, though dvc.yaml cannot name them."""
        self._watched += files

    def confirm(self) -> None:
        now = self._snapshot(load_yaml("params.yaml"))
        changed = [name for name in self._first | now if self._first.get(name) != now.get(name)]
        _refuse(changed + _touched_since_start(self._watched))

    def _snapshot(self, params: dict[str, Any]) -> dict[str, object]:
        files = {str(path): _signature(path) for path in _files(self._deps)}
        return files | {key: look_up(params, key) for key in self._keys}


def _files(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file() and "__pycache__" not in file.parts and file.name[0] != ".":
                yield file


def _signature(path: Path) -> object:
    """Small files go by content, so that saving one unchanged does not cost a training."""
    status = path.stat()
    return sha256_of(path) if status.st_size < 1 << 20 else (status.st_size, status.st_mtime_ns)


def _touched_since_start(files: Iterable[Path]) -> list[str]:
    return [str(path) for path in files if STARTED_NS < path.stat().st_ctime_ns <= time.time_ns()]


def _refuse(names: list[str]) -> None:
    if names:
        raise PipelineError(
            f"{names[0]} changed while this stage ran; run again to use the new one"
        )
