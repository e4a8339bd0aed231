"""One script for each stage of dvc.yaml."""

import os
import time

from pipeline.process import prepare_process

# Both from before the slow imports.
STARTED_NS = time.time_ns()
PARENT = os.getppid()

prepare_process()
