import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from pipeline.dataset.frame import DepthRange, make_frame
from pipeline.errors import PipelineError
from pipeline.evaluation.official import is_official_test_set
from pipeline.evaluation.protocols import PROTOCOLS, Scorer
from pipeline.evaluation.scoring import score_store
from pipeline.evaluation.settings import EvaluateSettings
from pipeline.evaluation.statistics import intervals
from pipeline.models.registry import build_model, parse_model
from tests.support.frames import CAMERA, frame_of, store_of
from tests.support.photos import CARD


def scorer_of(protocol, pairs):
    scorer = Scorer(PROTOCOLS[protocol], DepthRange())
    for frame, prediction in pairs:
        scorer.add(frame, np.broadcast_to(np.float32(prediction), (480, 640)))
    return scorer


def score(protocol, *pairs):
    return scorer_of(protocol, pairs).metrics()


def test_654_frames_each_wrong_by_a_metre_give_an_rmse_of_1():
    metrics = score("paper", *[(frame_of(1.0), 2.0)] * 654)
    assert (metrics["rmse"], metrics["abs_rel"]) == (1, 1)  # AbsRel divides by the truth


def test_paper_pools_and_bts_averages_frames():
    pairs = [(frame_of(2.0), 2.0), (frame_of(2.0), 3.0)]
    assert score("paper", *pairs)["rmse"] == pytest.approx(0.5**0.5)
    assert score("bts", *pairs)["rmse"] == 0.5


@pytest.mark.parametrize(
    ("pixel", "in_crop"),
    [
        ((44, 300), 0),
        ((45, 41), 1),
        ((470, 600), 1),
        ((471, 300), 0),
        ((200, 40), 0),
        ((200, 601), 0),
    ],
)
def test_only_paper_sees_an_error_outside_the_crop(pixel, in_crop):
    prediction = np.full((480, 640), 2.0)
    prediction[pixel] = 3
    assert score("paper", (frame_of(2.0), prediction))["rmse"] > 0
    assert (score("bts", (frame_of(2.0), prediction))["rmse"] > 0) == in_crop


def test_the_crop_scales_with_a_padded_picture():
    frame = make_frame(np.zeros((240, 640, 3), np.uint8), CAMERA, depth=np.full((240, 640), 2.0))
    for row, seen in ((120 + 21, False), (120 + 23, True)):
        prediction = np.full((480, 640), 2.0)
        prediction[row] = 3
        assert (score("bts", (frame, prediction))["rmse"] > 0) == seen
    assert scorer_of("paper", [(frame, 2.0)]).truth()["valid_share"] == 1


def test_logarithms_are_natural_except_in_log10_and_thresholds_are_strict():
    metrics = score("paper", (frame_of(2.0), 2 * math.e))
    assert (metrics["rmse_log"], metrics["log10"]) == pytest.approx((1, math.log10(math.e)))
    assert metrics["silog"] == pytest.approx(0, abs=1e-2)
    on_the_line = score("paper", (frame_of(2.0), 2.5))
    assert (on_the_line["d1"], on_the_line["d2"]) == (0, 1)


def test_every_metric_follows_its_formula():
    random = np.random.default_rng(0)
    frame, p = frame_of(random.uniform(1, 5, (480, 640))), random.uniform(1, 5, (480, 640))
    g = frame["depth"] / 1000
    e, ratio = np.log(p / g), np.maximum(p / g, g / p)
    expected = {f"d{k}": np.mean(ratio < 1.25**k) for k in (1, 2, 3)} | {
        "abs_rel": np.mean(abs(p - g) / g),
        "log10": np.mean(abs(np.log10(p / g))),
        "rmse": np.sqrt(np.mean((p - g) ** 2)),
        "rmse_log": np.sqrt(np.mean(e**2)),
        "sq_rel": np.mean((p - g) ** 2 / g),
        "silog": 100 * e.std(),
    }
    expected["rmse_percent"] = 10 * expected["rmse"]
    assert score("paper", (frame, p)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_holes_and_far_readings_are_masked_and_empty_frames_counted(protocol):
    depth = np.full((480, 640), 2.0)
    depth[100:200], depth[300:310] = 0, 10
    scorer = scorer_of(protocol, [(frame_of(depth), 3.0), (frame_of(0.0), 3.0)])
    assert scorer.metrics()["rmse"] == 1
    assert (scorer.truth()["empty_frames"], scorer.truth()["kind"]) == (1, "unfilled")
    with pytest.raises(PipelineError, match="no held-out frame has depth"):
        score(protocol, (frame_of(0.0), 3.0))


def test_each_protocol_takes_its_own_kind_of_truth():
    frame = frame_of(2.0, filled=np.full((480, 640), 3.0))
    assert (score("paper", (frame, 3.0))["rmse"], score("bts", (frame, 3.0))["rmse"]) == (0, 1)


def scores_of_map(tmp_path, depth, trained_on=(), **settings):
    model = build_model(parse_model({"method": "mean", "starts_from": "nothing"}, "model"))
    model.depth[:] = torch.as_tensor(depth)
    store = store_of(tmp_path / "test", [frame_of(2.0)])
    cpu = torch.device("cpu")
    return score_store(
        model,
        replace(CARD, scenes=trained_on),
        store,
        EvaluateSettings(**settings),
        DepthRange(),
        cpu,
    ).metrics


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_prediction_that_is_not_finite_names_its_frame(tmp_path, value):
    with pytest.raises(PipelineError, match="the prediction for frame0 holds NaN or infinity"):
        scores_of_map(tmp_path, value)


def test_predictions_are_clamped_and_can_be_mirror_averaged(tmp_path):
    assert scores_of_map(tmp_path, 50.0)["paper"]["rmse"] == 8
    ramp = torch.linspace(1, 3, 160)
    assert scores_of_map(tmp_path, ramp, mirror=True)["paper"]["rmse"] == pytest.approx(0, abs=1e-5)


def test_a_model_is_not_scored_on_its_own_scenes(tmp_path):
    with pytest.raises(PipelineError, match="trained on scene 'scene'"):
        scores_of_map(tmp_path, 2.0, trained_on=["scene"])


def test_the_real_mean_map_has_its_known_scores(reference):
    folder = reference / "nyu/labelled"
    frames = pd.read_csv(folder / "frames.csv").groupby("split")
    train, test = frames.get_group("train"), frames.get_group("test")
    assert is_official_test_set(test.scene)
    assert not is_official_test_set(test.scene[1:])

    mean = sum(np.asarray(Image.open(folder / name)) / 1000 for name in train.depth) / len(train)
    truths = ({"depth": np.asarray(Image.open(folder / name))} for name in test.depth)
    window = {"window": np.array([0, 480, 0, 640])}
    metrics = scorer_of("paper", ((truth | window, mean) for truth in truths)).metrics()
    found = metrics["d1"], metrics["abs_rel"], metrics["rmse"]
    assert found == pytest.approx((0.429, 0.403, 1.201), abs=5e-4)


def test_scenes_add_up_to_the_scores_and_the_extremes_are_kept(tmp_path):
    model = build_model(parse_model({"method": "mean", "starts_from": "nothing"}, "model"))
    model.depth[:] = 2
    frames = [frame_of(metres) for metres in (4.0, 2.0, 0.0, 8.0, 2.5, 5.0)]
    store = store_of(tmp_path / "test", frames, scene=list("bbacca"))
    scores = score_store(
        model,
        replace(CARD, scenes=[]),
        store,
        EvaluateSettings(),
        DepthRange(),
        torch.device("cpu"),
    )
    assert [each.abs_rel for each in scores.extremes] == pytest.approx([0, 0.2, 0.6, 0.75])
    assert [scene[0] for scene in scores.scenes["bts"]] == [1, 2, 2]
    for measure, metrics in scores.metrics.items():
        found = intervals(measure, np.array([scores.scenes[measure]]))
        assert {name: each.value for name, each in found.items()} == pytest.approx(
            {name: metrics[name] for name in found}
        )
    assert scores.metrics["paper"]["rmse_percent"] == pytest.approx(
        10 * scores.metrics["paper"]["rmse"]
    )
