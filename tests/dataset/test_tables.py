"""The split, the sample and the augmentation table."""

import numpy as np
import pandas as pd
import pytest

from pipeline.dataset.augment import AugmentSettings, plan_samples
from pipeline.dataset.sample import SampleSettings, sample_frames
from pipeline.dataset.split import SplitSettings, held_out, split_scenes
from pipeline.errors import PipelineError
from pipeline.sources.catalogue import as_catalogue
from pipeline.tables import read_table, write_table


def catalogue(sizes, split=""):
    rows = [
        (f"s{s}/{n}", f"s{s}", f"{s}.{n}-0") for s, size in enumerate(sizes) for n in range(size)
    ]
    return as_catalogue(
        pd.DataFrame(rows, columns=["id", "scene", "digest"]).assign(split=split), "files"
    )


def test_scenes_with_no_split_get_one_by_seed_whatever_their_order():
    frames = catalogue([2] * 50)
    scenes = split_scenes(frames, SplitSettings(validation=0.1))
    assert scenes.split.value_counts().to_dict() == {"train": 36, "test": 10, "validation": 4}
    assert scenes.equals(split_scenes(frames[::-1], SplitSettings(validation=0.1)))
    assert not scenes.equals(split_scenes(frames, SplitSettings(validation=0.1, seed=1)))


@pytest.mark.parametrize("splits", [["train", "train", "validation", "test"], ["train", "test"]])
def test_a_sources_own_split_is_kept(splits):
    assert list(split_scenes(catalogue([1] * len(splits), splits), SplitSettings()).split) == splits


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (
            catalogue([2, 1], ["train", "test", "test"]),
            "scene 's0' is in two splits: test and train",
        ),
        (catalogue([5]), "none of the 1 scene.s. is in the test split"),
        (catalogue([1, 1], "test"), "is in the train split"),
        (
            catalogue([1, 1], ["train", "test"]).assign(look="5a" * 32),
            "the same image, or nearly, is in two splits",
        ),
    ],
)
def test_a_split_that_would_leak_stops(frames, message):
    with pytest.raises(PipelineError, match=message):
        held_out(frames, split_scenes(frames, SplitSettings()))


def test_the_sample_is_balanced_nested_and_only_of_training_scenes():
    frames = catalogue([3, 100, 100, 100, 100])
    scenes = pd.DataFrame(
        {"scene": frames.scene.unique(), "split": ["train"] * 3 + ["validation", "test"]}
    )
    small, large, other, whole = (
        sample_frames(frames, scenes, SampleSettings(frames=count, seed=seed))
        for count, seed in ((20, 0), (44, 0), (44, 1), (999, 0))
    )
    assert sorted(large.scene.value_counts()) == [3, 20, 21]
    assert set(small.id) < set(large.id) != set(other.id)
    assert whole.scene.value_counts().to_dict() == {"s0": 3, "s1": 100, "s2": 100}


def test_the_augmented_set_has_each_frame_once_as_it_is():
    table = plan_samples(47_000, AugmentSettings(samples=120_000))
    plain, changed = table[:47_000], table[47_000:]
    assert len(table) == 120_000
    assert list(plain.frame) == list(range(47_000))
    assert (plain.iloc[:, 1:] == [0, 1, 1, 1, 1, 1]).all(axis=None)
    assert set(table.frame.value_counts()) == {2, 3}
    assert changed.flip.mean() == pytest.approx(0.5, abs=0.01)
    assert np.allclose(changed.iloc[:, 2:].agg(["min", "max"]).T, [0.8, 1.2], atol=1e-3)
    assert table.equals(plan_samples(47_000, AugmentSettings(samples=120_000)))
    assert not plan_samples(10, AugmentSettings(samples=100, flip=False)).flip.any()
    assert len(plan_samples(10, AugmentSettings(samples=5))) == 10


def test_names_stay_text_in_tables_and_spreadsheets(tmp_path):
    table = pd.DataFrame(
        {"scene": ["007", "NA", "", "=1+1", "'x", 'a,"b'], "fx": [0.1, np.nan] * 3}
    )
    write_table(tmp_path / "t.csv", table)
    assert read_table(tmp_path / "t.csv").equals(table)
    assert "\n'=1+1," in (tmp_path / "t.csv").read_text()
