import json

import h5py
import numpy as np
import pytest
from PIL import Image

from pipeline.dataset.frame import region
from pipeline.dataset.split import SplitSettings, split_scenes
from pipeline.errors import PipelineError
from pipeline.sources.layouts import read_layout
from pipeline.sources.linked import catalogue_files
from pipeline.sources.reading import read_for_training
from tests.support.photos import picture

FOLDERS = ("cafe_0001a", "cafe_0001b", "living_room_0004")
TEST_NUMBERS = (8, 9, 13)
MM = np.full((48, 64), 4000, np.uint16)


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def bts(root):
    places = [(f"sync/{folder}", 0) for folder in FOLDERS]
    places += [("official_splits/test/kitchen", number) for number in TEST_NUMBERS]
    for folder, number in [*places, ("official_splits/train/kitchen", 2)]:
        write(root / folder / f"rgb_{number:05}.jpg", picture())
        write(root / folder / f"sync_depth_{number:05}.png", MM)


def densedepth(root):
    for folder in FOLDERS:
        write(root / f"data/nyu2_train/{folder}_out/1.jpg", picture())
        write(root / f"data/nyu2_train/{folder}_out/1.png", np.full((48, 64), 102, np.uint8))
    for number in TEST_NUMBERS:
        write(root / f"data/nyu2_test/{number:05}_colors.png", picture())
        write(root / f"data/nyu2_test/{number:05}_depth.png", MM)


def fastdepth(root):
    names = [f"train/{folder}/00001" for folder in FOLDERS]
    for name in names + [f"val/official/{number:05}" for number in TEST_NUMBERS]:
        (path := root / f"nyudepthv2/{name}.h5").parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(path, "w") as file:
            file["rgb"], file["depth"] = picture().transpose(2, 0, 1), MM / np.float32(1000)


def frames_of(folder, links):
    catalogue = catalogue_files(read_layout(folder), links, 1)
    return catalogue, [read_for_training(row) for row in catalogue.to_dict("records")]


@pytest.mark.parametrize("layout", [bts, densedepth, fastdepth])
def test_each_copy_of_nyu_gives_its_scenes_splits_and_metres(tmp_path, layout):
    layout(tmp_path / "nyu")
    catalogue, frames = frames_of(tmp_path / "nyu", tmp_path / "links")
    assert catalogue.groupby(["split", "scene"]).size().to_dict() == {
        ("test", "test_0008"): 2,
        ("test", "test_0013"): 1,
        ("train", "cafe_0001"): 2,
        ("train", "living_room_0004"): 1,
    }
    for frame in frames:
        assert (frame["depth"] == 4000).all()
        assert abs(frame["rgb"][5::10, 5::10] - picture().astype(int)).mean() < 15


def test_another_folder_is_refused_with_the_layouts_names(tmp_path):
    write(tmp_path / "holiday/1.jpg", picture())
    with pytest.raises(PipelineError, match="Washington, BTS, DenseDepth or FastDepth"):
        read_layout(tmp_path)


def test_real_bts_frames_pass_the_check(reference, ptsn):
    facts = json.loads(ptsn("check", reference / "nyu/layouts/bts", "--json"))
    assert (facts["frames"], facts["scenes"], facts["camera_known"]) == (3, 1, True)
    assert 1 < facts["median_depth_m"] < 6


def test_real_washington_crops_keep_their_shape_and_holes_and_split_by_object(reference, tmp_path):
    catalogue, frames = frames_of(reference / "washington", tmp_path)
    scenes = split_scenes(catalogue, SplitSettings())
    assert list(scenes.scene) == ["apple_1", "ball_1", "bowl_1", "cell_phone_1"]
    assert sorted(scenes.split) == ["test", "train", "train", "validation"]
    apple = frames[0]["depth"][region(frames[0]["window"])]  # 78×84, cut at 276, 212
    assert apple.shape == (480, 446)
    assert 0 < (apple == 0).mean() < 0.5
    assert 500 < np.median(apple) < 1000
    assert catalogue.loc[0, ["fx", "cx", "cy"]].tolist() == [570.3, 44, 28]
