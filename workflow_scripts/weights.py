"""Get the profile's pretrained weights."""

import dataclasses

from safetensors.numpy import save_file

from pipeline.files import atomic
from pipeline.models.registry import NOTHING
from pipeline.settings import parse
from pipeline.sources.pretrained import WeightsSettings, obtain_weights
from workflow_scripts.stage import Stage, run, users_path


def main(stage: Stage) -> None:
    with atomic(stage.data / "weights") as folder:
        folder.mkdir()
        save_file({}, folder / f"{NOTHING}.safetensors")  # every training depends on some file
        for name, values in stage.values("weights").items():
            settings = parse(WeightsSettings, values, f"profile.weights.{name}")
            if settings.file:
                path = users_path(settings.file)
                settings = dataclasses.replace(settings, file=str(path))
                stage.inputs.watch([path])
            obtain_weights(folder / f"{name}.safetensors", settings)


if __name__ == "__main__":
    run(main)
