"""One script for each stage of dvc.yaml."""

import atexit
import gc
import os
import time

# Both from before the slow imports.
STARTED_NS = time.time_ns()
PARENT = os.getppid()

atexit.register(gc.freeze)  # else Python takes half a second to pick PyTorch apart
