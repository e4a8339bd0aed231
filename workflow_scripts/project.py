"""Undistort and project the training frames into the frame store. Damaged ones are listed."""

from pipeline.dataset.building import build_store
from pipeline.dataset.summary import describe_frame, summarise
from pipeline.errors import PipelineError
from pipeline.files import write_json
from pipeline.progress import notice
from pipeline.sources.reading import read_for_training
from pipeline.tables import read_table, write_table
from workflow_scripts.stage import Stage, run


def main(stage: Stage) -> None:
    rows, out = read_table(stage.data / "download/frames.csv"), stage.data / "project"
    stored, left_out = build_store(
        stage.stores / "frames", rows, read_for_training, stage.workers, describe_frame
    )
    if stored.empty:
        first = left_out.iloc[0]
        raise PipelineError(
            f"no training frame can be used; the first is {first.id}: {first.cause}"
        )
    write_table(out / "left_out.csv", left_out)
    write_json(out / "summary.json", summarise(stored, rows))
    if len(left_out):
        notice(f"{len(left_out)} of {len(rows)} frames are damaged: see {out / 'left_out.csv'}")


if __name__ == "__main__":
    run(main)
