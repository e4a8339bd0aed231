"""The one exception that reaches users as a line of text rather than a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class PipelineError(Exception):
    """A fault in settings, data or surroundings. The message names the cause."""


class DamagedFrameError(PipelineError):
    """One frame cannot be read. Training goes on without it; scoring does not."""


class NotFiniteError(PipelineError):
    """A loss or a prediction is NaN or infinite."""


class StoppedError(PipelineError):
    """A training was ended from outside."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}; run again to go on from its last checkpoint")


@contextmanager
def noticing_divergence() -> Iterator[None]:
    try:
        yield
    except NotFiniteError as fault:
        raise PipelineError(f"training diverged: {fault}; lower learning_rate") from None


@contextmanager
def errors_as_one_line() -> Iterator[None]:
    try:
        yield
    except (PipelineError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    except KeyboardInterrupt:
        sys.exit(130)
