import pytest
import timm
import torch
from safetensors.torch import save_file

from pipeline.errors import PipelineError
from pipeline.models.registry import build_model
from tests.support.fitting import fit, tiny
from tests.support.frames import frame_of, training_data


def test_the_backbone_is_timms_at_this_inputs_size(tmp_path):
    pretrained = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True).eval()
    torch.nn.init.normal_(pretrained.pos_embed)
    save_file(pretrained.state_dict(), tmp_path / "small")
    model, image = build_model(tiny("dino")).eval(), torch.randn(1, 3, 42, 56)
    model.start_from(tmp_path / "small")
    torch.testing.assert_close(*(m.forward_features(image) for m in (model.backbone, pretrained)))

    save_file({"conv1.weight": torch.ones(1)}, tmp_path / "other")
    with pytest.raises(PipelineError, match="does not hold a DINOv2 of size small"):
        model.start_from(tmp_path / "other")


@pytest.mark.parametrize(("size", "millions"), [("small", 23), ("base", 88), ("large", 306)])
def test_each_size_is_tapped_up_to_its_top_block(size, millions):
    with torch.device("meta"):
        model = build_model(tiny("dino", size=size))
        assert model.features([torch.zeros(1, 3, 480, 640)]).shape[2:] == (128, 160)
    assert model.taps[-1] == len(model.backbone.blocks) - 1
    assert sum(p.numel() for p in model.parameters()) / 1e6 == pytest.approx(millions, abs=1)


def test_it_learns_in_its_top_blocks_and_decoder_only(tmp_path):
    data, before = training_data(tmp_path, [frame_of(1.5), frame_of(4.5)]), {}
    model, points = fit(
        tiny("dino", epochs=15, tuned_blocks=2),
        data,
        prepare=lambda model: before.update({k: v.clone() for k, v in model.named_parameters()}),
    )
    changed = {name for name, now in model.named_parameters() if not torch.equal(now, before[name])}
    tuned = ("backbone.blocks.10.", "backbone.blocks.11.", "decoder.", "head.")
    assert changed == {name for name in before if name.startswith(tuned)}
    losses = [values["loss"] for curve, _, values in points if curve == "train"]
    assert losses[-1] < 0.5 * losses[0]
