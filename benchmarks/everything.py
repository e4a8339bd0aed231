"""Every stage and every `ptsn` command as users call them, on rooms and on ten times as many.

The baselines are what no stage or command can avoid: DVC's own work, and loading a library.
"""

import argparse
import os
import signal
import socket
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import pandas as pd
import psutil
import requests
from ruamel.yaml import YAML

from benchmarks.costs import Cost, cost_of
from pipeline.sources.rooms.writing import RAW
from tests.support.project import ROOT, Project, wait_for

DATA_STAGES = ("fetch", "split", "holdout", "sample", "download", "project", "augment", "pyramid")
MODEL = "data/demo/models/ptsn.safetensors"


def demo_of_size(root, size):
    """The demo's models and a small `dino`, on other rooms than the demo's."""
    project = Project.create(root)
    models = YAML(typ="safe").load(ROOT / "params.yaml")["profile"]["models"]
    models["ptsn"]["epochs"], models["svr"]["positions"] = 1, 300 * size
    models["dino"] = {"method": "dino", "starts_from": "nothing", "input_width": 112, "epochs": 1}
    with project.params() as params:
        demo = params["profile"]
        demo["source"]["rooms"].update(train=8 * size, test=3 * size, frames=5, labelled=2, seed=7)
        demo["sample"]["frames"], demo["augment"]["samples"] = 24 * size, 48 * size
        demo["models"], demo["evaluate"]["examples"] = models, 5
    return project, list(models)


def baselines(project):
    for library in ("torch", "mlflow"):
        yield f"baseline: import {library}", cost_of(project, "python", "-c", f"import {library}")
    empty = Project(project / "data/empty")
    empty.root.mkdir()
    empty.run("dvc", "init", "--no-scm")
    empty.run("dvc", "stage", "add", "--name", "nothing", "true")
    yield "baseline: a stage that does nothing", cost_of(empty, "dvc", "repro")


def stages(project, models):
    of_models = (f"{kind}@{model}" for model in models for kind in ("train", "evaluate"))
    for stage in (*DATA_STAGES, "weights", *of_models, "report"):
        yield stage, cost_of(project, "dvc", "repro", "--single-item", stage)
    yield "dvc repro, up to date", cost_of(project, "dvc", "repro")
    yield "snakemake, up to date", cost_of(project, "snakemake", "-c2")


def commands(project):
    with ZipFile(project / "data/stores/demo/rendered" / RAW) as archive:
        names = archive.namelist()
        pair = [next(n for n in names if n.endswith(end)) for end in (".pgm", ".ppm")]
        pair = [archive.extract(name, project / "data/pair") for name in pair]
    run = project.runs("ptsn")[0]["run"]
    for title, arguments in {
        "--help": "",
        "init": "data/copy",
        "project": f"{' '.join(pair)} --out data/pair",
        "dump": "demo --out data/frames",
        "dump --augmented": "demo --out data/samples",
        "check": "data/frames/manifest.csv",
        "predict": f"data/frames/test/rgb --model {MODEL} --out data/depth",
        "score": "data/depth --truth data/frames/manifest.csv",
        "predict --format npy,preview,ply": f"data/frames/test/rgb --model {MODEL} --out data/all",
        "export": f"data/frames/train/rgb --model {MODEL} --out data/ptsn.onnx",
        "predict --model data/ptsn.onnx": "data/frames/test/rgb --out data/depth",
        "compare": "",
        "log-model": run,
    }.items():
        yield f"ptsn {title}", cost_of(project, "ptsn", *title.split(), *arguments.split())
    yield "ptsn ui, until it answers", first_answer(project)


def first_answer(project):
    def answers():
        try:
            return requests.get(f"http://127.0.0.1:{port}/health", timeout=60).ok
        except requests.ConnectionError:
            return time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start, ui = time.perf_counter(), project.start("ptsn", "ui", "--port", str(port))
    wait_for(answers, ui)
    seconds, parent = time.perf_counter() - start, psutil.Process(ui.pid)
    family = [parent, *parent.children(recursive=True)]
    cpu_seconds = sum(sum(process.cpu_times()[:2]) for process in family)
    peak_mb = max(process.memory_info().rss for process in family) / 1e6
    os.killpg(ui.pid, signal.SIGTERM)
    ui.communicate()
    return Cost(seconds, cpu_seconds, peak_mb)


def measure(size):
    with TemporaryDirectory() as scratch:
        project, models = demo_of_size(Path(scratch, "project"), size)
        costs = dict(baselines(project)) | dict(stages(project, models)) | dict(commands(project))
    return pd.DataFrame(costs.values(), costs).round(1).astype({"peak_mb": int})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[1, 10])
    tables = {f"size {size}": measure(size) for size in parser.parse_args().sizes}
    print(pd.concat(tables, axis=1).to_string())
