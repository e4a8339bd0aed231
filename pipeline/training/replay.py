"""Launching a step's thousands of kernels as one CUDA graph, so that a GPU never waits for them."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor

_REHEARSALS = 2  # ordinary steps, in which kernels are chosen and compiled


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    batch: list[Tensor]
    loss: Tensor
    gradients: list[Tensor | None]


class Replayed:
    """Stands in for `work`, which sets the gradients of `parameters` from a batch, for its loss.

    Each size of batch is recorded once. A replay runs none of the network's Python.
    """

    def __init__(self, work: Callable[..., Tensor], parameters: Iterable[Tensor]) -> None:
        self._work, self._parameters = work, list(parameters)
        self._steps = Counter[int]()
        self._recordings: dict[int, _Recording] = {}
        self._memory = torch.cuda.graph_pool_handle()

    def __call__(self, *batch: Tensor) -> Tensor:
        size = len(batch[0])
        self._steps[size] += 1
        if self._steps[size] <= _REHEARSALS:
            return self._work(*batch)
        if size not in self._recordings:
            self._recordings[size] = self._record([part.clone() for part in batch])
        recording = self._recordings[size]
        for place, part in zip(recording.batch, batch, strict=True):
            place.copy_(part)
        recording.graph.replay()
        for parameter, gradient in zip(self._parameters, recording.gradients, strict=True):
            parameter.grad = gradient
        return recording.loss.clone()

    def _record(self, batch: list[Tensor]) -> _Recording:
        graph = torch.cuda.CUDAGraph()
        # Other threads go on pinning batches meanwhile.
        with torch.cuda.graph(graph, self._memory, capture_error_mode="thread_local"):
            loss = self._work(*batch)
        return _Recording(graph, batch, loss, [parameter.grad for parameter in self._parameters])
