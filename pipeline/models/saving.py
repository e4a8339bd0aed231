"""A trained model is one safetensors file: its weights, and a card that describes them."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from pipeline.errors import PipelineError
from pipeline.files import atomic
from pipeline.models.card import FORMAT, KEY, Card, require_format
from pipeline.models.method import Method
from pipeline.models.registry import build_model, parse_model


def save_model(path: Path, model: Method, card: Card) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in model.state_dict().items()}
    header = {"format": FORMAT, "settings": asdict(model.settings), "card": asdict(card)}
    with atomic(path) as partial:
        partial.write_bytes(save(tensors, {KEY: json.dumps(header)}))


def is_trained_model(path: Path) -> bool:
    """As against the weights of a backbone."""
    with safe_open(path, "pt") as file:
        return KEY in (file.metadata() or {})


def load_model(path: Path) -> tuple[Method, Card]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[KEY])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError) as error:
        raise PipelineError(
            f"{path} is not a whole ptsn-depth model ({error!r}); copy it again, or if a stage "
            "made it, run: dvc repro"
        ) from None
    require_format(header["format"], path)
    model = build_model(parse_model(header["settings"], f"{path}: settings"))
    model.load_state_dict(tensors)
    return model.eval(), Card(**header["card"])
