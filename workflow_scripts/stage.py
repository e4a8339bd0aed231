"""What every stage script stands on: its settings, its folders, and a guard on its inputs."""

import glob
import hashlib
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from filelock import FileLock
from ruamel.yaml import YAML, YAMLError

from pipeline.errors import PipelineError, errors_as_one_line
from pipeline.files import fingerprint, sha256_of
from pipeline.settings import DEVICE, Count, NonNegative, Rule, parse
from workflow_scripts import PARENT, STARTED_NS

T = TypeVar("T")

# The project's own folder. A queued DVC experiment runs in a copy, but shares what is here.
HOME = Path(os.path.relpath(os.environ.get("DVC_ROOT", ".")))
CHECKED = Path("data/.checked")  # names the settings that last passed `check`
JOB = "PTSN_CORES"  # set in a job of Snakemake, to its share of the cores

_CHECKPOINTS = Path("data/checkpoints")
_TRACKER_PATIENCE_S = 600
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


class Stage:
    def __init__(self, name: str, profile: str, model: str = "") -> None:
        self.name, self.profile, self.model = name, profile, model
        self.data, self.stores = Path("data", profile), Path("data/stores", profile)
        self.checkpoints = _CHECKPOINTS / profile / model
        self.downloads = HOME / "data/downloads"
        self._params = load_yaml("params.yaml")
        self.machine = self.untracked("machine", MachineSettings)
        self.workers = self.machine.workers or _cores()
        if self._params["profile"]["name"] != profile:
            raise PipelineError(f"params.yaml no longer picks the profile {profile}; run again")

        declared = load_yaml("dvc.yaml")["stages"][name]["do"]
        self._keys = [self._resolve(key) for key in declared.get("params", [])]
        self._deps = [Path(self._resolve(path)) for path in declared["deps"]]
        self._watched: list[Path] = []
        self._inputs = self._snapshot(self._params)
        _refuse_edits(_touched_since_start(p for p in _files(self._deps) if p.suffix == ".py"))

    @property
    def code(self) -> str:
        """Names this stage's code."""
        return fingerprint(
            {name: self._inputs[name] for name in self._inputs if name[-3:] == ".py"}
        )

    def values(self, key: str) -> Any:
        """`profile.<key>` as written. A stage can read only what dvc.yaml says it does."""
        if f"profile.{key}" not in self._keys:
            raise LookupError(f"dvc.yaml does not list profile.{key} among this stage's params")
        return _look_up(self._params, f"profile.{key}")

    def settings(self, key: str, kind: type[T]) -> T:
        return parse(kind, self.values(key), f"profile.{key}")

    def untracked(self, key: str, kind: type[T]) -> T:
        """Settings that cannot change this stage's outputs."""
        return parse(kind, _look_up(self._params, key) or {}, key)

    def watch(self, files: Iterable[Path]) -> None:
        """Count the user's own files among the inputs, though dvc.yaml cannot name them."""
        self._watched += files

    def mark_downloads(self, folder: str) -> None:
        """DVC must never clear downloads, so it tracks just this, and reruns if it has gone."""
        mark = Path("data/downloads", folder, f".used-by-{self.profile}")
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.write_text(f"{self.profile}\n")

    def discard_checkpoints_once_accepted(self, output: Path) -> None:
        """Until dvc.lock lists this output, a kill would have DVC clear it and ask again."""
        digest = hashlib.md5(output.read_bytes(), usedforsecurity=False).hexdigest()
        (self.checkpoints / f"{digest}.md5").touch()

    def confirm_inputs(self) -> None:
        """DVC hashes inputs after a stage ends, so it would call a stale result current."""
        now = self._snapshot(load_yaml("params.yaml"))
        changed = [name for name in self._inputs | now if self._inputs.get(name) != now.get(name)]
        _refuse_edits(changed + _touched_since_start(self._watched))

    def tracked(self, always: bool = False) -> AbstractContextManager[None]:
        """Jobs of Snakemake may be on other machines, so they leave MLflow's store to it."""
        return publishing(always or (self.machine.live_tracking and JOB not in os.environ))

    def _resolve(self, template: str) -> str:
        """The few forms of DVC's interpolation that dvc.yaml uses."""
        item = self._params["profile"]["models"][self.model] if self.model else self.profile
        names = self._params | {"item": item, "key": self.model}
        return re.sub(r"\$\{(.+?)\}", lambda found: str(_look_up(names, found[1])), template)

    def _snapshot(self, params: dict[str, Any]) -> dict[str, object]:
        files = {str(path): _signature(path) for path in _files(self._deps)}
        return files | {key: _look_up(params, key) for key in ("profile.name", *self._keys)}


def run(main: Callable[[Stage], None]) -> None:
    """Run a script as `python -m workflow_scripts.NAME PROFILE [MODEL]`."""
    name, arguments = Path(sys.argv[0]).stem, sys.argv[1:]
    with errors_as_one_line():
        check_all_settings()
        if len(arguments) != (
            2 if "key" in load_yaml("dvc.yaml")["stages"][name]["do"]["cmd"] else 1
        ):
            raise PipelineError(f"run this stage with: dvc repro {name}")
        # Killing DVC alone leaves its stage running, and the next attempt must wait for that.
        rank = [os.environ["RANK"]] if "TORCHELASTIC_RUN_ID" in os.environ else []
        with FileLock(Path("data/.locks", ".".join([name, *arguments, *rank]))):
            _discard_accepted_checkpoints()
            stage = Stage(name, *arguments)
            main(stage)
            stage.confirm_inputs()


@contextmanager
def publishing(to_mlflow: bool) -> Iterator[None]:
    """Publish run records meanwhile, from a process that can neither stall nor fail this."""
    command = [sys.executable, "-m", "workflow_scripts.track"]
    command += [] if to_mlflow else ["--journal-only"]
    tracker = subprocess.Popen(command, stdin=subprocess.PIPE)
    try:
        yield
    finally:
        try:
            tracker.communicate(b"end", timeout=_TRACKER_PATIENCE_S)
        except subprocess.TimeoutExpired:
            tracker.kill()


def follow_parent(signal_number: int) -> None:
    """Send this process a signal when the one that started it has gone."""

    def watch() -> None:
        while os.getppid() == PARENT:
            time.sleep(0.2)
        os.kill(os.getpid(), signal_number)

    if "DVC_STAGE" in os.environ:  # started by hand, a script may outlive its shell
        threading.Thread(target=watch, daemon=True).start()


def load_yaml(name: str) -> dict[str, Any]:
    """With DVC's own parser: PyYAML would read 1e-4 as text."""
    try:
        return YAML(typ="safe").load(Path(name))
    except YAMLError as error:
        raise PipelineError(f"{name} is not valid YAML: {error}") from None


def settings_fingerprint() -> str:
    return fingerprint(repr(load_yaml("params.yaml")))


def check_all_settings() -> None:
    """A slip in a late stage's settings stops the first stage.

    The check imports every stage's code, so it has a process of its own.
    """
    if CHECKED.exists() and CHECKED.read_text() == settings_fingerprint():
        return
    if status := subprocess.call([sys.executable, "-m", "workflow_scripts.check"]):
        sys.exit(status)


def _discard_accepted_checkpoints() -> None:
    lock = Path("dvc.lock")
    accepted = lock.read_bytes() if lock.exists() else b""
    for mark in glob.glob(f"{_CHECKPOINTS}/*/*/*.md5"):  # other jobs may be removing them too
        if Path(mark).stem.encode() in accepted:
            shutil.rmtree(Path(mark).parent, ignore_errors=True)


def _cores() -> int:
    if JOB in os.environ:
        return int(os.environ[JOB])
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _look_up(values: Any, key: str) -> Any:
    for part in key.split("."):
        values = values.get(part) if isinstance(values, dict) else None
    return values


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


def _refuse_edits(names: list[str]) -> None:
    if names:
        raise PipelineError(
            f"{names[0]} changed while this stage ran; run again to use the new one"
        )
