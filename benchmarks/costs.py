"""The time and memory that a command takes."""

import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest process


def cost_of(project, *command):
    # Through a small process: a child's peak starts at that of whoever forked it.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print('', used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)"
    )
    start = time.perf_counter()
    output = project.run("python", "-c", measure, *command)
    return Cost(time.perf_counter() - start, *map(float, output.split()[-2:]))
