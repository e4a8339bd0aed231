"""dvc.yaml against the code: what each stage imports and reads."""

import ast
import json
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from pipeline.models.registry import method_names
from tests.support.project import ROOT

STAGES = {name: s["do"] for name, s in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items()}
SOURCE = [*ROOT.glob("pipeline/**/*.py"), *ROOT.glob("workflow_scripts/*.py")]
WITH_PYTORCH = ("augment", "train", "evaluate")
LAYERS = ["pipeline", "kinect", "dataset", "sources", "runs", "models", "evaluation", "training"]
LAYERS += ["methods", "inference", "report", "tracking", "cli", "workflow_scripts"]


def declared_code(stage, methods):
    deps = {dep.replace("${item.method}", m) for dep in STAGES[stage]["deps"] for m in methods}
    paths = [ROOT / dep for dep in deps if not dep.startswith("data/")]
    assert all(path.exists() for path in paths)
    return modules(
        file for path in paths for file in ([path] if path.is_file() else path.glob("*.py"))
    )


def modules(files):
    return {
        str((ROOT / file).relative_to(ROOT)) for file in files if Path(file).name != "__init__.py"
    }


def imports_of(file):
    """Those inside functions too."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None)
            for name in [
                package,
                *(f"{package}.{n.name}" if package else n.name for n in node.names),
            ]:
                if name and (path := ROOT / f"{name.replace('.', '/')}.py").exists():
                    yield path


@pytest.mark.parametrize("stage", STAGES)
def test_deps_are_exactly_what_the_script_can_import(stage):
    pending, reached = [ROOT / f"workflow_scripts/{name}.py" for name in (stage, "__init__")], set()
    if stage in ("train", "evaluate"):  # these import their method by its name
        pending += (ROOT / "pipeline/models").glob("*/*.py")
    while pending:
        if (file := pending.pop()) not in reached:
            reached.add(file)
            pending += imports_of(file)
    assert declared_code(stage, method_names()) == modules(reached)


def test_deps_cover_what_each_stage_imported_when_it_ran(finished):
    traces = {path.name: path for path in (finished.root.parent / "imports").glob("*@*")}
    assert {name.partition("@")[0] for name in traces} == set(STAGES)
    for name, path in traces.items():
        stage, _, model = name.partition("@")
        imported = modules(json.loads(path.read_text()))
        assert f"workflow_scripts/{stage}.py" in imported
        assert imported <= declared_code(stage, [model]), name


@pytest.mark.parametrize("stage", STAGES)
def test_params_are_exactly_what_the_script_reads(stage):
    read = set()
    for node in ast.walk(ast.parse((ROOT / f"workflow_scripts/{stage}.py").read_text())):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in (
            "stage.settings",
            "stage.values",
        ):
            key = ast.unparse(node.args[0]).removeprefix("f").strip("'")
            read.add("profile." + key.replace("{stage.model}", "${key}"))
    assert read == set(STAGES[stage].get("params", []))


def test_a_stage_cannot_read_a_setting_that_it_does_not_declare(finished):
    code = "from workflow_scripts.stage import Stage; Stage('split', 'demo').values('augment')"
    output = finished.start("python", "-c", code).communicate()[0]
    assert "dvc.yaml does not list profile.augment" in output


def test_packages_hold_no_code_that_deps_would_miss():
    for path in (ROOT / "pipeline").rglob("__init__.py"):
        assert len(ast.parse(path.read_text()).body) == 1, path


def layer_of(file):
    parts = file.relative_to(ROOT).parts
    if parts[0] == "workflow_scripts" or len(parts) == 2:
        return parts[0]
    return "methods" if parts[1] == "models" and len(parts) == 4 else parts[1]


def test_imports_run_one_way():
    graph = {file: set(imports_of(file)) for file in SOURCE}
    TopologicalSorter(graph).prepare()  # raises on a cycle
    for file, imported in graph.items():
        for other in imported:
            assert LAYERS.index(layer_of(other)) <= LAYERS.index(layer_of(file)), (file, other)
            assert layer_of(other) != "methods" or other.parent == file.parent, (file, other)


def test_the_library_knows_no_workflow_tool():
    for path in (ROOT / "pipeline").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        names += [n.name for node in nodes if isinstance(node, ast.Import) for n in node.names]
        banned = {"dvc", "snakemake", "ruamel", "workflow_scripts"}
        banned |= set() if path.parent.name == "tracking" else {"mlflow"}
        assert not banned & {name.partition(".")[0] for name in names}, path


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ([f"workflow_scripts.{s}" for s in STAGES if s not in WITH_PYTORCH], "torch"),
        (["pipeline.cli.predict", "pipeline.inference.onnx_file"], "torch"),
        (["workflow_scripts.evaluate", "pipeline.models.ptsn.model"], "torch._dynamo"),
    ],
)
def test_nothing_slow_is_imported_in_vain(modules, unwanted):
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {unwanted, "mlflow", "sklearn"} & set(loaded)


def test_a_stages_threads_do_not_spin_for_long():
    environment = {"OMP_DISPLAY_ENV": "verbose"}
    command = [sys.executable, "-c", "import workflow_scripts.train"]
    shown = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    shown.check_returncode()
    if "GOMP_SPINCOUNT" not in shown.stderr:
        pytest.skip("this PyTorch does not use GNU OpenMP")
    assert "GOMP_SPINCOUNT = '1000'" in shown.stderr
