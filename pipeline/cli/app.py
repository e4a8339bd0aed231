"""The commands. Each imports what it needs when called, so that `--help` answers at once."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from pipeline.errors import PipelineError, errors_as_one_line

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def ptsn() -> None:
    """Depth from one indoor image. The pipeline itself runs with `dvc repro`."""


@app.command()
def compare(
    runs: Annotated[
        list[str] | None,
        Argument(help="Model names, or the starts of run ids; the first is the baseline."),
    ] = None,
    profile: Annotated[str | None, Option(help="Only this profile's runs.")] = None,
    protocol: Literal["paper", "bts"] = "paper",
    all_scorings: Annotated[
        bool, Option("--all-scorings", help="A column for every scoring, not only the latest.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print everything as JSON.")] = False,
) -> None:
    """Print MLflow's runs side by side, with what differs and whether it is chance."""
    from pipeline.cli.compare import compare_runs

    compare_runs(_project(), runs or [], profile, protocol, all_scorings, as_json)


@app.command()
def ui(port: int = 5000) -> None:
    """Bring MLflow up to date, and serve its UI on this machine."""
    from pipeline.cli.ui import serve

    serve(_project(), port)


@app.command()
def project(
    depth: Annotated[Path, Argument(help="A raw d-*.pgm file.")],
    colour: Annotated[Path, Argument(help="Its r-*.ppm file.")],
    out: Annotated[Path, Option(help="The folder for depth.png (millimetres) and rgb.png.")],
) -> None:
    """Undistort one raw Kinect pair, and project its depth into the colour camera."""
    from pipeline.cli.images import project_files

    project_files(depth, colour, out)


@app.command()
def dump(
    profile: Annotated[str, Argument(help="A profile whose data stages have run.")],
    out: Annotated[Path, Option(help="A new or empty folder.")],
    augmented: Annotated[
        bool, Option("--augmented", help="Every training sample, not each frame once.")
    ] = False,
) -> None:
    """Write a profile's frames as ordinary images with a manifest, for other tools."""
    from pipeline.cli.images import dump_profile

    dump_profile(_project(), profile, out, augmented)


def _project() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "dvc.yaml").exists():
            return folder
    raise PipelineError("run this inside the project: no dvc.yaml is here or above")


def main() -> None:
    with errors_as_one_line():
        app()
