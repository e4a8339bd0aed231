"""Ordered maps over processes or threads, in flat memory."""

import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)

from pipeline.errors import PipelineError

# A forked worker imports nothing again, which saves a stage a second or two.
_STARTING = multiprocessing.get_context("fork" if sys.platform == "linux" else None)


def usable_cores() -> int:
    """A scheduler may allow fewer than the machine has."""
    return os.process_cpu_count() or 1


def in_processes[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int
) -> Iterator[Result]:
    if workers == 1:
        return map(work, jobs)
    pool = ProcessPoolExecutor(workers, _STARTING, initializer=_start_worker)
    return _ordered(pool, work, jobs, ahead=4 * workers)


def in_threads[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int
) -> Iterator[Result]:
    return _ordered(ThreadPoolExecutor(workers), work, jobs, ahead=4 * workers)


def _ordered[Job, Result](
    pool: Executor, work: Callable[[Job], Result], jobs: Iterable[Job], ahead: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor:
        raise PipelineError(
            "a worker was killed; if memory ran out, lower machine.workers"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """A worker must not outlive a killed parent and write beside the next attempt."""

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
