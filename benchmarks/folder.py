"""`ptsn predict` on folders of real frames, against the same steps one photo after another.

Run as `python -m benchmarks.folder MODEL`. Needs the reference files.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.costs import cost_of
from benchmarks.support import reference
from tests.support.project import Project

ONE_BY_ONE = """
import pathlib, sys, PIL.Image
from pipeline.inference.estimator import DepthEstimator
model, photos, out = sys.argv[1:]
estimate = DepthEstimator(model)
for photo in pathlib.Path(photos).iterdir():
    PIL.Image.fromarray((1000 * estimate(photo)).astype("u2")).save(f"{out}/{photo.stem}.png")
"""


def measured(*command):
    cost = cost_of(Project(Path.cwd()), *command)
    return f"{cost.seconds:.1f} s, {cost.peak_mb:.0f} MB"


if __name__ == "__main__":
    model = sys.argv[1]
    for count in (1, 100, 1000):
        with TemporaryDirectory() as photos, TemporaryDirectory() as out:
            for photo in sorted((reference() / "nyu/labelled/rgb").iterdir())[:count]:
                Path(photos, photo.name).symlink_to(photo)
            ours = measured("ptsn", "predict", photos, "--model", model, "--out", out)
            loop = measured("python", "-c", ONE_BY_ONE, model, photos, out)
            print(f"{count} photo(s): a loop {loop}; ptsn predict {ours}")
