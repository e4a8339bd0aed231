import pytest
import torch
import torchvision
from safetensors.torch import save_file
from torch.utils.flop_counter import FlopCounterMode

from pipeline.errors import PipelineError
from pipeline.models.ptsn.model import Model
from pipeline.models.ptsn.settings import Settings
from pipeline.models.ptsn.upconv import InterleavedConv, UpConv
from pipeline.training.optimiser import make_optimiser
from tests.support.plain import LiteralUpConv, Unpooling


def ptsn(**settings):
    return Model(Settings(method="ptsn", starts_from="nothing", **settings))


@pytest.mark.parametrize("asymmetric", [False, True])
def test_the_interleaved_form_equals_unpooling_and_a_5x5_convolution(asymmetric):
    layer, x = InterleavedConv(4, 3, asymmetric), torch.randn(2, 4, 5, 7)
    torch.testing.assert_close(layer(x), Unpooling(layer)(x))


@pytest.mark.parametrize("asymmetric", [False, True])
def test_a_block_with_merged_kernels_equals_the_literal_one(asymmetric):
    block, x = UpConv(6, asymmetric), torch.randn(2, 6, 5, 7)
    torch.testing.assert_close(block(x), LiteralUpConv(block)(x))


def test_the_full_network_has_the_papers_shapes_and_size():
    model = ptsn().eval().requires_grad_(False)
    with FlopCounterMode(display=False) as flops:
        assert model.predict(torch.zeros(1, 480, 640, 3)).shape == (1, 128, 160)
    assert flops.get_total_flops() == pytest.approx(47e9, rel=0.02)
    assert sum(p.numel() for p in model.parameters()) == pytest.approx(71e6, rel=0.01)
    streams = {model.stream1: (4, 512), model.stream2: (2, 2048), model.stream3: (1, 64)}
    for stream, (reduction, channels) in streams.items():
        image = torch.zeros(1, 3, 480 // reduction, 640 // reduction)
        assert stream(image).shape == (1, channels, 8, 10)


def test_stream_2_is_torchvisions_resnet_50(tmp_path):
    resnet, model, image = (
        torchvision.models.resnet50().eval(),
        ptsn().eval(),
        torch.randn(1, 3, 64, 64),
    )
    save_file(resnet.state_dict(), tmp_path / "whole")
    model.start_from(tmp_path / "whole")
    headless = torch.nn.Sequential(*list(resnet.children())[:-2])
    torch.testing.assert_close(model.stream2(image), headless(image))

    save_file({"conv1.weight": resnet.conv1.weight}, tmp_path / "part")
    with pytest.raises(PipelineError, match="does not hold a ResNet-50"):
        model.start_from(tmp_path / "part")


def test_each_layer_has_the_papers_rate():
    model = ptsn(width=1)
    groups = make_optimiser(model, model.rate_multiples(), model.settings).param_groups
    rates = {parameter: group["lr"] for group in groups for parameter in group["params"]}
    for name, parameter in model.named_parameters():
        slow = name.startswith(("stream1.", "stream3.0.", "stream3.4."))
        assert rates[parameter] == pytest.approx(0.001 if slow else 0.01), name
    assert {(group["momentum"], group["weight_decay"]) for group in groups} == {(0.9, 1e-4)}


@pytest.mark.parametrize("streams", [(1,), (2,), (3,), (1, 2), (1, 3), (2, 3)])
def test_any_subset_of_streams_reads_only_its_levels(streams):
    model = ptsn(width=1, streams=streams).eval()
    assert model.predict(torch.zeros(1, 480, 640, 3)).shape == (1, 128, 160)
    assert model.levels == tuple(("quarter", "half", "rgb")[n - 1] for n in streams)
    built = {name[:7] for name in model.state_dict() if name.startswith("stream")}
    assert built == {f"stream{n}" for n in streams}
    assert len(model.rate_multiples()) == len(streams) + (3 in streams)
