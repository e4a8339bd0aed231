"""Store the validation and test frames, apart from each other and from training's."""

from pipeline.dataset.building import build_store
from pipeline.sources.reading import read_for_scoring
from pipeline.tables import read_table
from workflow_scripts.stage import Stage, run


def main(stage: Stage) -> None:
    frames = read_table(stage.data / "split/held_out.csv")
    for split in ("validation", "test"):
        rows = frames[frames.split == split]
        build_store(stage.stores / split, rows, read_for_scoring, stage.workers)


if __name__ == "__main__":
    run(main)
