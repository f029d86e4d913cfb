"""A command that outlasts its tick keeps only what has been steady."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mechanism_rig import Rig

from mosaic_mr_ros.safety.overdue import RecentCommands


def after(commands, intervals):
    recent, times = RecentCommands(), np.cumsum(np.resize(intervals, len(commands)))
    for command, time in zip(commands, times, strict=True):
        recent.add(command, time)
    return lambda wait: list(recent.standing(times[-1] + wait))


@pytest.mark.parametrize("period", [0.005, 0.02, 0.05])
def test_a_burst_ends_after_a_missed_tick_and_a_weight_is_still_borne(period):
    standing = after([(0.1, 3.0, -2.0), (-0.1, 3.2, -2.1)] * 10 + [(9.0, 8.0, -1.0)], period)
    assert standing(1.9 * period) == [9, 8, -1]
    assert standing(2.1 * period) == [0, 3, -1]


def test_the_repeats_of_a_slow_simulation_are_not_overdue():
    assert after([(float(n),) for n in range(20)], [0.075, 0.005])(0.08) == [19]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.floats(-10, 10), min_size=1, max_size=30), st.floats(0, 1), st.floats(0, 1))
def test_what_stands_is_between_zero_and_the_last_command(torques, interval, wait):
    [torque] = after([(each,) for each in torques], interval)(wait)
    assert min(0, torques[-1]) <= torque <= max(0, torques[-1])


def test_a_controller_that_pauses_as_a_reach_begins_does_not_fling_the_arm():
    rig = Rig("arm").arm()
    rig.command = lambda _: [0.0, 0.0]
    rig.run(0.3).command = lambda _: [0.0, -5.0]
    rig.run(0.02).command = None
    assert "timeout" in rig.run(0.16).gate.cause
    assert abs(rig.world.velocities[1]) < rig.plant.joints["elbow"]["max_speed"]
