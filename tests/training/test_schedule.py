import numpy as np
import pytest

from pipeline.training.schedule import batch_order, rate_factor
from tests.support.fitting import tiny


def test_each_sample_is_seen_once_an_epoch():
    order = batch_order(17, tiny("ptsn", batch_size=8, epochs=2))
    first, second = np.concatenate(order).reshape(2, 17)
    assert [len(batch) for batch in order] == [6, 6, 5] * 2
    assert sorted(first) == sorted(second) == list(range(17))
    assert list(first) != list(second)


def test_the_rate_warms_up_then_falls():
    factors = [rate_factor(step, 100, warm_up=0.1) for step in range(100)]
    assert factors[:11] == sorted(factors[:11])
    assert factors[10:] == sorted(factors[10:], reverse=True)
    assert (factors[10], factors[55]) == pytest.approx((1, 0.5))
    assert 0 < factors[-1] < factors[0] < 0.1
