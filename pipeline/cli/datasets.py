"""`ptsn check` and `ptsn score`: the commands that read a manifest or a layout."""

import json
from pathlib import Path

import pandas as pd

from pipeline.dataset.frame import DepthRange
from pipeline.errors import PipelineError
from pipeline.parallel import usable_cores
from pipeline.settings import parse
from pipeline.sources.inspection import inspect
from pipeline.sources.layouts import read_layout
from pipeline.sources.manifest import CAMERA, read_manifest

_WORKERS = min(16, usable_cores())
_MOST_SHOWN = 50


def check_source(source: Path, farthest: float, fixed_camera: bool, as_json: bool) -> None:
    found = inspect(
        _read(source), parse(DepthRange, {"max": farthest}, "depth"), fixed_camera, _WORKERS
    )
    frames, problems = found.frames, found.faults + found.unusable
    medians = frames.median_m.dropna()
    facts = {
        "frames": len(frames),
        "scenes": frames.scene.nunique(),
        "splits": frames.split[frames.split != ""].value_counts().to_dict(),
        "sizes": frames["size"][frames["size"] != ""].value_counts().head().to_dict(),
        "median_depth_m": round(medians.median(), 3) if len(medians) else None,
        "camera_known": bool(frames[list(CAMERA)].notna().all(axis=None)),
    }
    if as_json:
        print(json.dumps(facts | {"problems": problems}, indent=1))
    else:
        lines = [f"{name}: {value}" for name, value in facts.items() if value != {}]
        print(*lines, *problems[:_MOST_SHOWN] or ["No problem was found."], sep="\n")
    if problems:
        more = "; --json lists them all" * (len(problems) > _MOST_SHOWN and not as_json)
        raise PipelineError(f"{source} has {len(problems)} problem(s), first {problems[0]}{more}")


def score_predictions(
    predictions: Path, truth: Path, nearest: float, farthest: float, as_json: bool
) -> None:
    from pipeline.inference.grading import grade  # brings numba

    depth_range = parse(DepthRange, {"min": nearest, "max": farthest}, "depth")
    scorers = grade(predictions, _read(truth), depth_range, _WORKERS)
    metrics = {name: scorer.metrics() for name, scorer in scorers.items()}
    truths = {name: scorer.truth() for name, scorer in scorers.items()}
    if as_json:
        print(json.dumps(metrics | {"truth": truths}, indent=1))
        return
    print(pd.DataFrame(metrics).to_string(float_format="%.4f"))
    print(
        "{frames} frames, with {kind} truth at {valid_share:.1%} of the pixels".format(
            **truths["paper"]
        )
    )


def _read(source: Path) -> pd.DataFrame:
    return read_layout(source) if source.is_dir() else read_manifest(source)
