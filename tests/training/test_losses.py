import math

import pytest
import torch

from pipeline.training.losses import depth_loss
from pipeline.training.settings import TrainingSettings


def loss(prediction, target, **settings):
    tensors = (
        torch.as_tensor(values, dtype=torch.float32)[None] for values in (prediction, target)
    )
    return depth_loss(*tensors, TrainingSettings(method="ptsn", starts_from="nothing", **settings))


@pytest.mark.parametrize(
    ("form", "large"), [("berhu", (100 + 4) / 4), ("printed", 100 / 8 + 1), ("l1", 10), ("l2", 100)]
)
def test_the_data_term(form, large):
    value = loss([[2, 11, 99]], [[1, 1, 0]], data_term=form, gradient_weight=0)  # δ is 2
    assert value == pytest.approx((1 + large) / 2)


def test_delta_is_constant_for_the_gradient():
    prediction = torch.tensor([[2.0, 11.0]], requires_grad=True)
    loss(prediction, [[1, 1]], gradient_weight=0).backward()
    assert prediction.grad.tolist() == [[1 / 2, 10 / 2 / 2]]


@pytest.mark.parametrize(("diagonals", "steps"), [(False, 1 + 9), (True, 1 + 9 + 4)])
def test_gradients_count_only_where_both_pixels_are_valid(diagonals, steps):
    value = loss([[1, 2], [4, 99]], [[1, 1], [1, 0]], data_term="l1", diagonal_gradients=diagonals)
    assert value == pytest.approx((1 + 3 + steps) / 3)


def test_the_scale_invariant_term_forgives_half_of_a_common_scale():
    pair = ([[math.e, 2 * math.e]], [[1, 2]])
    assert loss(*pair, scale_invariant_weight=1) - loss(*pair) == pytest.approx(0.5, abs=1e-5)


@pytest.mark.parametrize("form", ["berhu", "printed", "l1"])
@pytest.mark.parametrize(
    ("values", "target"),
    [([1.0, 2.0], [0, 0]), ([1.0, 2.0], [1, 2]), ([-3.0, 0.0], [1, 0])],
    ids=["no valid pixel", "no error", "negative depth"],
)
def test_no_input_gives_nan(form, values, target):
    prediction = torch.tensor([values], requires_grad=True)
    value = loss(
        prediction, [target], data_term=form, scale_invariant_weight=1, diagonal_gradients=True
    )
    value.backward()
    assert value.isfinite()
    assert prediction.grad.isfinite().all()


def test_silog_is_the_root_of_each_images_scale_invariant_loss():
    settings = {"data_term": "none", "gradient_weight": 0, "silog_weight": 1}
    assert loss([[2, 4, 9]], [[1, 2, 0]], **settings) == pytest.approx(
        math.log(2) * 0.15**0.5, 1e-4
    )
    assert loss([[2, 1]], [[1, 2]], **settings) == pytest.approx(math.log(2), 1e-4)
    exact = torch.ones(1, 2, requires_grad=True)
    for target in ([[1, 1]], [[0, 0]]):
        loss(exact, target, **settings).backward()
    assert exact.grad.tolist() == [[0, 0]]
