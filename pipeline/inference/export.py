"""Writing a model as ONNX, and proving that it still says the same."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import onnx
import torch

from pipeline.errors import PipelineError
from pipeline.files import atomic
from pipeline.inference.deployed import Deployed, fold_norms
from pipeline.inference.onnx_file import INPUT, OUTPUT, open_onnx
from pipeline.inference.quantising import quantised
from pipeline.models.card import FORMAT, KEY
from pipeline.models.saving import load_model

# The most by which the export's depths may differ from PyTorch's: relative, over any one image.
_TOLERANCE, _INT8_TOLERANCE = 0.001, 0.05


def export_onnx(weights: Path, out: Path, tiles: list[np.ndarray], int8: bool) -> float:
    """Returns the difference on `tiles`. `out` is written only if that is small enough."""
    model, card = load_model(weights)
    deployed, images = Deployed(model, card).eval(), torch.from_numpy(np.stack(tiles))
    with _quietly():
        graph = torch.onnx.export(
            Deployed(fold_norms(deepcopy(model)), card).eval(),
            (images[[0, 0]],),  # a batch of one would be taken for a constant
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_shapes=[{0: "batch"}],
            verbose=False,
        ).model_proto  # type: ignore[union-attr]
        if int8:
            graph = quantised(graph, tiles[::2])  # so that the check has others too
    for node in graph.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    header = {"format": FORMAT, "card": asdict(replace(card, looks={}, ancestors=[]))}
    onnx.helper.set_model_props(graph, {KEY: json.dumps(header)})

    with atomic(out) as partial:
        partial.write_bytes(graph.SerializeToString())
        run, _ = open_onnx(partial)
        errors = [(torch.tensor(run(b.numpy())) / deployed(b) - 1).abs() for b in images.split(3)]
        worst = torch.cat(errors).mean((1, 2)).max().item()
        if not worst <= (limit := _INT8_TOLERANCE if int8 else _TOLERANCE):
            raise PipelineError(
                f"the export's depths differ from PyTorch's by {worst:.2%}, and {limit:.1%} is "
                "allowed; nothing was written"
            )
    return worst


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantiser warn of their own workings. The check is what counts."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
