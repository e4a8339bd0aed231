"""What the process of a stage or a command sets up before it loads PyTorch."""

import atexit
import gc
import os
import sys


def prepare_process() -> None:
    # By default a thread that waits for another spins so long that, beside one other busy
    # program, training on two cores is twenty times as slow.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    atexit.register(_leave_quickly)


def _leave_quickly() -> None:
    """Else Python takes half a second to pick PyTorch apart."""
    if "triton" not in sys.modules:  # which would print its frozen objects as leaks
        gc.freeze()
