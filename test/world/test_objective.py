import math
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.world.objective import Objective, Shape


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from(get_args(Shape)), st.floats(0.01, 3), st.floats(-3.1, 3.1), st.integers(-9, 9)
)
def test_every_shape_peaks_at_the_goal_on_any_turn(shape, width, error, turns):
    objective = Objective(shape=shape, width=width)
    assert -1 <= objective.reward(error, 0) <= objective.reward(error / 2, 0) <= 1
    assert objective.reward(turns * math.tau, 0) == pytest.approx(1)


@pytest.mark.parametrize(
    ("shape", "error", "reward"),
    [
        ("cosine", 1.0, math.cos(1)),
        ("square", math.pi / 2, 0.5),
        ("cone", -math.pi / 2, 0.0),
        ("bump", 0.3, math.exp(-0.5)),
        ("spike", -0.3, math.exp(-1)),
        ("lopsided", -0.3, math.exp(-0.5)),
        ("lopsided", 0.9, math.exp(-0.5)),
        ("sparse", 0.29, 1.0),
        ("sparse", 0.31, 0.0),
    ],
)
def test_each_shape_by_hand(shape, error, reward):
    assert Objective(shape=shape, speed_cost=0.1).reward(error, 2) == pytest.approx(reward - 0.4)


def test_the_goal_jumps_drifts_and_swings_at_once():
    objective = Objective(goal=[1, -1], every=2, drift=0.1, swing=0.5, swing_period=4)
    assert [objective.goal_at(time) for time in (0, 1, 3)] == pytest.approx([1, 1.6, -1.2])
    assert objective.goal_at(60) == pytest.approx(7 - math.tau)
