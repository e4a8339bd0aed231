"""How sharp a prediction is: whether it has depth edges where the truth has, and only there."""

import cv2
import numpy as np

EDGE_METRICS = ("precision", "recall", "f1")

_SPAN = 4  # pixels between the two depths compared: one pixel of a 160-wide prediction
_RATIO = 1.1  # of those depths, at an edge
_NEAR = np.ones((7, 7), np.uint8)  # an edge within 3 pixels is a match


def edge_sums(prediction: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Edge pixels: predicted, right among those, true, and found among those."""
    valid = truth > 0
    predicted, true = _edges(prediction, valid), _edges(truth, valid)
    right, found = predicted & cv2.dilate(true, _NEAR), true & cv2.dilate(predicted, _NEAR)
    return np.array([np.count_nonzero(mask) for mask in (predicted, right, true, found)], float)


def edge_metrics(sums: np.ndarray) -> np.ndarray:
    """Over the last axis. With no edge to judge, a score is 0."""
    precision, recall = (sums[..., n + 1] / sums[..., n].clip(min=1) for n in (0, 2))
    f1 = 2 * precision * recall / (precision + recall).clip(min=1e-12)
    return np.stack([precision, recall, f1], axis=-1)


def _edges(depth: np.ndarray, valid: np.ndarray) -> np.ndarray:
    edges = np.zeros(depth.shape, bool)
    for marks, metres, known in ((edges, depth, valid), (edges.T, depth.T, valid.T)):
        a, b = metres[:-_SPAN], metres[_SPAN:]
        steep = np.maximum(a, b) > _RATIO * np.minimum(a, b)
        marks[_SPAN // 2 : -_SPAN // 2] |= steep & known[:-_SPAN] & known[_SPAN:]
    return edges.view(np.uint8)
