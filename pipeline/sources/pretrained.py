"""Pretrained weights: from a model on huggingface.co, pinned by hash, or from a local file."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from pipeline.errors import PipelineError
from pipeline.files import link, sha256_of


@dataclass(frozen=True, kw_only=True)
class WeightsSettings:
    hub: str | None = None
    sha256: str | None = None
    file: str | None = None  # takes the place of both

    def __post_init__(self) -> None:
        if not self.file and not self.hub:
            raise ValueError("hub or file must be given")
        if not self.file and not self.sha256:
            raise ValueError("sha256 is missing; hub needs it")


def obtain_weights(path: Path, settings: WeightsSettings) -> None:
    if settings.file:
        source = Path(settings.file)
        try:
            safe_open(source, "numpy")
        except (OSError, SafetensorError) as error:
            raise PipelineError(f"cannot read {source} as a safetensors file ({error})") from None
        link(path, source)  # so that DVC sees the file change
    else:
        shutil.copyfile(_from_hub(str(settings.hub), str(settings.sha256).lower()), path)


def _from_hub(name: str, sha256: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache  # slow; the demo needs none

    held = try_to_load_from_cache(name, "model.safetensors")
    if isinstance(held, str) and sha256_of(Path(held)) == sha256:
        return Path(held)
    try:
        path = Path(
            hf_hub_download(name, "model.safetensors", force_download=isinstance(held, str))
        )
    except Exception as error:  # its own errors, and those of whichever HTTP client it uses
        raise PipelineError(
            f"cannot download {name} ({type(error).__name__}); with no network, "
            "copy its model.safetensors to data/downloads/, and in params.yaml put "
            "`file: data/downloads/model.safetensors` in place of `hub`"
        ) from None
    if (found := sha256_of(path)) != sha256:
        raise PipelineError(f"the weights of {name} have SHA-256 {found}, not {sha256}")
    return path
