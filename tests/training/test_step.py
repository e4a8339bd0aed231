"""The fast step, accumulation and several processes, each against the plain thing."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from pipeline.errors import PipelineError
from pipeline.models.device import choose_device
from pipeline.training.optimiser import make_optimiser
from pipeline.training.step import Stepper
from pipeline.training.zoom import zoom_in
from tests.support.fitting import DEVICES, NEEDS_GPU, fit, new_model, tiny
from tests.support.frames import frame_of, training_data
from tests.support.gradients import gradients
from tests.support.plain import plain_stepper

ROOT = Path(__file__).parents[2]


@pytest.fixture
def data(tmp_path):
    ramps = [np.linspace(*ends, 640) for ends in ((1, 3), (5, 2), (2, 6), (4, 4))]
    return training_data(tmp_path, [frame_of(ramp) for ramp in ramps], samples=16)


def test_accumulated_gradients_are_the_whole_batchs():
    parts, whole = (gradients(data_term="l1", accumulate=count) for count in (3, 1))
    torch.testing.assert_close(parts, whole, rtol=1e-4, atol=1e-6)


def test_two_processes_find_the_gradients_of_one(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    torchrun += ["--local-addr=127.0.0.1", "--nproc-per-node=2"]
    subprocess.run([*torchrun, "-m", "tests.support.gradients", tmp_path], cwd=ROOT, check=True)
    alone = [gradients(), gradients(data_term="l1")]
    for rank in (0, 1):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), alone, rtol=1e-4, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "compiling"), [("fp32", "never"), ("mixed", "always")])
@pytest.mark.parametrize("device", DEVICES)
def test_the_fast_loss_follows_the_plain_one(data, device, precision, compiling, monkeypatch):
    """For 200 steps. At this width, the deeper layers are wide enough for Winograd."""
    monkeypatch.setattr("pipeline.training.step.winograd_pays", lambda where: where.type == "cpu")
    device = choose_device(device)
    # At ten times this rate, a nudge of one in a million moves the plain loop's losses by 9%.
    same = {"dropout": 0, "slow_rate": 1, "learning_rate": 0.0002, "compile": compiling}
    model = new_model(tiny("ptsn", width=8, precision=precision, **same), device)
    steppers = plain_stepper(model, literal=True), model.stepper(device, 400)
    order = np.random.default_rng(0).integers(16, size=(200, 2))
    batches = data.batches(order, model.levels, device)
    plain, fast = np.array([[step(*batch).item() for step in steppers] for batch in batches]).T
    assert fast[0] == pytest.approx(
        plain[0], rel=0.02 if steppers[1].half or device.type == "cuda" else 1e-3
    )
    plain, fast = (losses.reshape(8, 25).mean(1) for losses in (plain, fast))
    print(f"means of 25 steps: plain {plain.round(4)}, fast {fast.round(4)}")
    assert fast == pytest.approx(plain, rel=0.05)
    assert fast[-1] < 0.5 * fast[0]


def test_a_processor_with_bf16_trains_in_it_and_loses_little():
    if not torch.cpu.get_capabilities().get("avx512_bf16"):
        pytest.skip("this processor has no bf16")
    half, again, whole = (gradients(width=16, precision=p) for p in ("mixed", "mixed", "fp32"))
    torch.testing.assert_close(half, again, rtol=0, atol=0)
    for name in ("loss", "head.weight", "fusion.0.weight"):
        assert 0 < (half[name] - whole[name]).norm() < 0.1 * whole[name].norm(), name


@pytest.mark.parametrize("device", DEVICES)
def test_fp16_skips_the_steps_that_overflow_and_then_learns(device):
    device, settings = choose_device(device), tiny("ptsn", data_term="l1", learning_rate=1e-3)
    network = torch.nn.Linear(4, 4).to(device)
    network.register_forward_pre_hook(lambda _, inputs: tuple(inputs[0]))
    network.register_forward_hook(lambda _, __, output: output.float())
    optimiser = make_optimiser(network, {}, settings)
    stepper = Stepper(network, optimiser, settings, device, torch.float16, compiled=False)
    x = torch.full((1, 4, 4), 20.0, device=device)
    losses = [stepper([x], 10 * x).item() for _ in range(20)]
    assert losses[0] == losses[1] > losses[-1]
    assert stepper.scaler.get_scale() < 2**16


@NEEDS_GPU
@pytest.mark.parametrize("compiling", ["never", "always"])
def test_the_host_never_waits_for_the_gpu(data, compiling):
    device = choose_device("cuda")
    model = new_model(tiny("ptsn", width=8, precision="mixed", compile=compiling), device)
    stepper = model.stepper(device, 16)
    try:
        for step, batch in enumerate(data.batches([np.arange(4)] * 9, model.levels, device)):
            loss = stepper(*batch)
            torch.cuda.set_sync_debug_mode("error" if step > 4 else "default")
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@NEEDS_GPU
@pytest.mark.parametrize("model", [("ptsn", {"width": 8}), ("dino", {"zoom": 2})], ids=str)
@pytest.mark.parametrize("accumulate", [1, 2])
def test_replayed_steps_are_ordinary_steps(data, model, accumulate, monkeypatch):
    """With dropout, a changing rate, validations between, and batches of both 4 and 3."""
    method, more = model
    settings = tiny(method, batch_size=4, epochs=6, accumulate=accumulate, **more)
    settings = replace(settings, optimiser="sgd", learning_rate=1e-5)
    data, passes = replace(data, samples=data.samples[:14]), []

    def losses():
        def count(model):
            model.register_forward_hook(lambda m, *_: passes.append(m.training))

        points = fit(settings, data, "cuda", prepare=count)[1]
        return [values.get("loss") or values["rmse"] for _, _, values in points]

    replayed = losses()
    assert sum(passes) == 6 * accumulate  # of 24 steps
    monkeypatch.setattr("pipeline.training.step.Replayed", lambda work, _: work)
    assert replayed == pytest.approx(losses(), rel=2e-3)


def test_without_a_compiler_training_says_so_and_goes_on(tmp_path):
    code = (
        "from tests.support.gradients import *; print(gradients(compile='always')['loss'].item())"
    )
    environment = os.environ | {"CXX": "no-such-compiler", "TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    (notice,) = done.stderr.splitlines()
    assert notice.startswith("training without torch.compile")
    assert float(done.stdout) == pytest.approx(gradients()["loss"].item())


def test_a_batch_too_small_to_share_is_refused(data):
    with pytest.raises(PipelineError, match=r"a batch of 2 cannot be shared .* accumulate: 3"):
        fit(tiny("ptsn", accumulate=3), data)


@pytest.mark.parametrize("device", DEVICES)
def test_running_out_of_memory_names_the_setting(data, device):
    def ask_too_much(model):
        model.head.register_forward_pre_hook(lambda _, inputs: inputs[0].new_empty(2**58))

    with pytest.raises(PipelineError, match=r"out of memory; raise .* accumulate from 1 to 2"):
        fit(tiny("ptsn"), data, device, prepare=ask_too_much)


def test_the_gpu_benchmark_runs_with_no_workflow_tool():
    code = (
        "import runpy, sys; sys.modules.update(dvc=None, mlflow=None, ruamel=None, snakemake=None);"
        "runpy.run_module('benchmarks.gpu_training', run_name='__main__')"
    )
    small = ["--device=cpu", "--width=1", "--batch=1", "--steps=2", "--frames=2"]
    output = subprocess.check_output([sys.executable, "-c", code, *small], cwd=ROOT, text=True)
    assert "× as fast" in output


def test_zooming_keeps_each_depth_with_its_pixel_and_brings_it_nearer():
    torch.manual_seed(0)
    ramp = torch.linspace(2, 6, 160).expand(16, 128, -1)
    holed = ramp * (torch.arange(128)[:, None] // 16 != 4)
    (image,), depth = zoom_in([ramp[..., None].expand(-1, -1, -1, 3)], holed, most=2)
    magnified = (ramp[:, 0, 100] - ramp[:, 0, 60]) / (image[:, 0, 100, 0] - image[:, 0, 60, 0])
    assert magnified.min() == pytest.approx(1, abs=1e-3)
    assert 1.5 < magnified.max() <= 2
    expected = image[..., 0] / magnified[:, None, None]
    torch.testing.assert_close(depth, expected * (depth > 0), atol=0.01, rtol=0)
    assert 0.7 < (depth > 0).float().mean() < 0.88
