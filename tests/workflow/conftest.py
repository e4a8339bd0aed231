import pytest

from tests.support.project import ROOT, Project


@pytest.fixture(scope="session")
def finished(made_once):
    """The tiny demo after one `dvc repro`. Read it, never change it."""

    def build(folder):
        project = Project.create(folder / "project")
        (folder / "imports").mkdir()
        project.environment["IMPORTS_FOLDER"] = str(folder / "imports")
        project.environment["PYTHONPATH"] = str(ROOT / "tests/support")
        project.repro()

    return Project(made_once("finished", build) / "project")


@pytest.fixture
def project(finished, tmp_path):
    """A copy to change, at a path with a space and an accent."""
    copy = finished.copy_to(tmp_path / "my projét")
    with copy.params() as params:
        params["machine"]["live_tracking"] = False  # saves starting MLflow in every stage
    return copy
