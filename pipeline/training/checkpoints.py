"""What lets a killed training go on: its run record and its state, in one file."""

import io
import os
import time
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from pipeline.files import atomic, remove
from pipeline.progress import notice


class Checkpoint:
    """`folder` is one model's. `key` names the settings, data and code that it is good for."""

    def __init__(self, folder: Path, key: str, every_s: float) -> None:
        self.path, self._every_s = folder / f"{key}.pt", every_s
        self._saved = time.monotonic()
        self._kept = self._load()
        self._holds_state = "state" in self._kept

    @property
    def record(self) -> dict[str, Any] | None:
        return self._kept.get("record")

    def take_state(self) -> dict[str, Any] | None:
        """Once: it is three times the model's size. A run killed early has none."""
        return self._kept.pop("state", None)

    def is_due(self, finished: bool) -> bool:
        """A long run saves its end too: DVC has yet to accept the result."""
        return time.monotonic() > self._saved + self._every_s or (finished and self._holds_state)

    def save(self, **parts: dict[str, Any]) -> None:
        """A `record`, and a `state` if there is one yet."""
        buffer = io.BytesIO()  # torch.save would hide a full disk behind an error of its own
        torch.save(parts, buffer)
        with atomic(self.path) as partial, partial.open("wb") as file:
            file.write(buffer.getbuffer())
            file.flush()
            os.fsync(file.fileno())
        self._saved, self._holds_state = time.monotonic(), "state" in parts
        if self._holds_state:  # not before: a setting changed by mistake must cost nothing
            for other in set(self.path.parent.iterdir()) - {self.path}:
                remove(other)

    def _load(self) -> dict[str, Any]:
        if not self.path.exists():
            return {}
        try:
            return torch.load(io.BytesIO(self.path.read_bytes()), "cpu", weights_only=True)
        except RuntimeError, EOFError, ValueError, UnpicklingError:
            notice(f"{self.path} is damaged, so training starts afresh")
            return {}
