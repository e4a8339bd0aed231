"""Draw the training frames."""

from pipeline.dataset.sample import SampleSettings, sample_frames
from pipeline.progress import notice
from pipeline.tables import read_table, write_table
from workflow_scripts.stage import Stage, run


def main(stage: Stage) -> None:
    settings = stage.settings("sample", SampleSettings)
    catalogue = read_table(stage.data / "fetch/catalogue.csv")
    frames = sample_frames(catalogue, read_table(stage.data / "split/scenes.csv"), settings)
    write_table(stage.data / "sample/frames.csv", frames)
    short = ", which is all that they have" if len(frames) < (settings.frames or 0) else ""
    notice(f"{len(frames)} frames from {frames.scene.nunique()} scenes{short}")


if __name__ == "__main__":
    run(main)
