"""One script for each stage of dvc.yaml."""

import time

STARTED_NS = time.time_ns()  # before any code that a stage depends on is imported
