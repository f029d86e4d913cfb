"""No sample, however wrong, spoils a model or gives a torque outside the limit."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.state import named_arrays
from mosaic_mr_ros.world.rollout import roll_out, run_trial
from mosaic_mr_ros.world.task import CASES, PAPER_LIMITS

QUICK = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
KEYS = ("angle", "velocity", "reward", "dt", "applied_torque", "external_torque", "reward_angle")
NUMBERS = st.floats() | st.floats(-20, 20) | st.floats(0, 0.2)
SAMPLES = st.fixed_dictionaries(
    dict.fromkeys(KEYS[:3], NUMBERS), optional=dict.fromkeys(KEYS[3:], NUMBERS)
)


@QUICK
@given(st.lists(SAMPLES, max_size=30), st.booleans())
def test_any_numbers_leave_the_state_finite_and_the_torque_in_its_limit(trained, samples, new):
    agent = Agent(**PAPER_LIMITS) if new else trained.with_settings()
    for sample in samples:
        assert abs(agent.act(**sample)) <= 15
        agent.learn()
        for shares in agent.responsibilities:
            assert shares.sum() == pytest.approx(1) or not shares.any()
    for name, array in named_arrays(agent.state._replace(history=None)):  # raw copies of the rest
        assert name.startswith("limits.") or np.isfinite(array).all(), name


@pytest.mark.parametrize(
    ("key", "wild"),
    # 30 is a glitch that passes for a number, and as a reward's angle it is simply another angle.
    [*product(KEYS, [math.nan, math.inf, -1e9]), *product(KEYS[:-1], [30.0])],
)
def test_wild_values_while_it_learns_cost_nothing(key, wild):
    agent, random, context = Agent(**PAPER_LIMITS), np.random.default_rng(0), CASES["calm-left"]
    ticks = iter(range(10**6))

    def policy(angle, velocity):
        sample = {"angle": angle, "velocity": velocity, "reward": math.cos(angle - context.goal)}
        if next(ticks) % 17 == 2:
            sample[key] = wild
        torque = agent.act(**sample)
        agent.learn()
        return torque

    for start in (2.6, 3.5, 3.0):
        agent.reset()
        roll_out(policy, context, agent.mechanism, (start, 0.0), random)
    assert agent.module_counts == (1, 1, 1)
    assert agent.forward_models[0][:2] == pytest.approx((1.0, 9.81), rel=0.03)
    assert run_trial(agent, context, math.pi, random).earned > 7.7


@QUICK
@given(st.floats(-3.1, 3.1), st.floats(-8, 8), st.integers(-500, 500))
def test_whole_turns_change_nothing(trained, angle, velocity, turns):
    def torque(angle):
        trained.reset()
        return trained.act(angle, velocity, math.cos(angle - 1.047))

    assert torque(angle + turns * math.tau) == pytest.approx(torque(angle), abs=1e-3)


def test_a_reset_forgets_the_last_reward(trained):
    def torque_after(angle, reward):
        trained.act(angle, 0.0, reward)
        trained.reset()
        return trained.act(0.0, 6.7, 0.5)

    assert torque_after(1.0, 0.5) == pytest.approx(torque_after(1.0, 0.6), abs=1e-3)


def test_a_jump_without_a_reset_is_not_learnt(trained):
    random, before = np.random.default_rng(0), np.array(trained.forward_models)
    trained.reset = lambda: None
    for context in [*CASES.values()] * 2:
        run_trial(trained, context, random.uniform(2.4, 3.9), random)
    assert np.array(trained.forward_models) == pytest.approx(before, abs=0.05)
