"""The jobs that Snakemake schedules: dvc.yaml's stages, and what each needs of a machine."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter

import psutil

from pipeline.models.registry import parse_model
from pipeline.settings import parse
from pipeline.training.settings import TrainingSettings
from workflow_scripts.job import visible_gpus
from workflow_scripts.params import MachineSettings, check_all_settings, load_yaml
from workflow_scripts.repair import locked_repo, repair

_ON_EVERY_CORE = ("fetch", "holdout", "project", "pyramid")
_BYTES_FOR_A_TRAINING = 10e9  # on a CPU: the full PTSN at batch 16


@dataclass(frozen=True, kw_only=True)
class Job:
    stage: str  # as DVC names it
    needs: list[str]
    current: bool  # it and all before it are up to date
    network: bool  # it trains or scores one
    shared: bool  # it trains one on all of machine.processes and machine.nodes

    @property
    def kind(self) -> str:
        return self.stage.partition("@")[0]

    @property
    def rule(self) -> str:
        """train@ptsn is train_ptsn; a stage that a profile has once keeps its plain name."""
        return re.sub(r"\W", "_", self.stage) if self.kind in ("train", "evaluate") else self.kind


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]  # each after those that it needs
    machine: MachineSettings

    def gpus_of(self, job: Job) -> int:
        """On each machine, where it has any."""
        if not job.network or self.machine.device == "cpu":
            return 0
        return self.machine.processes if job.shared else 1

    def networks_at_once(self, cores: int) -> int:
        """On this machine."""
        machine, gpus = self.machine, 0 if self.machine.device == "cpu" else len(visible_gpus())
        if machine.nodes > 1 or ":" in machine.device:
            return 1
        room = gpus or int(psutil.virtual_memory().total / _BYTES_FOR_A_TRAINING)
        fit = machine.models_at_once or min(room, cores) // machine.processes
        waiting = {
            job.stage.partition("@")[2] for job in self.jobs if job.network and not job.current
        }
        return max(1, min(fit, len(waiting)))


def local_threads(job: Job, cores: int, networks_at_once: int) -> int:
    if job.network:
        return max(1, cores // networks_at_once)
    return cores if job.kind in _ON_EVERY_CORE else 1


def make_plan() -> Plan:
    check_all_settings()
    repair()
    params = load_yaml("params.yaml")
    models = {
        name: parse_model(values, name) for name, values in params["profile"]["models"].items()
    }
    networks = [
        f"{kind}@{name}"
        for name in models
        if models[name].uses_gpu
        for kind in ("train", "evaluate")
    ]
    shared = [f"train@{name}" for name in models if isinstance(models[name], TrainingSettings)]
    jobs = [
        Job(
            stage=name,
            needs=needs,
            current=not changed,
            network=name in networks,
            shared=name in shared,
        )
        for name, needs, changed in _stages_in_order()
    ]
    return Plan(jobs, parse(MachineSettings, params.get("machine") or {}, "machine"))


def _stages_in_order() -> Iterator[tuple[str, list[str], bool]]:
    """Each with those that it needs, and whether it or one of them is out of date."""
    changed: dict[str, bool] = {}
    with locked_repo() as repo:
        graph = {stage: list(repo.index.graph.successors(stage)) for stage in repo.index.stages}
        for stage in TopologicalSorter(graph).static_order():
            name, needs = stage.addressing, sorted(need.addressing for need in graph[stage])
            changed[name] = any(changed[need] for need in needs) or stage.changed()
            yield name, needs, changed[name]
