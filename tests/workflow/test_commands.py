"""`ptsn`, as users call it."""

import numpy as np
import pandas as pd
from PIL import Image

from pipeline.dataset.store import Store
from pipeline.sources.manifest import read_manifest


def pixels(path):
    return np.asarray(Image.open(path))


def test_project_equals_the_toolbox_in_every_pixel(finished, reference, tmp_path):
    raw = reference / "nyu/raw"
    (depth,), (colour,) = raw.glob("*/*.pgm"), raw.glob("*/*.ppm")
    finished.run("ptsn", "project", depth, colour, "--out", tmp_path)
    for name in ("depth.png", "rgb.png"):
        assert np.array_equal(pixels(tmp_path / name), pixels(raw / "expected" / name))
    swapped = finished.error_of("ptsn", "project", colour, depth, "--out", tmp_path)
    assert swapped == "error: the depth file does not start with P5 640 480 65535"


def test_dump_writes_the_augmented_set_with_a_manifest(finished, tmp_path):
    finished.run("ptsn", "dump", "demo", "--augmented", "--out", tmp_path / "set")
    manifest = read_manifest(tmp_path / "set/manifest.csv")
    assert manifest.split.value_counts().to_dict() == {"train": 12, "test": 2, "validation": 1}
    frames = Store(finished / "data/stores/demo/frames")
    samples = pd.read_csv(finished / "data/demo/augment/samples.csv")
    assert samples.flip.any()
    for sample, row in zip(samples.itertuples(), manifest.itertuples(), strict=False):
        frame, step = frames[sample.frame], -1 if sample.flip else 1
        assert np.array_equal(pixels(row.depth), frame["depth"][:, ::step])
        assert np.array_equal(pixels(row.rgb), frame["rgb"]) == (sample.Index < len(frames))
        assert row.cx == (639 - frame["camera"][2] if sample.flip else frame["camera"][2])
    assert "is not empty" in finished.error_of("ptsn", "dump", "demo", "--out", tmp_path / "set")


def test_compare_names_a_run_that_does_not_exist(project):
    assert "no run is called pstn" in project.error_of("ptsn", "compare", "pstn")
