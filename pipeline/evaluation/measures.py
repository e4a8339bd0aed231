"""Every score is a function of sums that add up over frames, so scenes can be resampled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pipeline.evaluation.edges import EDGE_METRICS, edge_metrics
from pipeline.evaluation.metrics import METRICS
from pipeline.evaluation.protocols import PROTOCOLS


class Measure(NamedTuple):
    names: tuple[str, ...]
    of_sums: Callable[[np.ndarray], np.ndarray]  # [..., sums] to [..., names]


MEASURES = {name: Measure(METRICS, protocol.of_sums) for name, protocol in PROTOCOLS.items()}
MEASURES["edges"] = Measure(EDGE_METRICS, edge_metrics)

SHARES = ("d1", "d2", "d3", *EDGE_METRICS)  # from 0 to 1, and the higher the better
