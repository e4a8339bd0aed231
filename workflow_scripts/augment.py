"""Fix the training samples: for each a frame, a flip and its colour factors."""

from pipeline.dataset.augment import AugmentSettings, plan_samples
from pipeline.dataset.preview import write_preview
from pipeline.dataset.store import Store
from pipeline.progress import notice
from pipeline.tables import write_table
from workflow_scripts.stage import Stage, run


def main(stage: Stage) -> None:
    frames = Store(stage.stores / "frames")
    settings = stage.settings("augment", AugmentSettings)
    samples = plan_samples(len(frames), settings)
    notice(f"{len(samples)} samples, of which {len(samples) - len(frames)} are changed copies")
    if settings.samples and settings.samples < len(frames):
        notice("To augment these frames, raise augment.samples above their number")
    write_table(stage.data / "augment/samples.csv", samples)
    write_preview(stage.data / "augment/preview.jpg", frames, samples)


if __name__ == "__main__":
    run(main)
