from dataclasses import replace

import pytest
import torch

from pipeline.models.saving import save_model
from tests.support.fitting import new_model, tiny
from tests.support.photos import CARD


@pytest.fixture
def model(tmp_path):
    """An untrained PTSN whose depths are in range, and vary with the picture."""

    def write(card=None, **settings):
        network = new_model(tiny("ptsn", width=2, **settings), torch.device("cpu"))
        with torch.no_grad():
            network.head.start_at(3.0)
            for _ in range(20):  # so that its norms are not the identity
                network.predict(torch.randint(256, (1, 480, 640, 3), dtype=torch.uint8))
        save_model(tmp_path / "model.safetensors", network, replace(CARD, **card or {}))
        return "model.safetensors"

    return write
