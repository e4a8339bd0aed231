"""What allowing for the focal length is worth: AbsRel on crops of test frames.

A crop is what a longer lens would have seen. Run as `python -m benchmarks.cameras MODEL`.
"""

import sys
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.real import labelled_frames
from pipeline.inference.estimator import DepthEstimator
from pipeline.kinect.calibration import COLOUR

CROPS, EVERY = ((480, 360), (400, 300), (360, 480)), 12

if __name__ == "__main__":
    estimator = DepthEstimator(sys.argv[1])
    estimator.card = replace(estimator.card, camera=list(COLOUR[:4]))  # the manifest names none
    frames = list(labelled_frames("test", EVERY))
    for width, height in CROPS:
        top, left = (480 - height) // 2, (640 - width) // 2
        area, errors = np.s_[top : top + height, left : left + width], []
        for rgb, truth in frames:
            stretched = cv2.resize(estimator(cv2.resize(rgb[area], (640, 480))), (width, height))
            guesses = (stretched, estimator(rgb[area], focal=COLOUR.fx))
            errors.append([abs(guess / truth[area] - 1).mean() for guess in guesses])
        naive, ours = np.mean(errors, axis=0)
        print(
            f"{width}×{height}, {len(frames)} frames: resized {naive:.3f}, allowed for {ours:.3f}"
        )
