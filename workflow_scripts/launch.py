"""Running a stage's script as several processes, on one machine or more, through torchrun."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import threading
import time

from pipeline.errors import PipelineError, StoppedError, errors_as_one_line
from pipeline.progress import notice
from workflow_scripts import PARENT
from workflow_scripts.stage import Stage

_TORCHRUN = [sys.executable, "-m", "workflow_scripts.launch"]
STOP = signal.SIGUSR1  # srun passes this on, but answers SIGTERM by killing its tasks


def launch(stage: Stage) -> None:
    """This machine is the first, so the leader's outputs appear here."""
    processes, nodes = stage.machine.processes, stage.machine.nodes
    script = [f"--nproc-per-node={processes}", "-m", f"workflow_scripts.{stage.name}"]
    script += [stage.profile, stage.model]
    if nodes == 1:
        command = [*_TORCHRUN, "--standalone", "--local-addr=127.0.0.1", *script]
    else:
        port = stage.machine.port or _free_port()
        meeting = [f"--master-addr={socket.gethostname()}", f"--master-port={port}"]
        command = [*_TORCHRUN, f"--nnodes={nodes}", *meeting, *script]
        if "SLURM_JOB_ID" in os.environ:
            spread = [f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1"]
            command = ["srun", *spread, f"--cpus-per-task={stage.workers}", *command]
        else:
            for node in range(1, nodes):
                joining = f"PET_NODE_RANK={node} {shlex.join(command)}"
                notice(f"On machine {node + 1} of {nodes}, in this folder, run: {joining}")

    cores = int(os.environ.get("OMP_NUM_THREADS") or stage.workers)
    threads = {"OMP_NUM_THREADS": str(max(1, cores // processes))}
    torchrun = subprocess.Popen(command, env=os.environ | threads)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: torchrun.send_signal(STOP))
    if torchrun.wait():
        sys.exit(1)  # it has said why


def follow_parent(signal_number: int) -> None:
    """Send this process a signal when the one that started it has gone."""

    def watch() -> None:
        while os.getppid() == PARENT:
            time.sleep(0.2)
        os.kill(os.getpid(), signal_number)

    if "DVC_STAGE" in os.environ:  # started by hand, a script may outlive its shell
        threading.Thread(target=watch, daemon=True).start()


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return probe.getsockname()[1]


def _torchrun() -> None:
    """As the command of that name, but a failure is one line and not three tracebacks."""
    import logging

    from torch.distributed import DistError, run
    from torch.distributed.elastic.multiprocessing import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    stops = (STOP, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

    def stop_once(*_: object) -> None:
        """torchrun's own handler would cut short its wait for the checkpoint at a repeat."""
        for number in stops:
            signal.signal(number, lambda *_: None)  # SIG_IGN would report one already under way
        raise SignalException("stopped", signal.SIGTERM)

    for number in stops:
        signal.signal(number, stop_once)
    follow_parent(STOP)
    logging.disable(logging.ERROR)
    os.environ.setdefault("PET_NODE_RANK", os.environ.get("SLURM_NODEID", "0"))
    try:
        run.run(run.parse_args(["--signals-to-handle=SIGQUIT", *sys.argv[1:]]))
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        if failure.exitcode > 0:
            sys.exit(1)  # it has said why
        raise StoppedError(f"training process {rank} got {failure.signal_name()}") from None
    except SignalException:
        sys.exit(1)
    except DistError as error:
        raise PipelineError(f"the machines did not meet: {str(error).splitlines()[0]}") from None


if __name__ == "__main__":
    with errors_as_one_line():
        _torchrun()
