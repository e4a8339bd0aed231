"""Finding a project's folder, and `ptsn init`."""

import shutil
import subprocess
import tomllib
from pathlib import Path

from pipeline.errors import PipelineError

_LIBRARY = Path(__file__).parents[1]


def find_project(otherwise: Path | None = None) -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "dvc.yaml").exists():
            return folder
    if not otherwise:
        raise PipelineError("run this inside the project: no dvc.yaml is here or above")
    return otherwise


def lay_down(folder: Path) -> None:
    """Stages start in that folder, so Python finds its `pipeline` before the installed one."""
    if folder.exists() and any(folder.iterdir()):
        raise PipelineError(f"{folder} is not empty")
    if not shutil.which("git"):
        raise PipelineError("DVC needs git, which is not on the PATH")
    checkout = _LIBRARY.parent
    workflow = checkout if (checkout / "dvc.yaml").exists() else checkout / "ptsn_workflow"
    build = tomllib.loads((workflow / "pyproject.toml").read_text(encoding="utf-8"))
    names = build["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    for name, source in {"pipeline": _LIBRARY, **{name: workflow / name for name in names}}.items():
        for file in [source] if source.is_file() else source.rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts:
                copy = folder / name / file.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    print(f"Laid down the workflow in {folder}. Go there, and run: dvc repro")
