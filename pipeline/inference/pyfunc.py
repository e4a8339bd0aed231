"""What `mlflow.pyfunc.load_model` runs for a model from `ptsn log-model`."""

import numpy as np

from pipeline.inference.estimator import DepthEstimator

# The distributions that predicting imports.
NEEDS = ["h5py", "numpy", "opencv-python-headless", "pandas", "pillow", "pillow-heif"]
NEEDS += ["safetensors", "timm", "torch", "torchvision", "tqdm"]


class _Model:
    def __init__(self, weights: str) -> None:
        self._estimator = DepthEstimator(weights)

    def predict(self, images: np.ndarray) -> np.ndarray:
        """RGB uint8 [N, H, W, 3] to metres [N, H, W]."""
        return np.stack([self._estimator(np.asarray(image)) for image in images])


_load_pyfunc = _Model
