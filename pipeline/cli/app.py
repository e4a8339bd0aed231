"""The commands. Each imports what it needs when called, so that `--help` answers at once."""

import warnings
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from pipeline.cli.workspace import find_project, lay_down
from pipeline.errors import errors_as_one_line
from pipeline.process import prepare_process

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

_Json = Annotated[bool, Option("--json", help="Print everything as JSON.")]
_Metres = Annotated[float, Option(help="In metres, as the profile's depth.")]
_Model = Annotated[str, Option(help="A model's file, or runs:/ and the start of a run's id.")]


@app.callback()
def ptsn() -> None:
    """Depth from one indoor image. The pipeline itself runs with `dvc repro`."""


@app.command()
def predict(
    photos: Annotated[list[Path], Argument(help="Photos, or folders of them.")],
    model: _Model,
    out: Annotated[Path, Option(help="The folder to write to.")],
    formats: Annotated[
        list[str] | None,
        Option("--format", help="Beside the PNG: npy, preview or ply. Repeat it, or use commas."),
    ] = None,
    focal: Annotated[float | None, Option(help="The focal length, in a photo's pixels.")] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Write each photo's depth as <stem>.png, in 16-bit millimetres."""
    from pipeline.cli.predict import predict_photos

    predict_photos(photos, model, out, formats or [], focal, device)


@app.command()
def score(
    predictions: Annotated[Path, Argument(help="A folder of <rgb stem>.png (mm) or .npy (m).")],
    truth: Annotated[Path, Option(help="A manifest, or a folder in a known layout.")],
    min_depth: _Metres = 0.001,
    max_depth: _Metres = 10.0,
    as_json: _Json = False,
) -> None:
    """Score anyone's predictions on the test frames, under both protocols."""
    from pipeline.cli.datasets import score_predictions

    score_predictions(predictions, truth, min_depth, max_depth, as_json)


@app.command()
def check(
    source: Annotated[Path, Argument(help="A manifest, or a folder in a known layout.")],
    max_depth: _Metres = 10.0,
    fixed_camera: Annotated[bool, Option("--fixed-camera", help="As source.fixed_camera.")] = False,
    as_json: _Json = False,
) -> None:
    """Find what is wrong with a data set, row by row."""
    from pipeline.cli.datasets import check_source

    check_source(source, max_depth, fixed_camera, as_json)


@app.command()
def export(
    photos: Annotated[list[Path], Argument(help="Photos or folders to check the export on.")],
    model: _Model,
    out: Annotated[Path, Option(help="The .onnx file to write.")],
    int8: Annotated[bool, Option("--int8", help="Quantise its weights to 8 bits.")] = False,
) -> None:
    """Write a model as ONNX, if it then agrees with PyTorch."""
    from pipeline.cli.export import export_model

    export_model(photos, model, out, int8)


@app.command()
def log_model(run: Annotated[str, Argument(help="The start of a run's id.")]) -> None:
    """Log a run's weights as an MLflow model, and print its URI."""
    from pipeline.cli.runs import log_run_as_model

    print(log_run_as_model(run))


@app.command()
def init(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    """Lay down an editable copy of the workflow, ready for `dvc repro`."""
    lay_down(folder)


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
    as_json: _Json = False,
) -> None:
    """Print MLflow's runs side by side, with what differs and whether it is chance."""
    from pipeline.cli.compare import compare_runs

    compare_runs(find_project(), runs or [], profile, protocol, all_scorings, as_json)


@app.command()
def ui(port: int = 5000) -> None:
    """Bring MLflow up to date, and serve its UI on this machine."""
    from pipeline.cli.ui import serve

    serve(find_project(), port)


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

    dump_profile(find_project(), profile, out, augmented)


def main() -> None:
    prepare_process()
    warnings.filterwarnings("ignore", module="PIL")  # of odd EXIF; a fault is an error instead
    with errors_as_one_line():
        app()
