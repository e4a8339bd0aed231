"""Give each scene to training, validation or test."""

from pipeline.dataset.split import SplitSettings, held_out, split_scenes
from pipeline.progress import notice
from pipeline.tables import read_table, write_table
from workflow_scripts.stage import Stage, run


def main(stage: Stage) -> None:
    catalogue = read_table(stage.data / "fetch/catalogue.csv")
    scenes = split_scenes(catalogue, stage.settings("split", SplitSettings))
    write_table(stage.data / "split/held_out.csv", held_out(catalogue, scenes))
    write_table(stage.data / "split/scenes.csv", scenes)
    notice(
        "Scenes: " + ", ".join(f"{n} {split}" for split, n in scenes.split.value_counts().items())
    )


if __name__ == "__main__":
    run(main)
