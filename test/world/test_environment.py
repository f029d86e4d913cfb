import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.world.environment import PendulumEnvironment
from mosaic_mr_ros.world.pendulum import Pendulum, in_wind, step


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_gymnasium_makes_and_accepts_it():
    name = "mosaic_mr_ros.world.environment:MosaicPendulum-v0"
    made = gymnasium.make(name, render_mode="rgb_array", winds=[0, 2, 5])  # as make_vec_env does
    check_env(made.unwrapped)
    assert len(made.unwrapped.contexts) == 6


@pytest.mark.parametrize("angle", [0, 1, math.pi, -2])
def test_the_image_shows_the_rod_as_the_monitor_does(angle):
    environment = PendulumEnvironment(render_mode="rgb_array")
    environment.reset(options={"angle": angle})
    image = environment.render()
    assert (image.shape, image.dtype) == ((128, 128, 3), np.uint8)
    down, right = np.argwhere(image[..., 0] < 255).mean(axis=0) - 63.5
    assert math.cos(math.atan2(right, -down) - angle) > math.cos(0.02)


def test_hanging_still_earns_the_integral_of_the_reward():
    environment = PendulumEnvironment()
    environment.reset(seed=0, options={"angle": math.pi, "goal": math.radians(60)})
    steps = [environment.step([0.0]) for _ in range(200)]
    assert [truncated for _, _, _, truncated, _ in steps] == [False] * 199 + [True]
    assert sum(reward for _, reward, *_ in steps) == pytest.approx(-5.0, abs=0.01)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(-3, 3), st.floats(-100, 100), st.floats(0, 10))
def test_it_steps_the_shared_plant_with_the_torque_clipped(angle, torque, wind):
    environment = PendulumEnvironment()
    environment.reset(seed=0, options={"angle": angle, "wind": wind})
    observation = environment.step([torque])[0]
    expected = step(in_wind(Pendulum(), wind), angle, 0.0, np.clip(torque, -15, 15), 0.05, 0.0)
    assert observation[:2] == pytest.approx(expected, abs=0.005)


def test_overspeed_ends_a_trial_and_leaves_the_next_trials_as_they_were():
    def starts(torque):
        environment, seen, ends = PendulumEnvironment(), [], []
        for seed in (3, None, None, None):
            seen.append(environment.reset(seed=seed)[1])
            while not any(end := environment.step([torque])[2:4]):
                pass
            ends.append(end[0])
        return seen, ends

    calm, fast = starts(0.0), starts(15.0)
    assert calm[0] == fast[0]
    assert len({(start["wind"], start["goal"]) for start in calm[0]}) == 4
    assert (any(calm[1]), all(fast[1])) == (False, True)


def test_bad_input_is_refused_by_name():
    with pytest.raises(InputError, match="did you mean winds"):
        PendulumEnvironment(wind=5)
    with pytest.raises(InputError, match="render_mode must be"):
        PendulumEnvironment(render_mode="ansi")
    with pytest.raises(InputError, match="goals: must be in radians"):
        PendulumEnvironment(goals=[-60, 60])
    environment = PendulumEnvironment()
    with pytest.raises(InputError, match="goal: must be in radians"):
        environment.reset(options={"goal": 45})
    with pytest.raises(InputError, match="unknown key gaol"):
        environment.reset(options={"gaol": 1})
    environment.reset()
    with pytest.raises(InputError, match="NaN"):
        environment.step([math.nan])
