import random

import pytest

from memgrowth.agent.tracing.trend import Staircase

MB = 1_000_000


def climbs(size_at, steps=2000):
    staircase = Staircase()
    found = ((step, staircase.add(step, size_at(step))) for step in range(steps))
    return [(step, climb) for step, climb in found if climb]


def test_steady_growth_is_seen_soon_and_measured():
    step, climb = climbs(lambda step: step * 40_000)[0]
    assert step < 35
    assert climb.bytes_per_tick == 40_000


def test_growth_once_an_epoch_is_seen_at_the_third_and_tells_its_period():
    step, climb = climbs(lambda step: step // 60 * MB)[0]
    assert 180 <= step < 190
    assert climb.period == 60


def test_slow_growth_is_seen_beneath_noise():
    noise = random.Random(0)
    assert climbs(lambda step: step * 2_000 + noise.randrange(5 * MB), steps=5000)


def test_noise_is_hardly_ever_taken_for_growth():
    noise = random.Random(0)
    assert sum(bool(climbs(lambda _: noise.randrange(50 * MB))) for _ in range(100)) <= 2


@pytest.mark.parametrize("size_at", [lambda step: (step > 50) * 100 * MB, lambda step: step * 400])
def test_one_jump_or_a_trickle_is_no_climb(size_at):
    assert not climbs(size_at)


def test_a_sawtooth_climbs_only_in_its_first_tooth():
    assert max(step for step, _ in climbs(lambda step: step % 80 * MB)) < 80
