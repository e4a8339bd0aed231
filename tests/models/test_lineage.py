"""Fine-tuning, and never scoring on what an ancestor trained on."""

from dataclasses import replace

import pandas as pd
import pytest
import torch

from pipeline.dataset.looks import look_of
from pipeline.errors import PipelineError
from pipeline.models.registry import build_model
from tests.support.fitting import fit, tiny
from tests.support.frames import frame_of, training_data
from tests.support.photos import CARD, picture


def card_of(**seeds):
    looks = {scene: [look_of(picture(seed=seed))] for scene, seed in seeds.items()}
    return replace(CARD, scenes=sorted(seeds), looks=looks)


def held_out(scene, seed):
    look = look_of(picture(320, 240, seed))
    return pd.DataFrame({"id": ["a.jpg"], "scene": scene, "look": look})


def test_a_grandparents_frames_are_refused_under_any_name():
    card = card_of(hall=3).descending_from(card_of(attic=2).descending_from(card_of(kitchen=1)))
    with pytest.raises(PipelineError, match=r"an ancestor trained on a\.jpg"):
        card.refuse_seen(held_out("renamed", 1))


def test_a_scenes_name_counts_only_within_one_data_set():
    parent, other_view = card_of(kitchen=1, hall=2), held_out("kitchen", 9)
    card_of(hall=5).descending_from(parent).refuse_seen(other_view)
    for same_set in (parent, replace(parent, looks={})):  # format 1 cannot tell, so it refuses
        with pytest.raises(PipelineError, match="trained on scene 'kitchen'"):
            card_of(hall=2).descending_from(same_set).refuse_seen(other_view)


def test_each_ancestor_keeps_its_own_data_set():
    card = card_of(hall=2).descending_from(card_of(attic=5).descending_from(card_of(hall=2, den=1)))
    card.refuse_seen(held_out("attic", 9))
    with pytest.raises(PipelineError, match="trained on scene 'den'"):
        card.refuse_seen(held_out("den", 9))


@pytest.mark.parametrize("method", ["ptsn", "dino"])
def test_fine_tuning_starts_from_every_weight_of_the_parent(tmp_path, method):
    parent = build_model(tiny(method))
    settings, data = (
        tiny(method, learning_rate=1e-9, seed=1),
        training_data(tmp_path, [frame_of(2.0)] * 2),
    )
    child, _ = fit(settings, data, prepare=lambda model: model.continue_from(parent))
    torch.testing.assert_close(dict(child.named_parameters()), dict(parent.named_parameters()))


def test_a_parent_with_other_layers_is_named_by_its_settings():
    with pytest.raises(PipelineError, match=r"has other layers than this model: it has width: 2$"):
        build_model(tiny("ptsn", epochs=9)).continue_from(build_model(tiny("ptsn", width=2)))


@pytest.mark.parametrize("unfit", [{"width": 2}, {"width": 64, "streams": [3]}])
def test_a_backbones_weights_need_the_stream_that_they_are_for(tmp_path, unfit):
    with pytest.raises(PipelineError, match="streams must include 2 and width must be 64"):
        build_model(tiny("ptsn", starts_from="resnet50", **unfit)).start_from(tmp_path / "weights")
