"""Frames, stores, pyramids and batches."""

import os

import numpy as np
import pandas as pd
import pytest
import torch

from pipeline.dataset.building import build_store
from pipeline.dataset.frame import DepthRange, make_frame, to_millimetres
from pipeline.dataset.pyramid import PyramidSettings, make_target
from pipeline.dataset.store import Store
from pipeline.dataset.transforms import augment
from pipeline.errors import DamagedFrameError, PipelineError
from tests.support.frames import frame_of, store_of, training_data


def test_another_shape_is_scaled_once_and_padded_not_stretched():
    depth = np.full((720, 1280), 2.0)
    depth[260:460, 540:740] = 1.0
    frame = make_frame(np.full((720, 1280, 3), 99, np.uint8), (900, 900, 639.5, 359.5), depth=depth)
    rows, columns = np.nonzero(frame["depth"] == 1000)
    assert np.ptp(rows) == np.ptp(columns) == 99
    assert list(frame["window"]) == [60, 420, 0, 640]
    assert list(frame["camera"]) == [450, 450, 319.5, 239.5]
    assert set(np.unique(frame["depth"])) == {0, 1000, 2000}
    target = make_target(frame, PyramidSettings(fill="all"), DepthRange())
    assert not target[:16].any()
    assert target[16:112].all()


def test_what_millimetres_cannot_hold_is_missing_not_wrapped():
    assert list(to_millimetres(np.array([np.nan, np.inf, -1, 70, 1.2345]))) == [0, 0, 0, 0, 1235]


@pytest.mark.parametrize(
    ("fill", "rim", "hole"), [("none", 0, 0), ("rim", 3000, 0), ("all", 3000, 3000)]
)
def test_the_target_never_averages_in_a_hole_or_a_saturated_reading(fill, rim, hole):
    depth = np.zeros((480, 640))
    depth[44:471, 40:601] = 3
    depth[201:250, 301:350], depth[100:110:2, 100:110:2] = 0, 10
    target = make_target(frame_of(depth), PyramidSettings(fill=fill), DepthRange())
    assert target.shape == (128, 160)
    assert set(np.unique(target)) <= {0, 3000}
    assert (target[0, 0], target[60, 81]) == (rim, hole)


def _every_fifth_is_damaged(row):
    if row["n"] % 5 == 0:
        raise DamagedFrameError("broken")
    return {
        "depth": np.full((4, 4), row["n"], np.uint16),
        "rgb": np.full((4, 4, 3), row["n"], np.uint8),
    }


def test_a_store_skips_damaged_frames_and_is_the_same_on_any_number_of_cores(tmp_path):
    rows = pd.DataFrame({"id": map(str, range(40)), "scene": "s", "n": range(40)})
    for workers in (1, 3):
        _, left_out = build_store(tmp_path / str(workers), rows, _every_fifth_is_damaged, workers)
        assert list(left_out.id) == [str(n) for n in range(0, 40, 5)]
    for path in (tmp_path / "1").iterdir():
        assert path.read_bytes() == (tmp_path / "3" / path.name).read_bytes()
    store = Store(tmp_path / "3")
    for name in ("depth", "rgb"):
        assert [picture.max() for picture in store.read(name, [31, 0, 16])] == [39, 1, 21]


def test_a_cut_shard_is_named(tmp_path):
    store = store_of(tmp_path / "store", [frame_of(1.0)])
    os.truncate(tmp_path / "store/shard-000.h5", 5000)
    with pytest.raises(PipelineError, match=r"cannot read .*shard-000\.h5"):
        store[0]


def test_colour_changes_are_brightness_contrast_and_gain():
    image = torch.tensor([50, 150], dtype=torch.uint8).view(1, 1, 2, 1).expand(1, 1, 2, 3)
    (changed,) = augment([image], torch.tensor([[0, 1.2, 0.8, 1, 0.5, 2]]))
    assert changed.flatten().tolist() == pytest.approx([72, 36, 144, 168, 84, 255])


def test_a_flip_mirrors_every_level_and_the_target_together(tmp_path):
    data = training_data(tmp_path, [frame_of(np.linspace(1, 5, 640))], samples=12)
    ((levels, target),) = data.batches(
        [np.arange(12)], ("quarter", "half", "rgb"), torch.device("cpu")
    )
    flipped = list(data.samples.flip == 1)
    assert 0 < sum(flipped) < 12
    assert (target[:, 0, 0] > target[:, 0, -1]).tolist() == flipped
    for level, width in zip(levels, (160, 320, 640), strict=True):
        assert level.shape == (12, width * 3 // 4, width, 3)
        assert (level[:, 0, 0, 0] > level[:, 0, -1, 0]).tolist() == flipped
