"""Check every setting of the chosen profile. Not a stage: the first stage to run calls it."""

import re
from pathlib import Path
from typing import Any

from pipeline.dataset.augment import AugmentSettings
from pipeline.dataset.frame import DepthRange
from pipeline.dataset.pyramid import PyramidSettings
from pipeline.dataset.sample import SampleSettings
from pipeline.dataset.split import SplitSettings
from pipeline.errors import PipelineError, errors_as_one_line
from pipeline.evaluation.settings import EvaluateSettings
from pipeline.models.registry import NOTHING, parse_model
from pipeline.progress import notice
from pipeline.report.settings import ReportSettings
from pipeline.settings import as_mapping, check_keys, parse
from pipeline.sources.pretrained import WeightsSettings
from pipeline.sources.settings import SourceSettings
from pipeline.sources.web import WebSettings
from workflow_scripts.params import CHECKED, MachineSettings, load_yaml, settings_fingerprint
from workflow_scripts.stage import users_path

SECTIONS = {
    "source": SourceSettings,
    "depth": DepthRange,
    "split": SplitSettings,
    "sample": SampleSettings,
    "augment": AugmentSettings,
    "pyramid": PyramidSettings,
    "evaluate": EvaluateSettings,
    "report": ReportSettings,
}
_SHARED_FOLDERS = ("stores", "downloads", "runs", "checkpoints")  # in data/, beside the profiles


def check_params(params: dict[str, Any]) -> None:
    check_keys(params, ("machine", "web", "profiles", "anchors", "profile"), ("profile",), "params")
    parse(MachineSettings, params.get("machine", {}), "machine")
    parse(WebSettings, params.get("web", {}), "web")
    keys = ("name", *SECTIONS, "weights", "models")
    profile = check_keys(params["profile"], keys, keys, "profile")
    _check_name(profile["name"], "profile.name", _SHARED_FOLDERS)
    for name, other in as_mapping(params.get("profiles", {}), "profiles").items():
        if as_mapping(other, f"profiles.{name}").get("name") != name:  # or two would share data/
            raise PipelineError(f"profiles.{name}.name must be {name}")

    parsed: dict[str, Any] = {
        key: parse(kind, profile[key], f"profile.{key}") for key, kind in SECTIONS.items()
    }
    samples, frames = parsed["augment"].samples, parsed["sample"].frames
    if samples and frames and samples < frames:
        raise PipelineError(f"profile.augment.samples must be at least sample.frames, {frames}")
    for name, values in as_mapping(profile["weights"], "profile.weights").items():
        _check_name(name, "a name in profile.weights", (NOTHING,))
        file = parse(WeightsSettings, values, f"profile.weights.{name}").file
        outputs = (f"data/{profile['name']}/{folder}" for folder in ("models", "weights"))
        if file and any(_is_within(file, folder) for folder in outputs):
            raise PipelineError(
                f"profile.weights.{name}.file is an output of this profile, which a rerun would "
                "replace; copy it elsewhere"
            )
    if (folder := parsed["source"].folder) and _is_within("data/stores", folder):
        raise PipelineError("profile.source.folder holds the project's own data; name one within")
    if not as_mapping(profile["models"], "profile.models"):
        raise PipelineError("profile.models lists no model")
    for name, values in profile["models"].items():
        _check_name(name, "a name in profile.models", ())
        where, choices = f"profile.models.{name}", [NOTHING, *profile["weights"]]
        start = parse_model(values, where).starts_from
        if start not in choices:
            raise PipelineError(
                f"{where}.starts_from must be one of {', '.join(choices)}, not {start!r}"
            )
    if (baseline := parsed["report"].baseline) not in (None, *profile["models"]):
        raise PipelineError(f"profile.report.baseline must be one of its models, not {baseline!r}")
    if params.get("profiles", {}).get(profile["name"], profile) != profile:
        notice(f"`profile` has its own values, so edits to profiles.{profile['name']} do nothing")


def _is_within(path: str, folder: str) -> bool:
    return users_path(path).resolve().is_relative_to(users_path(folder).resolve())


def _check_name(name: object, where: str, taken: tuple[str, ...]) -> None:
    """Names become paths and parts of commands."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        raise PipelineError(f"{where} must be a letter, then letters, digits, _ or -, not {name!r}")
    if name in taken:
        raise PipelineError(f"{where} cannot be {name}, which is reserved")


if __name__ == "__main__":
    with errors_as_one_line():
        checked = settings_fingerprint()
        check_params(load_yaml("params.yaml"))
        Path("data").mkdir(exist_ok=True)
        CHECKED.write_text(checked)
