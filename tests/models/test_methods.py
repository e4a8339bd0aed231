"""What holds for every method, and for the loop that the networks share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from pipeline.dataset.looks import look_of
from pipeline.errors import PipelineError
from pipeline.inference.estimator import DepthEstimator
from pipeline.models.registry import build_model, method_names
from pipeline.models.saving import load_model, save_model
from tests.support.fitting import DEVICES, NEEDS_GPU, fit, tiny
from tests.support.frames import frame_of, training_data
from tests.support.photos import CARD, picture

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def data(tmp_path):
    return training_data(tmp_path, [frame_of(metres) for metres in (1.5, 4.5)])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", method_names())
def test_a_fitted_model_comes_back_from_its_file(method, device, data, tmp_path):
    model, points = fit(tiny(method), data, device)
    seen = points[-1][1]
    assert [point[:2] for point in points[-2:]] == [("train", seen), ("validation", seen)]
    save_model(tmp_path / "model", model, CARD)
    loaded, card = load_model(tmp_path / "model")
    images = torch.from_numpy(data.frames.read("rgb", [0, 1]))
    torch.testing.assert_close(loaded.predict(images), model.cpu().predict(images))
    assert (card, loaded.settings) == (CARD, model.settings)

    (tmp_path / "model").write_bytes((tmp_path / "model").read_bytes()[:-1])
    with pytest.raises(PipelineError, match="is not a whole ptsn-depth model"):
        load_model(tmp_path / "model")


@NEEDS_GPU
@pytest.mark.parametrize("method", method_names())
def test_a_gpu_predicts_what_a_cpu_does(method, data, tmp_path):
    save_model(tmp_path / "model", fit(tiny(method), data)[0], CARD)
    gpu, cpu = (DepthEstimator(tmp_path / "model", name)(picture()) for name in ("cuda", "cpu"))
    np.testing.assert_allclose(gpu, cpu, rtol=2e-3)


def test_a_model_of_format_1_still_predicts_the_same():
    model, card = load_model(STORED / "ptsn-format-1.safetensors")
    image = torch.from_numpy(frame_of(np.linspace(1, 5, 640))["rgb"])[None]
    expected = np.load(STORED / "ptsn-format-1.npy")
    assert model.predict(image)[0, ::8, ::8].detach().numpy() == pytest.approx(expected, abs=1e-3)
    assert card == CARD


@pytest.mark.parametrize("method", ["ptsn", "svr", "patch"])
def test_a_model_of_format_2_still_predicts_the_same(method):
    estimator = DepthEstimator(STORED / f"{method}-format-2.safetensors", "cpu")
    depth = estimator(frame_of(np.linspace(1, 5, 640))["rgb"][60:420])
    assert depth[::24, ::24] == pytest.approx(np.load(STORED / f"{method}-format-2.npy"), abs=1e-3)
    for seed in (0, 1):  # its own frame and its parent's are still known by their looks
        frames = pd.DataFrame({"id": ["x"], "scene": "c", "look": look_of(picture(seed=seed))})
        with pytest.raises(PipelineError, match="trained on x or a near copy"):
            estimator.card.refuse_seen(frames)


def test_the_mean_map_averages_readings_only(tmp_path):
    holed = np.full((480, 640), 4.0)
    holed[:, :320] = 0
    model, _ = fit(tiny("mean"), training_data(tmp_path, [frame_of(2.0), frame_of(holed)]))
    assert model.depth[0, [0, -1]].tolist() == [2, 3]


@pytest.mark.parametrize("device", DEVICES)
def test_ptsn_learns(data, device):
    recipe = {"optimiser": "adamw", "learning_rate": 0.02, "data_term": "l1", "dropout": 0}
    settings = tiny("ptsn", width=4, epochs=25, **recipe)
    _, points = fit(settings, data, device)
    losses = [values["loss"] for curve, _, values in points if curve == "train"]
    assert losses[-1] < 0.5 * losses[0]


def test_the_seed_alone_decides_the_weights(data):
    first, again, other = (
        fit(tiny("ptsn", seed=seed, epochs=2), data)[0].state_dict() for seed in (0, 0, 1)
    )
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert not torch.equal(first["head.weight"], other["head.weight"])


def test_prediction_builds_the_pyramid_that_training_read(tmp_path):
    data = training_data(tmp_path, [frame_of(np.random.default_rng(0).uniform(1, 9, (480, 640)))])
    model, inputs = build_model(tiny("ptsn")).eval(), []
    model.register_forward_pre_hook(lambda _, arguments: inputs.extend(arguments[0]))
    model.predict(torch.from_numpy(data.frames.read("rgb", [0])))
    ((levels, _),) = data.batches([np.arange(1)], model.levels, torch.device("cpu"))
    torch.testing.assert_close(inputs, levels, atol=0.5, rtol=0)


def test_a_batch_with_no_valid_pixel_leaves_the_weights_finite(tmp_path):
    data = training_data(tmp_path, [frame_of(0.0), frame_of(2.0)])
    model, _ = fit(tiny("ptsn", batch_size=1), data)
    assert all(value.isfinite().all() for value in model.state_dict().values())


def test_a_diverging_run_stops_and_names_the_setting(data):
    with pytest.raises(PipelineError, match="lower learning_rate"):
        fit(tiny("ptsn", learning_rate=1e30, epochs=3), data)


@pytest.mark.parametrize("augment", [True, False])
def test_without_augmentation_a_model_sees_as_many_samples_all_unchanged(tmp_path, augment):
    data, seen = training_data(tmp_path, [frame_of(np.linspace(1, 5, 640))], samples=4), []

    def watch(model):
        model.register_forward_pre_hook(
            lambda m, inputs: seen.extend(inputs[0][-1] if m.training else [])
        )

    fit(tiny("ptsn", augment=augment), data, prepare=watch)
    frame = torch.from_numpy(data.frames[0]["rgb"]).float()
    assert sum(torch.equal(image, frame) for image in seen) == (1 if augment else 4)
