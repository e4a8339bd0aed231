"""One job of Snakemake: `job STAGE GPUS` has DVC run a stage, with that many GPUs to itself."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import nullcontext, suppress

import dvc.cli
import dvc.rwlock
from filelock import BaseFileLock, FileLock, Timeout

from workflow_scripts.stage import LOCKS


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them. Asking PyTorch would take seconds."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        names = os.environ["CUDA_VISIBLE_DEVICES"].replace(",", " ").split()
        return [name for name in names if name != "-1"]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return [] if answer.returncode else answer.stdout.split()


def claim(gpus: list[str], count: int) -> dict[str, BaseFileLock]:
    """Waits until that many are free. A claim ends with its process, however that ends."""
    while True:
        held: dict[str, BaseFileLock] = {}
        for gpu in gpus:
            lock = FileLock(LOCKS / f"{socket.gethostname()}.{gpu.replace('/', '.')}")
            with suppress(Timeout):
                lock.acquire(blocking=False)
                held[gpu] = lock
            if len(held) == min(count, len(gpus)):
                return held
        for too_few in held.values():
            too_few.release()
        time.sleep(1)


if __name__ == "__main__":
    stage, count = sys.argv[1], int(sys.argv[2])
    if count and (gpus := visible_gpus()):
        claims = claim(gpus, count)
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(claims)
    if "SLURM_JOB_ID" in os.environ:
        # DVC's locks on paths hold only a process id. `dvc status` on another host would take
        # this job for dead and remove its lock, and the job would then fail as it ended.
        dvc.rwlock.rwlock = lambda *_: nullcontext()
    sys.exit(dvc.cli.main(["--wait-for-lock", "repro", "--single-item", stage]))
