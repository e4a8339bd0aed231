"""`ptsn export`."""

from pathlib import Path

from pipeline.cli.runs import model_file
from pipeline.errors import PipelineError
from pipeline.inference.estimator import DepthEstimator
from pipeline.inference.export import export_onnx
from pipeline.inference.photos import find_photos

_MOST_PHOTOS = 32


def export_model(places: list[Path], model: str, out: Path, int8: bool) -> None:
    if out.suffix.lower() != ".onnx":
        raise PipelineError(f"--out must end in .onnx, not {out}")
    photos = find_photos(places)
    photos = photos[:: -(-len(photos) // _MOST_PHOTOS)]
    with model_file(model) as weights:
        view = DepthEstimator(weights, "cpu").view
        tiles = [view(photo).tiles[0] for photo in photos]
        worst = export_onnx(weights, out, tiles, int8)
    print(
        "Wrote {}: RGB uint8 [batch, {}, {}, 3] in, metres out.".format(out, *tiles[0].shape),
        f"On {len(photos)} photo(s) it differs from PyTorch by at most {worst:.4%}.",
    )
