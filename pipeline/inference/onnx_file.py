"""Running an exported model. It needs no PyTorch."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

from pipeline.errors import PipelineError
from pipeline.models.card import KEY, Card, require_format

INPUT, OUTPUT = "image", "depth"


def open_onnx(path: Path) -> tuple[Callable[[np.ndarray], np.ndarray], Card]:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # decoders need cores
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        header = json.loads(session.get_modelmeta().custom_metadata_map[KEY])
    except Exception as error:  # its errors share no base class
        raise PipelineError(f"{path} is not a whole model from ptsn export ({error})") from None
    require_format(header["format"], path)
    return lambda tiles: session.run([OUTPUT], {INPUT: tiles})[0], Card(**header["card"])
