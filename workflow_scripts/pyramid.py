"""Cache each frame's smaller levels and its training target."""

from functools import partial

from pipeline.dataset.building import build_store
from pipeline.dataset.frame import DepthRange
from pipeline.dataset.pyramid import PyramidSettings, make_pyramid
from pipeline.dataset.store import Store
from pipeline.errors import PipelineError
from workflow_scripts.stage import Stage, run


def main(stage: Stage) -> None:
    frames, depth = Store(stage.stores / "frames"), stage.settings("depth", DepthRange)
    make = partial(make_pyramid, frames, stage.settings("pyramid", PyramidSettings), depth)
    rows = frames.table.assign(position=frames.table.index)
    stored, _ = build_store(stage.stores / "pyramid", rows, make, stage.workers, _has_target)
    if not stored.has_target.any():
        raise PipelineError(
            f"no training frame has depth between {depth.min:g} and {depth.max:g} m; "
            "check depth_scale, and the profile's depth"
        )


def _has_target(levels: dict) -> dict[str, bool]:
    return {"has_target": bool(levels["target"].any())}


if __name__ == "__main__":
    run(main)
