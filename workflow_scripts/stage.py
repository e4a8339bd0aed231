"""What every stage script stands on: its settings and its folders."""

import glob
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from pipeline.errors import PipelineError, errors_as_one_line
from pipeline.files import fingerprint
from pipeline.parallel import usable_cores
from pipeline.settings import parse
from workflow_scripts.inputs import Inputs
from workflow_scripts.params import MachineSettings, check_all_settings, load_yaml, look_up

# The project's own folder. A queued DVC experiment runs in a copy, but shares what is here.
HOME = Path(os.path.relpath(os.environ.get("DVC_ROOT", ".")))
JOB = "PTSN_CORES"  # set in a job of Snakemake, to its share of the cores
LINKS = "links-safe-to-delete"  # to the user's files, for DVC to watch; its errors show this name
LOCKS, DVC_LOCK = Path("data/.locks"), Path("dvc.lock")

_CHECKPOINTS = HOME / "data/checkpoints"


class Stage:
    def __init__(self, name: str, profile: str, model: str = "") -> None:
        self.name, self.profile, self.model = name, profile, model
        self.data, self.stores = Path("data", profile), Path("data/stores", profile)
        self.downloads = HOME / "data/downloads"
        self._params = load_yaml("params.yaml")
        self.machine = self.untracked("machine", MachineSettings)
        self.workers = self.machine.workers or int(os.environ.get(JOB) or usable_cores())
        if self._params["profile"]["name"] != profile:
            raise PipelineError(f"params.yaml no longer picks the profile {profile}; run again")

        declared = load_yaml("dvc.yaml")["stages"][name]["do"]
        if bool(model) != ("${key}" in declared["cmd"]):
            raise PipelineError(f"run this stage with: dvc repro {name}")
        self._keys = [self._resolve(key) for key in declared.get("params", [])]
        deps = [Path(self._resolve(path)) for path in declared["deps"]]
        self.inputs = Inputs(deps, self._keys, self._params)

    @property
    def checkpoints(self) -> Path:
        """Queued experiments may train one model side by side, so each has its own folder."""
        own = (
            ""
            if HOME.samefile(".")
            else f".{fingerprint(self._params['profile'], self.inputs.code)}"
        )
        return _CHECKPOINTS / self.profile / f"{self.model}{own}"

    def values(self, key: str) -> Any:
        """`profile.<key>` as written. A stage can read only what dvc.yaml says it does."""
        if f"profile.{key}" not in self._keys:
            raise LookupError(f"dvc.yaml does not list profile.{key} among this stage's params")
        return look_up(self._params, f"profile.{key}")

    def settings[T](self, key: str, kind: type[T]) -> T:
        return parse(kind, self.values(key), f"profile.{key}")

    def untracked[T](self, key: str, kind: type[T]) -> T:
        """Settings that cannot change this stage's outputs."""
        return parse(kind, look_up(self._params, key) or {}, key)

    def mark_downloads(self, folder: str) -> None:
        """DVC must never clear downloads, so it tracks just this, and reruns if it has gone."""
        mark = Path("data/downloads", folder, f".used-by-{self.profile}")
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.write_text(f"{self.profile}\n")

    def discard_checkpoints_once_accepted(self, output: Path) -> None:
        """Until dvc.lock lists this output, a kill would have DVC clear it and ask again."""
        digest = hashlib.md5(output.read_bytes(), usedforsecurity=False).hexdigest()
        (self.checkpoints / f"{digest}.md5").touch()

    def _resolve(self, template: str) -> str:
        """The few forms of DVC's interpolation that dvc.yaml uses."""
        item = self._params["profile"]["models"][self.model] if self.model else self.profile
        names = self._params | {"item": item, "key": self.model}
        return re.sub(r"\$\{(.+?)\}", lambda found: str(look_up(names, found[1])), template)


def users_path(text: str) -> Path:
    """A path as params.yaml gives it."""
    return HOME / os.path.expanduser(text)


def run(main: Callable[[Stage], None]) -> None:
    """Run a script as `python -m workflow_scripts.NAME PROFILE [MODEL]`."""
    name, arguments = Path(sys.argv[0]).stem, sys.argv[1:]
    with errors_as_one_line():
        check_all_settings()
        if len(arguments) not in (1, 2):
            raise PipelineError(f"run this stage with: dvc repro {name}")
        # Killing DVC alone leaves its stage running, and the next attempt must wait for that.
        rank = [os.environ["RANK"]] if "TORCHELASTIC_RUN_ID" in os.environ else []
        with FileLock(own := LOCKS / ".".join([name, *arguments, *rank])):
            accepted = DVC_LOCK.read_bytes() if DVC_LOCK.exists() else b""
            Path(f"{own}.{DVC_LOCK}").write_bytes(accepted)  # for `repair`
            _discard_checkpoints(accepted)
            stage = Stage(name, *arguments)
            main(stage)
            stage.inputs.confirm()


def _discard_checkpoints(accepted: bytes) -> None:
    for mark in glob.glob(f"{_CHECKPOINTS}/*/*/*.md5"):  # other jobs may be removing them too
        if Path(mark).stem.encode() in accepted:
            shutil.rmtree(Path(mark).parent, ignore_errors=True)
