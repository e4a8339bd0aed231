"""An ONNX graph with 8-bit weights."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from pipeline.inference.onnx_file import INPUT

# Processors without VNNI overflow on weights of the full 8 bits.
_WEIGHTS = {"per_channel": True, "reduce_range": True}


def quantised(graph: onnx.ModelProto, tiles: list[np.ndarray]) -> onnx.ModelProto:
    with TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        if any(node.op_type == "LayerNormalization" for node in graph.graph.node):
            # A transformer's activations have outliers that no fixed range can hold.
            folded = _constants_folded(graph, path)
            quantization.quantize_dynamic(folded, path, ["MatMul"], **_WEIGHTS)
        else:
            activations = quantization.QuantType.QUInt8
            quantization.quantize_static(
                graph, path, _Calibration(tiles), activation_type=activations, **_WEIGHTS
            )
        return onnx.load(path)


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, tiles: list[np.ndarray]) -> None:
        self._feeds = ({INPUT: np.ascontiguousarray(tile[None])} for tile in tiles)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def _constants_folded(graph: onnx.ModelProto, scratch: Path) -> onnx.ModelProto:
    """The quantiser passes over a weight that is transposed at run time."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(scratch)
    onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
    folded = onnx.load(scratch)
    del folded.graph.value_info[:]
    return folded
