"""Only what changed reruns, through the real `dvc` and `snakemake`."""

import json
import re
import shutil

import pandas as pd
import pytest

from tests.support.frames import write_manifest, write_pair

DATA_STAGES = {"fetch", "split", "holdout", "sample", "download", "project", "augment", "pyramid"}


def test_a_second_run_does_nothing_even_on_another_machine(project):
    with project.params() as params:
        params["machine"]["workers"], params["web"]["connections"] = 1, 2
    project.edit_code("pipeline/tracking/publishing.py")
    assert project.repro() == set()
    assert project.is_up_to_date()


def test_a_learning_rate_reruns_one_model_and_the_old_one_comes_back_from_the_cache(project):
    before = (project / "params.yaml").read_text()
    with project.params() as params:
        params["profile"]["models"]["ptsn"]["learning_rate"] = 0.0123
    assert project.repro() == {"train@ptsn", "evaluate@ptsn", "report"}
    table = project.run("ptsn", "compare", "ptsn")
    (differing,) = table.split("\n\n")[2].splitlines()
    assert differing.split()[::2] == ["learning_rate", "0.0123"]

    (project / "params.yaml").write_text(before)
    (project / "mlflow.db").unlink()
    assert project.repro() == {"report"}
    assert (project / "mlflow.db").exists()
    assert [run["model"] for run in project.runs() if run["metrics"]] == ["mean", "ptsn", "ptsn"]


def test_another_seed_retrains_no_other_model_and_joins_its_variant(project):
    with project.params() as params:
        models = params["profile"]["models"]
        models["again"] = dict(models["ptsn"], seed=1)
    assert project.repro() == {"train@again", "evaluate@again", "report"}
    assert "ptsn (2 seeds)" in (project / "data/demo/report/index.html").read_text()

    mean, ptsn, again = project.runs()
    facts = ptsn["uncertainty"]["test"]
    assert facts == again["uncertainty"]["test"]
    assert (facts["seeds"], facts["one_seed"]) == (2, False)
    scores = [run["metrics"]["test"]["paper"]["rmse"] for run in (mean, ptsn, again)]
    value, low, high = facts["differences"]["rmse"]
    assert low < value < high
    assert value == pytest.approx(sum(scores[1:]) / 2 - scores[0])

    # As on a shared server, where the records are somebody else's. The first named is the baseline.
    for folder in ("data/runs/training", "data/runs/scores", "data/demo"):
        shutil.rmtree(project / folder)
    table = project.run("ptsn", "compare", "again", "mean")
    assert re.search(r"minus \(\* excludes 0\) +again", table)
    assert re.search(r"rests on +one seed", table)


def test_an_augmentation_setting_leaves_the_stores_alone(project):
    with project.params() as params:
        params["profile"]["augment"]["colour"] = 0.1
    ran = project.repro("train@ptsn")
    assert ran == {"augment", "train@ptsn"}


def test_scoring_again_retrains_nothing_and_keeps_the_earlier_scores(project):
    first = project.json("data/demo/metrics/mean.json")["paper"]
    with project.params() as params:
        params["profile"]["evaluate"]["mirror"] = True
    assert project.repro() == {"evaluate@mean", "evaluate@ptsn", "report"}
    second = project.json("data/demo/metrics/mean.json")["paper"]

    earlier, later = project.runs("mean", "--all-scorings")
    assert earlier["run"] == later["run"]
    assert (
        earlier["metrics"]["test"]["paper"] == first != second == later["metrics"]["test"]["paper"]
    )
    assert "mirror-averaged" in project.run("ptsn", "compare")
    assert [run["parameters"]["evaluate.mirror"] for run in (earlier, later)] == [False, True]


def test_an_edit_to_the_protocols_or_the_report_retrains_nothing(project):
    project.edit_code("pipeline/report/templates/page.html")
    assert project.repro() == {"report"}
    project.edit_code("pipeline/evaluation/protocols.py")
    assert project.repro() == {"evaluate@mean", "evaluate@ptsn", "report"}


def test_an_edit_to_one_method_outdates_only_its_models(project):
    project.edit_code("pipeline/models/mean/model.py")
    assert set(json.loads(project.run("dvc", "status", "--json"))) == {
        "train@mean",
        "evaluate@mean",
    }


@pytest.fixture
def photos(project, tmp_path):
    """The folder of the manifest that `project` is set to train on."""
    (project / "data/manifest.csv").symlink_to(write_manifest(tmp_path / "photos"))
    with project.params() as params:
        params["profiles"]["custom"]["sample"]["frames"] = None
        del params["profiles"]["custom"]["models"]["ptsn"]
    project.pick("custom")
    return tmp_path / "photos"


@pytest.mark.slow
def test_a_manifests_images_are_inputs_and_profiles_keep_their_results(project, photos):
    assert project.repro() >= DATA_STAGES
    assert project.is_up_to_date()
    scene_of = pd.read_csv(project / "data/custom/split/scenes.csv").groupby("split").scene.first()

    write_pair(photos, f"{scene_of['test']}_0", seed=100)
    assert project.repro() == {"fetch", "split", "sample", "holdout", "evaluate@mean", "report"}
    write_pair(photos, f"{scene_of['train']}_0", seed=101)
    assert project.repro("train@mean") == DATA_STAGES - {"holdout"} | {"train@mean"}
    project.repro()

    for profile in ("demo", "custom"):
        project.pick(profile)
        assert project.repro() == set()


@pytest.mark.slow
def test_a_manifests_images_can_be_deleted_and_moved(project, photos, tmp_path):
    project.repro("fetch")

    # A pair is deleted, with its row.
    *rows, last = (photos / "frames.csv").read_text().splitlines()
    (photos / "frames.csv").write_text("\n".join(rows))
    (photos / last.split(",")[0]).unlink()
    assert project.repro("fetch") == {"fetch"}

    # The manifest's link is turned to a folder with the same text, or to where it has moved.
    for change, folder in ((shutil.copytree, tmp_path / "copy"), (shutil.move, tmp_path / "moved")):
        change((project / "data/manifest.csv").resolve().parent, folder)
        (project / "data/manifest.csv").unlink()
        (project / "data/manifest.csv").symlink_to(folder / "frames.csv")
        project.run("python", "-m", "workflow_scripts.repair")  # as `make repro` does
        assert project.repro("fetch") == {"fetch"}
    project.run("python", "-m", "workflow_scripts.repair")
    assert project.repro("fetch") == set()
    assert len(list(photos.iterdir())) == len(list(folder.iterdir())) == 20


def test_snakemake_runs_the_same_graph_to_the_same_tables(project, finished):
    for folder in ("data/demo", "data/stores", "data/downloads", ".dvc/cache"):
        shutil.rmtree(project / folder)
    (project / "dvc.lock").unlink()
    project.run("snakemake", "-c2")
    assert project.is_up_to_date()
    tables = [
        *(finished / "data/demo").glob("*/*.csv"),
        *(finished / "data/stores").glob("demo/*/*.csv"),
    ]
    assert len(tables) >= 10
    for table in tables:
        assert (project / table.relative_to(finished.root)).read_bytes() == table.read_bytes(), (
            table
        )

    with project.params() as params:
        params["profile"]["split"]["validation"] = 0.5
    assert "Scenes: 2 " in project.run("snakemake", "-c2", "split")


def test_an_experiment_sets_a_parameter(project):
    project.commit()
    project.run("dvc", "exp", "run", "-S", "profile.models.ptsn.learning_rate=1e-4")
    assert project.json("data/demo/training/ptsn/record.json")["settings"]["learning_rate"] == 1e-4
    assert "0.0001" in project.run("dvc", "exp", "show", "--csv")
    assert project.run("git", "ls-files", "data") == "data/README.md\n"
    assert "profile: *demo" in (project / "params.yaml").read_text()
    project.pick("paper")
    assert "fetch@paper" in project.run("dvc", "stage", "list", "--name-only")


@pytest.mark.slow
def test_an_experiment_in_a_temporary_copy_keeps_its_run(finished, tmp_path):
    project = finished.copy_to(tmp_path / "plain")  # DVC cannot do this under an accented path
    project.commit()
    project.run("dvc", "exp", "run", "--temp", "-S", "profile.augment.seed=7", "train@mean")
    assert [run["parameters"]["data.augment.seed"] for run in project.runs("mean")] == ["0", "7"]


def test_files_that_come_to_a_folder_or_go_are_noticed(project, tmp_path):
    def add(number):
        folder = tmp_path / f"sync/kitchen_{number:04}"
        rgb, depth = (folder / name for name in write_pair(folder, "new", number).split(","))
        return rgb.rename(folder / "rgb_1.jpg"), depth.rename(folder / "sync_depth_1.png")

    def frames_listed():
        assert project.repro("fetch") == {"fetch"}
        return len(pd.read_csv(project / "data/custom/fetch/catalogue.csv"))

    files = [*add(1), *add(2)]
    with project.params() as params:
        params["profiles"]["custom"]["source"] = {"folder": str(tmp_path / "sync")}
    project.pick("custom")
    assert frames_listed() == 2
    assert project.repro("fetch") == set()
    added = add(3)
    assert frames_listed() == 3
    for file in added:
        file.unlink()
    assert frames_listed() == 2
    (broken := tmp_path / "sync/old").symlink_to("nowhere")
    project.run("python", "-m", "workflow_scripts.repair")
    assert f"{broken} is a broken link" in project.error_of("dvc", "repro", "fetch")
    assert sorted(tmp_path.glob("sync/*/*")) == files
