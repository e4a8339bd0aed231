"""A real Slurm on loopback: one controller and two nodes, all on this machine."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from tests.support.server import refusing_url

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n
SlurmdLogFile={folder}/%n.log
SlurmctldLogFile={folder}/controller.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MinJobAge=3600
GresTypes=gpu
NodeName=DEFAULT CPUs=128 RealMemory=2000000 Gres=gpu:1
NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=two NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]}
PartitionName=all Nodes=ALL Default=YES
"""


@contextmanager
def slurm_cluster(folder, path):
    """Yields the environment in which Slurm's commands reach it, given the PATH so far."""
    folder.mkdir()
    ports = [urlsplit(refusing_url()).port for _ in range(3)]
    names = {"host": socket.gethostname(), "user": getpass.getuser()}
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, ports=ports, **names))
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")  # a GPU in name only
    (folder / "key").write_bytes(os.urandom(128))
    (folder / "key").chmod(0o600)
    munge = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed", "log")]
    # Snakemake drops SLURM_CONF before it calls srun.
    srun = f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {shutil.which("srun")} "$@"\n'
    (folder / "srun").write_text(srun)
    (folder / "srun").chmod(0o755)
    settings = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": f"{folder}:{path}"}
    options = {"env": os.environ | settings, "stderr": subprocess.DEVNULL}
    with ExitStack() as daemons:
        for command in (
            ["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge],
            ["slurmctld", "-D"],
            *(["slurmd", "-D", "-N", node] for node in ("one", "two")),
        ):
            daemon = daemons.enter_context(subprocess.Popen(command, **options))
            daemons.callback(daemon.terminate)
            time.sleep(1)
        daemons.callback(subprocess.run, ["scancel", "--me"], **options)
        subprocess.run(["srun", "--nodes=2", "true"], check=True, timeout=60, **options)
        yield settings
