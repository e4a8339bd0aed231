import numpy as np
import pytest
from PIL import Image

from pipeline.errors import DamagedFrameError, PipelineError
from pipeline.sources.linked import catalogue_files
from pipeline.sources.manifest import read_manifest
from pipeline.sources.reading import read_for_scoring, read_for_training
from tests.support.frames import write_pair

CLEAN = """rgb,depth,scene,split,fx
p/a.png,p/a_depth.png,007,train,518.5
p/b.png,p/b_depth.png,NA,test,518.5
"""


@pytest.fixture
def manifest(tmp_path):
    for seed, name in enumerate("ab"):
        write_pair(tmp_path / "p", name, seed)

    def write(text):
        (tmp_path / "frames.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "frames.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("518.5", "518,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("rgb,depth,scene", '"RGB","Depth",SCENE').replace("test", "Test"),
        "My frames, January\n\n" + CLEAN.replace("\n", ",,\n,,,\n\n"),
        CLEAN.replace("p/", ".\\p\\"),
    ],
    ids=range(8),
)
def test_as_people_save_it_reads_like_a_clean_one(manifest, text):
    clean = read_manifest(manifest(CLEAN))
    assert list(clean.scene) == ["007", "NA"]
    assert read_manifest(manifest(text)).drop(columns="place").equals(clean.drop(columns="place"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("scene", "room"), "no header names the columns rgb, depth and scene"),
        (CLEAN.replace("NA", ""), "line 3: the scene cell is empty"),
        (CLEAN.replace("test", "tset"), "line 3: split must be train, validation or test"),
        (CLEAN.replace("test", ""), "line 3: some rows have a split and some have none"),
        (CLEAN.replace("p/b.png", "p/a.png"), "line 3: p/a.png is also on line 2"),
        (CLEAN.replace("518.5", "518,5"), "line 2: it has more cells than the header"),
        (CLEAN.replace("518.5", "-1"), "line 2: fx must be a positive number"),
        (CLEAN.replace("fx", "Depth scale").replace("518.5", "1.000"), "'1.000' is ambiguous"),
        (CLEAN.replace("fx", "split"), "two split columns"),
        (CLEAN.encode("utf-16"), "is not UTF-8 text"),
        ("rgb,depth,scene\n", "lists no frames"),
    ],
    ids=range(11),
)
def test_a_fault_is_named_with_its_line(manifest, text, message):
    with pytest.raises(PipelineError, match=message):
        read_manifest(manifest(text))


def test_one_room_spelt_two_ways_is_one_scene(manifest):
    table = read_manifest(manifest(CLEAN.replace("007", "Café").replace("NA", "cafe\u0301")))
    assert list(table.scene) == ["Café", "Café"]


def row_with(tmp_path, depth, name="d.png", scale=""):
    write_pair(tmp_path, "a", 0)
    np.save(tmp_path / name, depth) if name.endswith(".npy") else Image.fromarray(depth).save(
        tmp_path / name
    )
    (tmp_path / "m.csv").write_text(f"rgb,depth,scene,depth_scale\na.png,{name},s,{scale}\n")
    return (
        catalogue_files(read_manifest(tmp_path / "m.csv"), tmp_path / "links", 1).iloc[0].to_dict()
    )


@pytest.mark.parametrize(
    ("value", "name", "scale"),
    [
        (np.uint8(102), "d.png", 25.5),  # DenseDepth's training folder
        (np.uint16(4000), "d.png", ""),  # and its test folder
        (np.uint16(20_000), "d.png", 5000),
        (np.float32(4), "d.tiff", ""),
        (np.float64(4), "d.npy", ""),
    ],
)
def test_four_metres_reads_as_four_metres(tmp_path, value, name, scale):
    frame = read_for_training(row_with(tmp_path, np.full((48, 64), value), name, scale))
    assert (frame["depth"] == 4000).all()


@pytest.mark.parametrize(
    ("depth", "message"),
    [
        (np.ones((48, 64), np.uint8), "has 8 bits, so it needs a depth_scale"),
        (np.ones((24, 32), np.uint16), "a.png is 64×48, but its depth is 32×24"),
        (np.ones((48, 64, 3), np.uint8) * np.uint8([1, 2, 3]), "is a colour picture"),
    ],
)
def test_depth_that_would_be_misread_stops_the_run(tmp_path, depth, message):
    with pytest.raises(PipelineError, match=message) as error:
        read_for_training(row_with(tmp_path, depth))
    assert not isinstance(error.value, DamagedFrameError)


def test_a_damaged_image_is_left_out_of_training_but_stops_scoring(tmp_path):
    row = row_with(tmp_path, np.ones((48, 64), np.uint16))
    (tmp_path / "a.png").write_bytes((tmp_path / "a.png").read_bytes()[:2000])
    with pytest.raises(PipelineError, match="changed since it was listed"):
        read_for_training(row)
    row = (
        catalogue_files(read_manifest(tmp_path / "m.csv"), tmp_path / "links", 1).iloc[0].to_dict()
    )
    with pytest.raises(DamagedFrameError, match=r"cannot read a\.png"):
        read_for_training(row)
    with pytest.raises(PipelineError, match=r"the held-out frame a\.png is damaged"):
        read_for_scoring(row)
