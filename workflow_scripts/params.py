"""Reading params.yaml, and knowing whether it has been checked."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from ruamel.yaml import YAML, YAMLError

from pipeline.errors import PipelineError
from pipeline.files import sha256_of
from pipeline.settings import DEVICE, Count, NonNegative, Rule

CHECKED = Path("data/.checked")  # names the settings that last passed `check`

_Port = Annotated[int, Rule("from 1 to 65535", lambda port: 0 < port < 65536)]


@dataclass(frozen=True, kw_only=True)
class MachineSettings:
    """These say where and how fast the work is done, so no stage tracks them."""

    device: Annotated[str, DEVICE] = "auto"
    workers: Count | None = None  # None: every core
    live_tracking: bool = True
    checkpoint_minutes: NonNegative = 5.0
    processes: Count = 1  # that train one network on each machine, one to a GPU
    nodes: Count = 1  # machines that train one network
    port: _Port | None = None  # where they meet. None: any that is free
    models_at_once: Count | None = None  # under Snakemake. None: as many as fit


def load_yaml(name: str) -> dict[str, Any]:
    """With DVC's own parser: PyYAML would read 1e-4 as text."""
    try:
        return YAML(typ="safe").load(Path(name))
    except YAMLError as error:  # its own text quotes a piece of the line, which may be a password
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        place = f" on line {mark.line + 1}" if mark else ""
        raise PipelineError(f"{name} is not valid YAML{place}: {cause}") from None


def look_up(values: Any, key: str) -> Any:
    for part in key.split("."):
        values = values.get(part) if isinstance(values, dict) else None
    return values


def settings_fingerprint() -> str:
    return sha256_of(Path("params.yaml"))


def check_all_settings() -> None:
    """A slip in a late stage's settings stops the first stage.

    The check imports every stage's code, so it has a process of its own.
    """
    if CHECKED.exists() and CHECKED.read_text() == settings_fingerprint():
        return
    if status := subprocess.call([sys.executable, "-m", "workflow_scripts.check"]):
        sys.exit(status)
