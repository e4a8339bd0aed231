"""Results travel by `dvc push` and `dvc pull`."""

import pytest

from pipeline.files import sha256_of
from tests.support.project import Project


@pytest.mark.slow
def test_a_second_clone_gets_models_metrics_and_runs_but_no_frames(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "shared", str(tmp_path / "remote"))
    project.commit()
    project.run("dvc", "push")
    pushed = [path.read_bytes() for path in (tmp_path / "remote").rglob("*") if path.is_file()]
    assert not any(content.startswith((b"\x89HDF", b"PK", b"MATLAB")) for content in pushed)
    assert sum(map(len, pushed)) < 2e6  # two frames

    project.run("git", "clone", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    clone.run("dvc", "pull")
    weights = "data/demo/models/ptsn.safetensors"
    assert sha256_of(clone / weights) == sha256_of(project / weights)
    metrics = clone.json("data/demo/metrics/ptsn.json")
    assert [run["model"] for run in clone.runs()] == ["mean", "ptsn"]
    assert f"{metrics['paper']['abs_rel']:.3f}" in clone.run("ptsn", "compare")

    # The stores are rebuilt to the same bytes, so the pulled models stay current.
    assert not {"train@mean", "train@ptsn", "evaluate@ptsn"} & clone.repro()
    clone.repro("--force", "--single-item", "train@ptsn")
    assert sha256_of(clone / weights) == sha256_of(project / weights)
    assert len(clone.runs("ptsn")) == 1
