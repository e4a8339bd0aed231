"""The `paper` and `labelled` profiles, against a local server that holds rendered rooms."""

import zipfile

import pandas as pd

from pipeline.sources.rooms.writing import LABELLED, RAW, SPLITS


def point_at(project, server, profile, **files):
    with project.params() as params:
        settings = params["profiles"][profile]
        settings["source"].update({key: server.serve(path) for key, path in files.items()})
        del settings["models"]["ptsn"]
    project.pick(profile)


def test_paper_fetches_only_what_it_samples_and_lists_what_is_damaged(
    project, server, rooms, tmp_path
):
    with zipfile.ZipFile(rooms / RAW) as whole, zipfile.ZipFile(tmp_path / RAW, "w") as damaged:
        names = [name for name in whole.namelist() if "room_0002" not in name]
        cut = [name for name in names if name.endswith(".ppm")][:3]  # one whole scene
        for name in names:
            data = whole.read(name)
            damaged.writestr(name, data[:1000] if name in cut else data, zipfile.ZIP_DEFLATED, 1)
    for frame in (project / "data/downloads").rglob("*.gz"):
        frame.unlink()
    point_at(
        project,
        server,
        "paper",
        raw=tmp_path / RAW,
        labelled=rooms / LABELLED,
        splits=rooms / SPLITS,
    )
    with project.params() as params:
        params["profile"]["source"]["max_missing_scenes"] = 0.3
        params["profile"]["split"]["validation"] = 0
    project.repro()

    sampled = pd.read_csv(project / "data/paper/sample/frames.csv")
    held = {path.name.rsplit(".", 2)[0] for path in (project / "data/downloads").rglob("*.gz")}
    assert held == {name.partition("/")[2] for name in [*sampled.rgb, *sampled.depth]}
    left_out = pd.read_csv(project / "data/paper/project/left_out.csv")
    assert list(left_out.cause) == ["the colour file holds 985 bytes of pixels, not 921600"] * 2
    page = (project / "data/paper/report/index.html").read_text()
    assert "Training folders that the source lacks: room_0002a." in page
    assert left_out.id[0] in page

    server.requests.clear()
    with project.params() as params:
        params["profile"]["sample"]["frames"] = 7
    assert project.repro("download") == {"sample", "download"}
    assert len(server.requests) == 1 + 2  # the archive's size, and one more pair


def test_labelled_trains_on_the_labelled_training_frames(project, server, rooms):
    point_at(project, server, "labelled", labelled=rooms / LABELLED, splits=rooms / SPLITS)
    project.repro("evaluate@mean")
    assert len(pd.read_csv(project / "data/labelled/sample/frames.csv")) == 3
    assert project.json("data/labelled/metrics/mean.json")["truth"]["paper"]["frames"] == 2
