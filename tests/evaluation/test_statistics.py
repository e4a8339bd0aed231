"""Intervals on simulated scores, where the truth is known."""

import numpy as np
import pytest

from pipeline.evaluation.measures import MEASURES
from pipeline.evaluation.metrics import METRICS
from pipeline.evaluation.statistics import Scored, group_seeds, intervals

TRIALS = 400  # so 95% coverage is measured to about ±2%
NAMES = ("d1", "abs_rel", "rmse")


def draw_scenes(random, count):
    """Their pixels, and their typical relative error. Both are skewed, as NYU's are."""
    return 1000 * (1 + random.poisson(2, count)), random.lognormal(np.log(0.15), 0.35, count)


def sums_of(pixels, errors):
    """The error sums of scenes 3 m away."""
    share = np.exp(-errors)
    means = [1, share, share, share, errors, errors, 9 * errors**2, errors**2, errors**2, 0]
    return pixels[:, None] * np.stack(np.broadcast_arrays(*means), axis=-1)


def true_scores(measure, gain=1):
    pixels, errors = draw_scenes(np.random.default_rng(99), 1_000_000)
    values = MEASURES[measure].of_sums(sums_of(pixels, gain * errors).sum(axis=0))
    return dict(zip(METRICS, values, strict=True))


def coverage(found, truth):
    return [np.mean([each[n].low <= truth[n] <= each[n].high for each in found]) for n in NAMES]


@pytest.mark.parametrize("measure", ["paper", "bts"])
@pytest.mark.parametrize(("scenes", "least"), [(20, 0.89), (215, 0.925)])
def test_intervals_cover_the_true_score(measure, scenes, least):
    random = np.random.default_rng(0)
    found = [intervals(measure, sums_of(*draw_scenes(random, scenes))[None]) for _ in range(TRIALS)]
    assert all(least <= share <= 0.975 for share in coverage(found, true_scores(measure)))


def paired(random, seeds, gain, seed_spread):
    pixels, errors = draw_scenes(random, 50)
    return [
        sums_of(pixels, errors * factor * random.lognormal(0, 0.05, (seeds, 50)) * luck)
        for factor in (gain, 1)
        for luck in [random.lognormal(0, seed_spread, (seeds, 1))]
    ]


def test_pairing_finds_a_difference_that_the_two_intervals_hide():
    random = np.random.default_rng(0)
    pairs = [paired(random, 1, 0.95, seed_spread=0) for _ in range(TRIALS)]
    found = [intervals("paper", *pair) for pair in pairs]
    truth = {n: true_scores("paper", 0.95)[n] - true_scores("paper")[n] for n in NAMES}
    assert all(0.91 <= share <= 0.975 for share in coverage(found, truth))
    assert np.mean([each["abs_rel"].excludes_zero for each in found]) > 0.9
    better, worse = (intervals("paper", side)["abs_rel"] for side in pairs[0])
    assert better.high > worse.low


@pytest.mark.parametrize(("seeds", "false_alarms"), [(1, (0.4, 1)), (3, (0.01, 0.075))])
def test_only_several_seeds_tell_luck_from_a_difference(seeds, false_alarms):
    random = np.random.default_rng(0)
    found = [intervals("paper", *paired(random, seeds, 1, 0.05)) for _ in range(TRIALS)]
    share = np.mean([each["abs_rel"].excludes_zero for each in found])
    assert false_alarms[0] <= share <= false_alarms[1]


def test_odd_samples_give_no_false_certainty():
    one = sums_of(np.array([10]), np.array([0.1]))[None]
    assert intervals("paper", one)["abs_rel"] == (pytest.approx(0.1), None, None)
    assert not intervals("paper", one, 2 * one)["abs_rel"].excludes_zero
    holed = sums_of(np.array([0, 10, 10]), np.array([0.1, 0.01, 0.9]))[None]
    assert intervals("paper", holed)["d1"][1:] == (0, 1)
    assert intervals("paper", holed, holed)["rmse"] == (0, 0, 0)


def run(name, seed=0, rate=1, data="a", code="a", test="a", far=10, mirror=False):
    settings = {"method": "ptsn", "seed": seed, "learning_rate": rate}
    return Scored(
        name=name,
        training={"settings": settings, "data": {"fingerprint": data}, "code": code},
        scoring={
            "settings": {"evaluate": {"mirror": mirror}, "depth": {"max": far}},
            "data": {"fingerprint": test},
        },
    )


def test_only_seeds_of_one_variant_are_grouped():
    changes = {"rate": 2, "data": "b", "code": "b", "test": "b", "far": 8, "mirror": True}
    others = [run(key, seed=1, **{key: value}) for key, value in changes.items()]
    base, *rest = group_seeds([run("base"), *others, run("again", seed=1), run("base")])
    assert (base.label, base.rests_on_one_seed) == ("base (2 seeds)", False)
    assert [variant.rests_on_one_seed for variant in rest] == [True] * 6
    assert rest[-1].label == "mirror, mirror-averaged"
    for elsewhere in rest[3:5]:
        with pytest.raises(ValueError, match="scored on different data"):
            elsewhere.less(base, "test", "paper")
