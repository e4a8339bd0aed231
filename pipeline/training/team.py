"""The processes that train one model together. A process by itself is a team of one."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch import distributed as dist

from pipeline.errors import PipelineError, StoppedError


class TeamError(StoppedError):
    """The processes cannot reach each other, most often because one was killed."""


def rank() -> int:
    """Process 0 leads: it alone validates, records and saves."""
    return dist.get_rank() if dist.is_initialized() else 0


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join the others, if torchrun started this process."""
    if not dist.is_torchelastic_launched():
        yield
        return
    dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    except StoppedError as stop:
        if rank() and not isinstance(stop, TeamError):
            sys.exit(0)  # the leader says why, and torchrun must not cut its checkpoint short
        raise
    dist.destroy_process_group()


def local_rank() -> int | None:
    """This process's number on its machine, if it is one of several."""
    return int(os.environ["LOCAL_RANK"]) if dist.is_torchelastic_launched() else None


@contextmanager
def noticing_losses() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, dist.DistError) or "gloo" in str(error):
            raise TeamError(f"process {rank()} lost touch with the others ({error})") from None
        raise


def total(value: Tensor) -> Tensor:
    """Over the team, in place. On a GPU, the host does not wait for it."""
    if size() > 1:
        dist.all_reduce(value)
    return value


def largest(value: Tensor) -> Tensor:
    if size() > 1:
        dist.all_reduce(value, dist.ReduceOp.MAX)
    return value


def anyone(flag: bool) -> bool:
    return bool(largest(torch.tensor(int(flag))))


def require_same(number: int, what: str) -> None:
    high, low = largest(torch.tensor([number, -number])).tolist()
    if high != -low:
        raise PipelineError(f"the machines differ in {what}; they must share the project's folder")
