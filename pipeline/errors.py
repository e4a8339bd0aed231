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


@contextmanager
def errors_as_one_line() -> Iterator[None]:
    try:
        yield
    except (PipelineError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    except KeyboardInterrupt:
        sys.exit(130)
