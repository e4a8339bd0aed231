"""dvc.yaml against the code: what each stage imports and reads."""

import ast
import json
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from pipeline.models.registry import method_names
from tests.support.project import ROOT

STAGES = {name: s["do"] for name, s in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items()}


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
    pending, reached = [ROOT / f"workflow_scripts/{stage}.py"], set()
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


def test_the_library_knows_no_workflow_tool():
    for path in (ROOT / "pipeline").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        names += [n.name for node in nodes if isinstance(node, ast.Import) for n in node.names]
        banned = {"dvc", "snakemake", "ruamel", "workflow_scripts"}
        banned |= set() if path.name == "tracking.py" else {"mlflow"}
        assert not banned & {name.partition(".")[0] for name in names}, path
