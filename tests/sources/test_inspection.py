import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pipeline.dataset.looks import across_groups, look_of
from pipeline.errors import PipelineError
from pipeline.sources.video import cut_video
from tests.support.frames import write_pair
from tests.support.photos import picture


@pytest.fixture
def check(ptsn):
    """Four sound frames on lines 2 to 5, of which the last is for test."""
    splits = ["train"] * 3 + ["test"]
    rows = [f"{write_pair(Path(), n, n)},s{n},{split}" for n, split in enumerate(splits)]
    Path("frames.csv").write_text("\n".join(["rgb,depth,scene,split", *rows]))
    return lambda *more, fails: json.loads(
        ptsn("check", "frames.csv", "--json", *more, fails=fails)
    )


def depth(number, values, dtype=np.uint16, size=(48, 64)):
    Image.fromarray(np.full(size, values, dtype)).save(f"{number}_depth.png")


def test_a_sound_set_is_described(check):
    assert check(fails=False) == {
        "frames": 4,
        "scenes": 4,
        "splits": {"train": 3, "test": 1},
        "sizes": {"64×48": 4},
        "median_depth_m": pytest.approx(2.5, abs=0.1),
        "camera_known": False,
        "problems": [],
    }


def near_copy():
    darker = (picture(320, 240) * 0.8).astype(np.uint8)
    Image.fromarray(picture()).save("1.png")
    Image.fromarray(darker[:, 2:]).resize((64, 48)).save("3.png", format="jpeg", quality=70)


def shared_scene():
    Path("frames.csv").write_text(Path("frames.csv").read_text().replace("s1", "S3"))


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda: Path("1.png").unlink(), "1.png does not exist"),
        (lambda: Path("1.png").write_text("x"), "cannot read 1.png"),
        (lambda: depth(1, 2000, size=(24, 32)), "1.png is 64×48, but its depth is 32×24"),
        (lambda: depth(1, 0), "has no reading"),
        (lambda: depth(1, 3), "the median depth is 0.003 m; state its depth_scale"),
        (lambda: depth(1, 99, np.uint8), "has 8 bits, so it needs a depth_scale"),
        (shared_scene, "scene 'S3' is in two splits"),
        (near_copy, "or nearly, is in two splits: line 5 (test) and"),
    ],
)
def test_each_problem_is_found_with_its_line(check, spoil, problem):
    spoil()
    (found,) = check(fails=True)["problems"]
    assert problem in found
    assert "line 3" in found


def test_a_unit_that_puts_the_whole_set_out_of_range_is_found(check):
    for number in range(4):
        depth(number, 15_000)  # 3 m, at 5000 to the metre
    assert "the median depth is 15 m" in check(fails=True)["problems"][0]
    check("--max-depth", 40, fails=False)


def test_with_a_fixed_camera_only_the_very_same_image_is_a_leak(check):
    near_copy()
    check("--fixed-camera", fails=False)
    Path("3.png").write_bytes(Path("1.png").read_bytes())
    assert "is in two splits" in check("--fixed-camera", fails=True)["problems"][0]


def test_no_two_real_scenes_look_alike(reference):
    table = pd.read_csv(reference / "nyu/labelled/frames.csv")
    looks = [look_of(np.asarray(Image.open(reference / "nyu/labelled" / p))) for p in table.rgb]
    assert all(looks)
    assert not list(across_groups(looks, table.scene))


def test_one_video_is_cut_into_blocks_with_gaps_and_no_repeated_view():
    ids = sorted(f"frame{n}.png" for n in range(200))  # frame10 comes before frame2
    numbers = [int(name[5:-4]) for name in ids]
    looks = [look_of(picture(seed=3 if n == 105 else n)) for n in numbers]
    frames = pd.DataFrame({"id": ids, "n": numbers, "scene": "walk", "split": "", "look": looks})
    blocks = cut_video(frames).groupby("scene").n.agg(["min", "max", "count"])
    assert blocks["min"].tolist() == list(range(0, 200, 20))
    assert (blocks["min"][1:].to_numpy() - blocks["max"][:-1].to_numpy()).tolist() == [5] * 9
    assert blocks["count"].tolist() == [16] * 5 + [15] + [16] * 3 + [20]
    assert cut_video(frames.assign(split="train")) is None
    with pytest.raises(PipelineError, match="the same view nearly throughout"):
        cut_video(frames.assign(look=looks[0]))
