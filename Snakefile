"""Runs the graph of dvc.yaml in parallel: `snakemake -c4`, or `snakemake --profile slurm`.

Snakemake only schedules. Each job asks DVC to run one stage, so DVC alone decides what is out
of date, and the two tools never disagree.
"""

import atexit
import os
import pickle
import shutil
import uuid
from contextlib import ExitStack
from pathlib import Path

from snakemake.utils import min_version

from pipeline.errors import errors_as_one_line
from workflow_scripts.plan import local_threads, make_plan
from workflow_scripts.tracked import publishing

min_version("9.0")

# A job's only output is a flag. Flags left by an earlier call would hide changes.
os.environ.setdefault("PTSN_INVOCATION", uuid.uuid4().hex)
FLAGS = Path(".snakemake/flags", os.environ["PTSN_INVOCATION"])
CLUSTER = config.get("stages")  # what each kind of stage asks of a cluster, if this is one
STAY_HERE = ("fetch", "download", "weights", "report")  # they need the network, or MLflow's store


envvars:
    "PTSN_INVOCATION",


if workflow.is_main_process:
    with errors_as_one_line():
        PLAN = make_plan()
    FLAGS.mkdir(parents=True)
    atexit.register(shutil.rmtree, FLAGS, ignore_errors=True)
    (FLAGS / "plan").write_bytes(pickle.dumps(PLAN))
    for job in PLAN.jobs:
        if job.current:  # so that nothing waits in a queue to find that out
            (FLAGS / job.stage).touch()
else:  # a cluster's job reads this file again, while others are writing dvc.lock
    PLAN = pickle.loads((FLAGS / "plan").read_bytes())

if not CLUSTER:
    AT_ONCE = PLAN.networks_at_once(workflow.cores)
    workflow.register_resource("networks", AT_ONCE)


def demands(job):
    """Its threads, the GPUs that it must claim for itself, and its other resources."""
    gpus, nodes = PLAN.gpus_of(job), PLAN.machine.nodes
    if not CLUSTER:
        threads = local_threads(job, workflow.cores, AT_ONCE)
        return threads, 0 if ":" in PLAN.machine.device else gpus, {"networks": int(job.network)}
    kind = job.kind if job.network or job.kind not in ("train", "evaluate") else "no_network"
    resources = dict(CLUSTER.get(kind, {}))
    threads = resources.pop("cores", 1)
    if gpus:
        resources |= {"gres": f"gpu:{gpus}", "tasks_per_gpu": 0} | config.get("with_gpus", {})
    if job.shared and nodes > 1:  # as for MPI: the stage calls srun itself
        resources |= {"nodes": nodes, "tasks": nodes, "mpi": "srun"}
    return threads, 0, resources


rule all:
    input:
        [FLAGS / job.stage for job in PLAN.jobs],


for job in PLAN.jobs:
    cores, claims, others = demands(job)

    rule:
        name:
            job.rule
        input:
            [FLAGS / need for need in job.needs],
        output:
            touch(FLAGS / job.stage),
        params:
            stage=job.stage,
            gpus=claims,
        threads: cores
        resources:
            **others,
        shell:
            "PTSN_CORES={threads} python -m workflow_scripts.job {params.stage:q} {params.gpus}"

    if job.kind in STAY_HERE:
        workflow.localrules(job.rule)


TRACKING = ExitStack()


onstart:
    if PLAN.machine.live_tracking:
        TRACKING.enter_context(publishing(to_mlflow=True))


onsuccess:
    TRACKING.close()


onerror:
    TRACKING.close()
