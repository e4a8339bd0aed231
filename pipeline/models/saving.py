"""A trained model is one safetensors file: its weights, and a card that describes them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from pipeline.errors import PipelineError
from pipeline.files import atomic
from pipeline.models.method import Method
from pipeline.models.registry import build_model, parse_model

FORMAT = 1
_KEY = "ptsn-depth"  # a single key: safetensors writes several in random order


@dataclass(frozen=True, kw_only=True)
class Card:
    """No time or commit goes here, so that equal training gives equal bytes."""

    camera: list[float] | None  # fx, fy, cx, cy at 640×480
    depth_range: list[float]  # metres
    scenes: list[str]  # trained on
    data: str  # the training data's fingerprint


def save_model(path: Path, model: Method, card: Card) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in model.state_dict().items()}
    header = {"format": FORMAT, "settings": asdict(model.settings), "card": asdict(card)}
    with atomic(path) as partial:
        partial.write_bytes(save(tensors, {_KEY: json.dumps(header)}))


def load_model(path: Path) -> tuple[Method, Card]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError) as error:
        raise PipelineError(f"{path} is not a whole ptsn-depth model ({error!r})") from None
    if header["format"] > FORMAT:
        raise PipelineError(f"{path} has format {header['format']}; upgrade ptsn-depth to read it")
    model = build_model(parse_model(header["settings"], f"{path}: settings"))
    model.load_state_dict(tensors)
    return model.eval(), Card(**header["card"])
