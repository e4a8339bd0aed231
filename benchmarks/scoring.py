"""Scoring the 654 test frames under the `paper` protocol, against NumPy metric by metric."""

import time

import numpy as np

from benchmarks.real import labelled_frames
from pipeline.dataset.frame import DepthRange, to_millimetres
from pipeline.evaluation.protocols import PROTOCOLS, Scorer

WINDOW = np.array([0, 480, 0, 640])


def metric_by_metric(millimetres, prediction):
    truth = millimetres / np.float32(1000)
    valid = (truth > 0.001) & (truth < 10)
    g, p = truth[valid].astype(float), prediction[valid].astype(float)
    ratio, e = np.maximum(g / p, p / g), np.log(p) - np.log(g)
    return {
        **{f"d{n}": (ratio < 1.25**n).mean() for n in (1, 2, 3)},
        "abs_rel": np.mean(abs(p - g) / g),
        "sq_rel": np.mean((p - g) ** 2 / g),
        "rmse": np.sqrt(np.mean((p - g) ** 2)),
        "rmse_log": np.sqrt(np.mean(e**2)),
        "log10": np.mean(abs(np.log10(p) - np.log10(g))),
        "silog": 100 * np.sqrt(np.mean(e**2) - np.mean(e) ** 2),
    }


if __name__ == "__main__":
    scorer, seconds = Scorer(PROTOCOLS["paper"], DepthRange()), []
    for _, metres in labelled_frames("test"):
        truth, guess = to_millimetres(metres), metres[::-1].astype(np.float32).clip(0.5)
        start = time.perf_counter()
        theirs = metric_by_metric(truth, guess)
        middle = time.perf_counter()
        ours = scorer.add({"depth": truth, "window": WINDOW}, guess)
        seconds.append((middle - start, time.perf_counter() - middle))
        assert all(abs(ours[name] / theirs[name] - 1) < 1e-4 for name in ours if theirs[name])
    plain, fused = np.median(seconds, axis=0) * len(seconds)
    print(f"{len(seconds)} frames: NumPy {plain:.2f} s, ours {fused:.2f} s: {plain / fused:.1f}×")
