import os
import shutil
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from pipeline.cli.app import main
from pipeline.sources.rooms.writing import write_rooms
from pipeline.sources.settings import RoomSettings
from pipeline.sources.web import Web, WebSettings
from tests.support.server import FileServer

# Tests run two at a time, reach no outside network, and never touch the user's own MLflow.
os.environ |= {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1", "no_proxy": "127.0.0.1"}
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "DVC_ROOT"):
    os.environ.pop(name, None)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """Real NYU files, which cannot be shipped. See docs/development.md."""
    if "PTSN_REFERENCE_DATA" not in os.environ:
        pytest.skip("PTSN_REFERENCE_DATA is not set")
    return Path(os.environ["PTSN_REFERENCE_DATA"])


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Builds a folder once for all of pytest's processes."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def make(name, build):
        with FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                shutil.rmtree(base / name, ignore_errors=True)
                build(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return make


@pytest.fixture(scope="session")
def rooms(made_once):
    """A small data set in NYU's three files. Read it, never change it."""
    settings = RoomSettings(train=4, test=2, frames=3, labelled=1)
    return made_once("rooms", lambda folder: write_rooms(folder, settings, workers=1))


@pytest.fixture
def server():
    with FileServer() as running:
        yield running


@pytest.fixture
def web():
    return Web(WebSettings(attempts=4, backoff_s=0, timeout_s=10))


@pytest.fixture
def tmp_path(tmp_path):
    """Frames are large, so no test leaves any behind."""
    yield tmp_path
    shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture
def ptsn(monkeypatch, capsys, tmp_path):
    """Runs a command in this process and in `tmp_path`, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["ptsn", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, errors = capsys.readouterr()
        assert bool(ended.value.code) == fails, (ended.value.code, errors)
        return out if "--json" in arguments else f"{out}{errors}{ended.value.code or ''}"

    return run
