"""Edges, and the breakdown of errors."""

import cv2
import numpy as np
import pytest

from pipeline.dataset.frame import DepthRange
from pipeline.evaluation.breakdown import Breakdown, room_kind
from pipeline.evaluation.edges import edge_metrics, edge_sums


def step_at(column):
    return np.tile(np.where(np.arange(640) < column, 2, 3).astype(np.float32), (480, 1))


def edge_scores(prediction, truth):
    assert (edge_sums(prediction.T, truth.T) == edge_sums(prediction, truth)).all()
    return edge_metrics(edge_sums(prediction, truth)).tolist()


def test_an_edge_must_be_sharp_and_in_place_but_its_scale_is_free():
    truth = step_at(300)
    assert edge_scores(2 * step_at(303), truth) == [1, 1, 1]
    assert edge_scores(step_at(310), truth) == [0, 0, 0]
    assert edge_scores(cv2.blur(truth, (41, 41)), truth) == [0, 0, 0]
    assert edge_scores(truth * step_at(100), truth) == pytest.approx([0.5, 1, 2 / 3])


def test_a_hole_is_no_edge_and_hides_those_in_it():
    truth = step_at(300)
    truth[:, 90:110] = 0
    assert edge_scores(step_at(300) * step_at(100), truth) == [1, 1, 1]


def test_errors_are_found_where_they_are():
    truth, breakdown = step_at(320), Breakdown(DepthRange())
    truth[:40] = 0
    breakdown.add("kitchen_0001", np.full_like(truth, 2), truth)
    breakdown.add("living_room_0002", truth, truth)
    found = breakdown.summary()
    assert found["depth"] == [
        {"from": 2, "to": 3, "share": 0.5, "abs_rel": 0},
        {"from": 3, "to": 5, "share": 0.5, "abs_rel": pytest.approx(1 / 6)},
    ]
    assert found["rooms"] == {
        "kitchen": {"frames": 1, "abs_rel": pytest.approx(1 / 6)},
        "living_room": {"frames": 1, "abs_rel": 0},
    }
    assert found["image"] == [[None] * 16] + [[0] * 8 + [0.1667] * 8] * 11


def test_a_scene_with_no_kind_keeps_its_name():
    assert list(map(room_kind, ["office 3", "bedroom_0001a", "17", "hall"])) == [
        *("office", "bedroom", "17", "hall")
    ]
