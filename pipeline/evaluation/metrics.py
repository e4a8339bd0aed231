"""The metrics, from sums in float64 that add up over frames."""

import math

import numpy as np
from numba import njit

METRICS = ("d1", "d2", "d3", "abs_rel", "log10", "rmse", "rmse_log", "sq_rel", "silog")


@njit(cache=True, nogil=True, error_model="numpy")
def error_sums(prediction: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Sums over the pixels where `truth` is above 0. The first is their count."""
    count = d1 = d2 = d3 = relative = absolute_log = squared = squared_log = 0.0
    squared_relative = signed_log = 0.0
    for row in range(truth.shape[0]):
        for column in range(truth.shape[1]):
            p, g = np.float64(prediction[row, column]), np.float64(truth[row, column])
            if g > 0:
                far, near, log = max(p, g), min(p, g), math.log(p / g)
                count += 1
                d1 += far < 1.25 * near
                d2 += far < 1.25**2 * near
                d3 += far < 1.25**3 * near
                relative += (far - near) / g
                absolute_log += abs(log)
                squared += (p - g) ** 2
                squared_log += log**2
                squared_relative += (p - g) ** 2 / g
                signed_log += log
    return np.array(
        [
            count,
            d1,
            d2,
            d3,
            relative,
            absolute_log,
            squared,
            squared_log,
            squared_relative,
            signed_log,
        ]
    )


def metric_values(sums: np.ndarray) -> np.ndarray:
    """Over the last axis: from the sums of one frame or of several added up, to `METRICS`."""
    means = np.moveaxis(sums[..., 1:] / sums[..., :1], -1, 0)
    d1, d2, d3, abs_rel, absolute_log, squared, squared_log, sq_rel, signed_log = means
    silog = 100 * np.sqrt(np.maximum(0, squared_log - signed_log**2))
    log10 = absolute_log / math.log(10)
    values = (d1, d2, d3, abs_rel, log10, np.sqrt(squared), np.sqrt(squared_log), sq_rel, silog)
    return np.stack(values, axis=-1)


def metrics_of(sums: np.ndarray) -> dict[str, float]:
    return dict(zip(METRICS, metric_values(sums).tolist(), strict=True))
