import itertools
import os

import pytest
import torch

from pipeline.errors import PipelineError
from pipeline.training.checkpoints import Checkpoint
from tests.support.fitting import NEEDS_GPU, fit, tiny
from tests.support.frames import frame_of, training_data


@pytest.fixture
def data(tmp_path):
    return training_data(tmp_path, [frame_of(metres) for metres in (1.5, 3.0, 4.5)], samples=5)


@pytest.fixture
def every_step(tmp_path):
    return lambda key="key": Checkpoint(tmp_path / "checkpoints", key, every_s=0)


def at_step(number, action):
    """Has `action` make the network's output in that step of an attempt."""
    steps = itertools.count(1)

    def hook(network, _, output):
        return action(output) if network.training and next(steps) == number else None

    return lambda model: model.register_forward_hook(hook)


def losses(points):
    return [(curve, seen, values.get("loss", values)) for curve, seen, values in points]


@pytest.mark.parametrize("optimiser", ["sgd", "adamw"])
def test_a_resumed_run_has_the_weights_and_curves_of_an_unbroken_one(data, every_step, optimiser):
    settings = tiny("ptsn", epochs=2, optimiser=optimiser)
    unbroken, curves = fit(settings, data)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            fit(settings, data, checkpoint=every_step(), prepare=at_step(3, lambda _: 1 / 0))
    assert every_step().take_state()["step"] == 4
    for _ in range(2):  # the second time, nothing is left to do
        resumed, points = fit(settings, data, checkpoint=every_step())
        torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)
        assert losses(points) == losses(curves)


@NEEDS_GPU
@pytest.mark.parametrize("optimiser", ["sgd", "adamw"])
@pytest.mark.parametrize("devices", [("cuda", "cuda"), ("cpu", "cuda"), ("cuda", "cpu")], ids=str)
def test_a_run_goes_on_with_a_gpu_or_without_it(data, every_step, optimiser, devices):
    steady = {"dropout": 0, "learning_rate": 1e-4, "data_term": "l1", "gradient_weight": 0}
    settings = tiny("ptsn", width=4, epochs=4, optimiser=optimiser, **steady)
    with pytest.raises(ZeroDivisionError):
        fit(settings, data, devices[0], every_step(), prepare=at_step(3, lambda _: 1 / 0))
    resumed, unbroken = (
        [values.get("loss") or values["rmse"] for _, _, values in points]
        for _, points in (fit(settings, data, devices[1], every_step()), fit(settings, data))
    )
    assert resumed == pytest.approx(unbroken, rel=0.02)


@pytest.mark.parametrize(
    "spoil", [lambda y: y * torch.nan, lambda y: y + (0 * y).sqrt()], ids=["loss", "gradient"]
)
def test_what_is_not_finite_never_replaces_a_good_checkpoint(data, every_step, spoil):
    with pytest.raises(PipelineError, match="diverged"):
        fit(tiny("ptsn", epochs=4), data, checkpoint=every_step(), prepare=at_step(2, spoil))
    state = every_step().take_state()
    assert state["step"] == 1
    assert all(value.isfinite().all() for value in state["network"].values())


def test_a_checkpoint_is_pruned_only_once_another_has_progress_to_keep(every_step):
    every_step("old").save(record={}, state={"step": 1})
    every_step("new").save(record={})
    assert every_step("new").take_state() is None
    assert every_step("old").take_state() == {"step": 1}
    every_step("new").save(record={}, state={"step": 1})
    assert [path.stem for path in every_step().path.parent.iterdir()] == ["new"]


@pytest.mark.parametrize("length", [0, 10, 3000])
def test_a_cut_checkpoint_starts_the_run_afresh(every_step, capsys, length):
    every_step().save(record={}, state={"weights": torch.ones(1000)})
    os.truncate(every_step().path, length)
    assert every_step().take_state() is None
    assert "is damaged" in capsys.readouterr().err
