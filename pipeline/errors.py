"""The one exception that reaches users as a line of text rather than a traceback."""

import errno
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class PipelineError(Exception):
    """A fault in settings, data or surroundings. The message names the cause."""

    def __str__(self) -> str:
        return without_credentials(super().__str__())


class DamagedFrameError(PipelineError):
    """One frame cannot be read. Training goes on without it; scoring does not."""


class NotFiniteError(PipelineError):
    """A loss or a prediction is NaN or infinite."""


class StoppedError(PipelineError):
    """A training was ended from outside."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}; run again to go on from its last checkpoint")


def without_credentials(text: str) -> str:
    """Less the password and the query of every URL in it, even one that was taken for a path."""
    text = re.sub(r"(\w\w:/+)\S*@", r"\1", text)
    return re.sub(r"""(\w\w:/[^\s?]*)\?\S*[^\s:;,)'"]""", r"\1", text)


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
        cause = str(error)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            place = f" at {error.filename}" if error.filename else ""
            cause = f"the disk is full{place}; make room and run again"
        sys.exit(f"error: {without_credentials(' '.join(cause.splitlines()))}")
    except KeyboardInterrupt:
        sys.exit(130)
