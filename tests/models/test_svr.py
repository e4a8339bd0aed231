import numpy as np
import pytest
import torch
from sklearn.svm import SVR

from pipeline.errors import PipelineError
from pipeline.models.registry import build_model
from pipeline.models.svr.features import features_of, filter_bank
from tests.support.fitting import fit, tiny
from tests.support.frames import frame_of, training_data
from tests.support.saxena import features_of_patch


@pytest.mark.parametrize("patch", [4, 8])
def test_the_features_are_those_of_a_loop_over_patches(patch):
    image = torch.rand(3, 120, 160, generator=torch.Generator().manual_seed(0))
    features = features_of(image[None], filter_bank(), patch)[0]
    assert features.shape == (646, 120 // patch, 160 // patch)
    for row, column in ((0, 0), (7, 9), (120 // patch - 1, 12)):
        expected = features_of_patch(image.numpy(), row, column, patch)
        assert features[:, row, column].numpy() == pytest.approx(expected, rel=1e-3)


def test_each_edge_filter_answers_most_to_its_own_direction():
    steps = torch.arange(-2.0, 3)
    for number, angle in enumerate(torch.arange(0, 180, 30).deg2rad()):
        edge = (steps * angle.cos() + steps[:, None] * angle.sin()).round(decimals=3).sign()
        assert (filter_bank()[11:, 0] * edge).sum((1, 2)).abs().argmax() == number


def test_the_matrix_product_agrees_with_scikit_learn():
    torch.manual_seed(0)
    model, inputs = build_model(tiny("svr", components=6)), torch.randn(400, 8)
    depths = 3 + inputs[:300, 0].sin() + 0.1 * torch.randn(300)
    model.fit_kernel(inputs[:300], depths)
    spread, settings = depths.numpy().std(), model.settings
    machine = SVR(
        gamma=settings.gamma, C=settings.penalty * spread, epsilon=settings.epsilon * spread
    )
    expected = machine.fit(inputs[:300], depths).predict(inputs[300:])
    assert model.regress(inputs[300:]).numpy() == pytest.approx(expected, abs=1e-3)
    assert expected.std() > 0.2


def test_it_learns_from_readings_and_not_from_holes(tmp_path):
    frames = [frame_of(metres) for metres in (1.5, 3, 4.5, 6)]
    for frame in frames:
        frame["depth"][:, :400] = 0
    model, _ = fit(tiny("svr", epsilon=0.02), training_data(tmp_path, frames))
    depths = model.predict(torch.from_numpy(np.stack([frame["rgb"] for frame in frames])))
    assert depths[..., -4].mean(1).tolist() == pytest.approx([1.5, 3, 4.5, 6], abs=0.1)
    assert model.energy[-1] == pytest.approx(1)


@pytest.mark.parametrize("method", ["svr", "patch"])
def test_frames_with_no_depth_in_range_are_named_as_the_cause(tmp_path, method):
    with pytest.raises(PipelineError, match="depth within the profile's range"):
        fit(tiny(method), training_data(tmp_path, [frame_of(20.0)]))
