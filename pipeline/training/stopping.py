"""Letting a training finish its step and save it before it obeys a signal."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """SIGTERM and Ctrl-C set the event. A second Ctrl-C interrupts at once."""
    requested = threading.Event()

    def request(number: int, _frame: object) -> None:
        requested.set()
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGINT) if in_main_thread else ()
    before = {number: signal.signal(number, request) for number in numbers}
    try:
        yield requested
    finally:
        if not requested.is_set():  # else more are coming: Slurm and torchrun each pass it on
            for number, handler in before.items():
                signal.signal(number, handler)
