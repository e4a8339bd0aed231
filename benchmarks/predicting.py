"""Predicting with a trained PTSN: plain PyTorch, `ptsn predict`'s way, and its two exports.

Run as `python -m benchmarks.predicting MODEL.safetensors`. Needs the reference files.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.real import labelled_frames
from benchmarks.timing import in_turns
from pipeline.inference.estimator import DepthEstimator
from pipeline.inference.export import export_onnx
from pipeline.models.saving import load_model
from tests.support.plain import in_default_layout

BATCH, CALIBRATED_ON, EVERY = 8, 16, 8


def timed(run, images):
    return in_turns([lambda: run(images[:BATCH])], rounds=3)[0] / BATCH


def main(weights):
    images, truths = zip(*labelled_frames("test", EVERY), strict=True)
    plain = in_default_layout(load_model(weights)[0])
    with torch.no_grad():  # first, as an estimator changes how this process gets its memory
        baseline = timed(lambda batch: plain.predict(torch.from_numpy(np.stack(batch))), images)
    print(f"plain eager fp32: {baseline:.3f} s an image")

    calibration = [rgb for rgb, _ in labelled_frames("train", 795 // CALIBRATED_ON)]
    with TemporaryDirectory() as folder:
        for name in ("pytorch", "fp32.onnx", "int8.onnx"):
            path = weights if name == "pytorch" else Path(folder, name)
            if path != weights:
                difference = export_onnx(weights, path, calibration, int8="int8" in name)
                print(f"{name} differs from PyTorch by at most {difference:.4%}")
            run = DepthEstimator(path, "cpu").run
            seconds = timed(run, images)
            abs_rel = np.mean(abs(np.stack(run(images)) / np.stack(truths) - 1))
            print(
                f"{name}: {seconds:.3f} s, {baseline / seconds:.2f}×;",
                f"AbsRel {abs_rel:.4f} on {len(images)} test frames",
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
