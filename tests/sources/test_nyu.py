"""Which raw frames may be trained on, and reading the labelled file."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io.matlab import matfile_version

from pipeline.dataset.frame import region
from pipeline.dataset.sample import SampleSettings, sample_frames
from pipeline.dataset.split import SplitSettings, split_scenes
from pipeline.errors import PipelineError
from pipeline.kinect.calibration import CROP
from pipeline.sources import nyu
from pipeline.sources.catalogue import as_catalogue
from pipeline.sources.reading import read_for_scoring
from pipeline.sources.rooms.writing import LABELLED, SPLITS


def members(**times):
    """For each folder, the seconds of its depth files and of its colour files."""
    rows = [
        (folder, f"{kind}-{second:.6f}-1.{ending}")
        for folder, streams in times.items()
        for (kind, ending), seconds in zip((("d", "pgm"), ("r", "ppm")), streams, strict=True)
        for second in seconds
    ]
    return pd.DataFrame(rows, columns=["folder", "name"])


def labelled_from(*rows):
    return as_catalogue(pd.DataFrame(rows, columns=["folder", "scene", "split"]), "labelled")


def test_a_folder_takes_the_split_of_its_labelled_frames_never_of_its_name():
    frames = labelled_from(
        ("bookstore_0001a", "bookstore_0001", "test"),
        ("bookstore_0001d", "bookstore_0000", "train"),
        ("nyu_office_0", "office_0000", "train"),
        ("bedroom_0010", "living_room_0000", "train"),
        ("in_both", "kitchen_0003", "train"),
        ("in_both", "kitchen_0004", "test"),
    )
    assert nyu.training_folders(frames) == {
        "bookstore_0001d": "bookstore_0000",
        "nyu_office_0": "office_0000",
        "bedroom_0010": "living_room_0000",
    }


def test_the_real_folders_give_249_and_215_scenes(reference):
    real = pd.read_csv(reference / "nyu/raw/folders.csv")
    frames = labelled_from(*real.dropna().to_numpy())
    folders = nyu.training_folders(frames)
    assert len(folders) == 284
    assert not {"living_room_0043c", "basement_0001c", "bookstore_0001a"} & set(folders)
    pairs, _ = nyu.catalogue_raw(members(**dict.fromkeys(folders, ([1], [1]))), folders, 33, 0)
    catalogue = pd.concat([frames, pairs])
    scenes = split_scenes(catalogue, SplitSettings(validation=0))
    assert scenes.split.value_counts().to_dict() == {"train": 249, "test": 215}
    assert set(sample_frames(catalogue, scenes, SampleSettings()).folder) == set(folders)


def test_pairs_never_cross_folders_and_what_is_missing_is_named():
    found = members(a=([9.01], [9.0]), b=([2.0, 9.0], [2.0]), no_colour=([2.0], []))
    folders = {"a": "A", "b": "B", "no_colour": "B", "absent": "C"}
    pairs, summary = nyu.catalogue_raw(found, folders, 33, max_missing_scenes=0.4)
    assert list(zip(pairs.depth, pairs.rgb, strict=True)) == [
        ("a/d-9.010000-1.pgm", "a/r-9.000000-1.ppm"),
        ("b/d-2.000000-1.pgm", "b/r-2.000000-1.ppm"),
    ]
    assert summary == {
        "depth_frames": 4,
        "unpaired": {"its folder has no colour file": 1, "no colour frame within 33 ms": 1},
        "missing_folders": ["absent"],
        "folders_without_pairs": ["no_colour"],
        "missing_scenes": ["C"],
    }
    with pytest.raises(PipelineError, match="1 of the 3 training scenes, such as C"):
        nyu.catalogue_raw(found, folders, 33, max_missing_scenes=0.3)


def test_a_source_with_no_frames_never_falls_back_on_the_labelled_ones():
    with pytest.raises(PipelineError, match="no usable frame of 1 of the 1"):
        nyu.catalogue_raw(members(), {"a": "A"}, 33, max_missing_scenes=1)


def test_labelled_pictures_are_transposed_not_rotated(rooms):
    row = nyu.catalogue_labelled(rooms / LABELLED, rooms / SPLITS).iloc[1].to_dict()
    frame = read_for_scoring(row)
    with h5py.File(rooms / LABELLED, locking=False) as file:
        assert np.array_equal(frame["rgb"][100, :, 2], file["images"][1, 2, :, 100])
        assert frame["filled"][100] == pytest.approx(1000 * file["depths"][1, :, 100], abs=0.51)


def test_rendered_rooms_survive_the_kinects_optics(rooms):
    """Depth seen by one distorting camera, once projected, matches the truth of the other."""
    assert matfile_version(rooms / LABELLED) == (2, 0)  # MATLAB 7.3
    for row in nyu.catalogue_labelled(rooms / LABELLED, rooms / SPLITS).to_dict("records"):
        frame = read_for_scoring(row)
        measured = frame["depth"] > 0
        error = abs(frame["depth"][measured] / frame["filled"][measured] - 1)
        assert np.percentile(error, 95) < 0.03  # disparity comes in whole steps
        assert 0.6 < measured[region(frame["window"], CROP)].mean() < 0.99
        assert not measured[:20].any()


def test_a_recording_that_passes_through_a_validation_scene_is_not_sampled():
    frames = labelled_from(("a", "A", "train"), ("both", "A", "train"), ("both", "B", "train"))
    found = members(a=([1], [1]), both=([1], [1]))
    pairs, _ = nyu.catalogue_raw(found, nyu.training_folders(frames), 33, 0)
    scenes = pd.DataFrame({"scene": ["A", "B"], "split": ["train", "validation"]})
    catalogue = pd.concat([frames, pairs], ignore_index=True)
    assert list(sample_frames(catalogue, scenes, SampleSettings()).folder) == ["a"]
