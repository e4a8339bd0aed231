"""Runs the graph of dvc.yaml in parallel: `snakemake -c4`, or `snakemake -c4 pyramid`.

Snakemake only schedules. Each job asks DVC to run one stage, so DVC alone decides what is out
of date, and the two tools never disagree.
"""

import os
import re
import shutil
import uuid

from dvc.repo import Repo  # not a public API, which is why DVC is pinned
from snakemake.utils import min_version

min_version("9.0")

# A job's only output is a flag. Flags left by an earlier call would hide changes.
os.environ.setdefault("PTSN_INVOCATION", uuid.uuid4().hex)
FLAGS = f".snakemake/flags/{os.environ['PTSN_INVOCATION']}"
ON_EVERY_CORE = ("fetch", "holdout", "project", "pyramid", "train", "evaluate")


envvars:
    "PTSN_INVOCATION",


with Repo() as repo:
    NEEDS = {
        stage.addressing: sorted(need.addressing for need in repo.index.graph.successors(stage))
        for stage in repo.index.stages
    }


def flag(stage):
    return f"{FLAGS}/{stage}"


def rule_name(stage):
    """train@ptsn is train_ptsn; a stage that a profile has once keeps its plain name."""
    kind = stage.partition("@")[0]
    return re.sub(r"\W", "_", stage) if kind in ("train", "evaluate") else kind


rule all:
    input:
        [flag(stage) for stage in NEEDS],


for stage, needs in NEEDS.items():

    rule:
        name:
            rule_name(stage)
        input:
            [flag(need) for need in needs],
        output:
            touch(flag(stage)),
        params:
            stage=stage,
        threads: workflow.cores if stage.startswith(ON_EVERY_CORE) else 1
        shell:
            "PTSN_CORES={threads} dvc --wait-for-lock repro --single-item {params.stage:q}"


onstart:
    shell("python -m workflow_scripts.links")


onsuccess:
    shutil.rmtree(FLAGS, ignore_errors=True)


onerror:
    shutil.rmtree(FLAGS, ignore_errors=True)
