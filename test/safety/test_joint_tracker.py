import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.signals.joint import JointSettings, JointTracker
from mosaic_mr_ros.world.world import World


def feed(tracker, now, position, velocity, stamp=None):
    stamp = round(now * 1e9) if stamp is None else stamp
    return tracker.update(["pendulum"], ([position], [velocity], []), stamp, now)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    speed=st.floats(-30, 30),
    rate=st.sampled_from([20, 200, 1000]),
    turns=st.integers(-500, 500),
    wrapped=st.booleans(),
    stamp=st.sampled_from([lambda t: 0, lambda t: int(t) * 10**9, lambda t: -round(t * 1e9), None]),
    direction=st.sampled_from([1, -1]),
)
def test_a_steady_spin_is_recovered_however_it_is_reported(
    speed, rate, turns, wrapped, stamp, direction
):
    tracker = JointTracker(JointSettings(upright_position=0.7, direction=direction))
    for step in range(60):
        now = 5 + step / rate
        position = 0.7 + direction * (1 + speed * step / rate) + turns * math.tau
        position = position % math.tau if wrapped else position
        sample = feed(tracker, now, position, direction * speed, stamp and stamp(now))
        assert sample.angle == pytest.approx(1 + speed * step / rate, abs=1e-6)
        assert (sample.time, sample.epoch) == (pytest.approx(step / rate), 1)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.floats(), st.floats(), st.integers(-(2**60), 2**60))))
def test_no_reading_yields_a_sample_that_is_not_finite(readings):
    tracker = JointTracker(JointSettings())
    for step, (position, velocity, stamp) in enumerate(readings):
        sample = feed(tracker, step * 0.005, position, velocity, stamp)
        assert sample is None or math.isfinite(sample.angle + sample.velocity + sample.time)


def test_a_glitch_is_dropped_but_a_lasting_jump_begins_an_epoch():
    tracker = JointTracker(JointSettings())
    positions = [1, 1, 2.5, 1, *[2.5] * 6]
    samples = [feed(tracker, i * 0.01, position, 0) for i, position in enumerate(positions)]
    assert [sample and sample.epoch for sample in samples[:6]] == [1, 1, None, 1, None, None]
    assert (samples[-1].angle, samples[-1].epoch) == (2.5, 2)


def test_an_impact_is_no_jump():
    tracker = JointTracker(JointSettings())
    feed(tracker, 0, 1, 10)
    assert feed(tracker, 0.005, 1.02, 0) is None
    assert feed(tracker, 0.010, 1.02, 0).epoch == 1


@pytest.mark.parametrize(
    ("travel", "position", "angle"),
    [
        ((-0.5, 4.0), -math.pi, math.pi),
        ((-4.0, 4.0), 4.2, 4.2),  # past the end, not on another turn inside
        ((-4.0, 4.0), 3 + 200 * math.tau, 3),
    ],
)
def test_the_first_turn_suits_the_travel(travel, position, angle):
    tracker = JointTracker(JointSettings(), travel=travel)
    assert feed(tracker, 0, position, 0).angle == pytest.approx(angle)


@pytest.mark.parametrize(("velocity", "frozen"), [(2.0, True), (0.0, False), (0.012, False)])
def test_a_repeated_reading_is_frozen_only_if_it_claims_to_move(velocity, frozen):
    tracker = JointTracker(JointSettings())
    for step in range(100):
        feed(tracker, step * 0.005, 1.0, velocity)
    assert tracker.fault(0.5).startswith("frozen") == frozen


def test_a_missing_joint_is_named_with_those_that_are_there():
    tracker = JointTracker(JointSettings())
    tracker.update(["elbow"], ([0], [0], []), 0, 0)
    assert "'pendulum' is missing; joint_states has ['elbow']" in tracker.fault(0)


def spin_with_pauses(seed, unit):
    """The velocity's fault after a fast spin, whose driver is often held up for many turns."""
    random, world, tracker = np.random.default_rng(seed), World(), JointTracker(JointSettings())
    world.reset(velocity=random.uniform(15, 30))
    while world.time < 8 and not tracker.velocity.fault:
        world.advance(-1.0, random.uniform(0.02, 0.45) if random.random() < 0.1 else 0.005)
        feed(tracker, world.time, world.angle, unit * world.velocity)
    return tracker.velocity.fault


@pytest.mark.parametrize("seed", range(10))
def test_gaps_neither_spoil_a_right_velocity_nor_hide_one_that_is_too_small(seed):
    assert not spin_with_pauses(seed, 1.0)
    assert spin_with_pauses(seed, 0.0)
    assert spin_with_pauses(seed, 1 / math.tau)


def test_a_slow_driver_is_not_all_gaps():
    tracker = JointTracker(JointSettings())
    for step in range(15):
        feed(tracker, step * 0.14, step * 0.14 * 3, -3.0 + step * 1e-3)
    assert "sign" in tracker.velocity.fault
