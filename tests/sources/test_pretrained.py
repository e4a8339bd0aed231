import hashlib

import huggingface_hub.constants
import pytest

from pipeline.errors import PipelineError
from pipeline.sources.pretrained import WeightsSettings, obtain_weights


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """The hub's own cache, holding one model. The hub itself is out of reach."""
    model = tmp_path / "models--some--model"
    for name, text in {
        "refs/main": "0" * 40,
        f"snapshots/{'0' * 40}/model.safetensors": "w",
    }.items():
        (model / name).parent.mkdir(parents=True)
        (model / name).write_text(text)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))


@pytest.mark.usefixtures("hub_cache")
def test_held_weights_need_no_network_but_must_have_their_hash(tmp_path):
    right = WeightsSettings(hub="some/model", sha256=hashlib.sha256(b"w").hexdigest())
    obtain_weights(tmp_path / "right", right)
    assert (tmp_path / "right").read_text() == "w"
    with pytest.raises(PipelineError, match="cannot download some/model"):
        obtain_weights(tmp_path / "wrong", WeightsSettings(hub="some/model", sha256="0" * 64))
    assert not (tmp_path / "wrong").exists()


def test_a_missing_local_file_is_an_error(tmp_path):
    with pytest.raises(PipelineError, match=r"cannot read .*absent"):
        obtain_weights(tmp_path / "out", WeightsSettings(file=str(tmp_path / "absent")))
