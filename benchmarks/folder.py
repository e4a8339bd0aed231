"""`ptsn predict` on folders of real frames, against the same steps one photo after another.

Run as `python -m benchmarks.folder MODEL`. Needs the reference files.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.support import reference

ONE_BY_ONE = """
import pathlib, sys, PIL.Image
from pipeline.inference.estimator import DepthEstimator
model, photos, out = sys.argv[1:]
estimate = DepthEstimator(model)
for photo in pathlib.Path(photos).iterdir():
    PIL.Image.fromarray((1000 * estimate(photo)).astype("u2")).save(f"{out}/{photo.stem}.png")
"""


def measured(*command):
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, command
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1e3:.0f} MB"


if __name__ == "__main__":
    model, ptsn = sys.argv[1], Path(sys.executable).with_name("ptsn")
    for count in (1, 100, 1000):
        with TemporaryDirectory() as photos, TemporaryDirectory() as out:
            for photo in sorted((reference() / "nyu/labelled/rgb").iterdir())[:count]:
                Path(photos, photo.name).symlink_to(photo)
            ours = measured(ptsn, "predict", photos, "--model", model, "--out", out)
            loop = measured(sys.executable, "-c", ONE_BY_ONE, model, photos, out)
            print(f"{count} photo(s): a loop {loop}; ptsn predict {ours}")
