"""Method cmrl through the plain Agent, and its study."""

import copy
import csv
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.models.local import SLOPE, TORQUE
from mosaic_mr_ros.studies import cmrl
from mosaic_mr_ros.studies.runner import Study
from mosaic_mr_ros.world.pendulum import Pendulum
from mosaic_mr_ros.world.rollout import Context, agent_policy, roll_out


@pytest.fixture(scope="module")
def learnt():
    agent = Agent(method="cmrl", **cmrl.LIMITS)
    cmrl.learn(agent, 40, np.random.default_rng(0))
    return agent


@pytest.fixture
def agent(learnt):
    agent = copy.copy(learnt)
    agent.reset()
    return agent


def drive(agent, policy, start=(math.pi - 0.3, 0.0), duration=6.0):
    random = np.random.default_rng(1)
    return roll_out(policy, Context(Pendulum(), 0.0), agent.mechanism, start, random, duration)


def models(agent):
    return np.concatenate(
        [agent.state.reward.modules["weights"], agent.state.forward.modules["weights"]]
    )


def test_the_study_follows_the_goal_only_with_selection_by_td_error(tmp_path):
    cmrl.run(Study("cmrl", cmrl.METHODS, range(1), tmp_path, short=True))
    with (tmp_path / "summary.csv").open() as file:
        mean = {tuple(row[:3]): float(row[3]) for row in list(csv.reader(file))[1:]}
    for method in cmrl.METHODS:
        assert mean[method, "flipping", "follows"] == 1
        assert mean[method, "flipping", "lean_degrees"] == pytest.approx(11.5, abs=2.5)
        assert mean[method, "no-selection", "follows"] == 0
    assert (tmp_path / "figure2.png").stat().st_size


def test_the_models_are_the_local_forms_of_plant_and_reward(learnt):
    forward, reward = learnt.state.forward.modules["weights"], learnt.modules.reward
    assert tuple(map(len, learnt.responsibilities)) == (6, 2, 3)
    assert forward[:, SLOPE] == pytest.approx([9.81, -9.81], rel=0.15)
    assert forward[:, TORQUE] == pytest.approx(1, rel=0.1)
    busiest = np.argsort(reward["samples"][:3])[1:]
    slopes = np.sort(reward["weights"][busiest, SLOPE])
    assert slopes == pytest.approx([-math.sin(cmrl.GOAL), math.sin(cmrl.GOAL)], abs=0.06)


def test_it_learns_in_one_unbroken_run():
    agent, state = Agent(method="cmrl", **cmrl.LIMITS, seed=3), (math.pi, 0.0)
    leans = []
    for side in (1, -1) * 25:
        trial = drive(agent, agent_policy(agent, side * cmrl.GOAL), state, 5.0)
        state = trial.end
        leans.append(side * math.degrees(math.remainder(state[0], math.tau)))
    assert leans[-4:] == pytest.approx([11.5] * 4, abs=5)


def test_controllers_change_only_after_a_trial_and_in_slices(agent):
    for _ in range(100):
        agent.learn()
    values = agent.state.planner.values.copy()
    drive(agent, agent_policy(agent, cmrl.GOAL), duration=4.0)
    assert np.array_equal(agent.state.planner.values, values)
    agent.reset()
    changed = []
    for _ in range(30):
        agent.learn()
        changed.append((agent.state.planner.values != values).any(axis=2).sum())
        values = agent.state.planner.values.copy()
    assert 0 < max(changed) <= 50
    assert changed[-1] == 0


def test_a_checkpoint_resumes_exactly(agent, tmp_path):
    drive(agent, agent_policy(agent, cmrl.GOAL), duration=5.2)  # in the middle of an update
    agent.save(tmp_path / "agent.npz")
    loaded = Agent.load(tmp_path / "agent.npz")
    runs = [drive(each, agent_policy(each, -cmrl.GOAL)).torques for each in (agent, loaded)]
    assert np.array_equal(*runs)


def test_frozen_and_unrewarded_it_keeps_its_models_and_its_last_goal(agent):
    before = models(agent)
    held = drive(agent, agent_policy(agent, -cmrl.GOAL, learn=False))
    last = drive(agent, agent.act, held.end).angles[-1]
    assert math.degrees(math.remainder(last, math.tau)) == pytest.approx(-11.5, abs=3)
    assert np.array_equal(models(agent), before)


def test_before_any_reward_it_gives_no_torque():
    agent = Agent(method="cmrl", torque_limit=5)
    for _ in range(5):
        assert agent.act(3.0, 0.0) == 0
        agent.learn()


def test_a_held_rod_is_let_go_and_teaches_the_forward_models_nothing(agent):
    before, torques = agent.state.forward.modules["weights"].copy(), []
    for _ in range(20):
        torques.append(agent.act(1.0, 0.0, math.cos(1.0 - cmrl.GOAL)))
        agent.learn()
    assert torques[0] != 0
    assert (torques[-1], agent.stalled) == (0, True)
    assert np.array_equal(agent.state.forward.modules["weights"], before)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -1e12])
@pytest.mark.parametrize("field", ["angle", "velocity", "dt", "applied_torque", "external_torque"])
def test_a_bad_sample_reaches_no_model(agent, field, bad):
    agent.act(0.2, 1.0)
    before = models(agent)
    agent.act(**{"angle": 0.25, "velocity": 1.0, "reward": bad, field: bad})
    agent.learn()
    assert np.array_equal(models(agent), before)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(*[st.floats(-3, 3) | st.floats()] * 5), max_size=30))
def test_any_samples_give_torques_within_the_limit_and_finite_models(learnt, samples):
    agent = copy.copy(learnt)
    for angle, velocity, reward, dt, torque in samples:
        assert abs(agent.act(angle, velocity, reward, dt=dt, applied_torque=torque)) <= 5
        agent.learn()
    assert copy.copy(agent).settings == agent.settings  # a copy checks that all is finite


def test_a_limited_travel_is_refused():
    with pytest.raises(InputError, match="continuous travel"):
        Agent(method="cmrl", torque_limit=5, travel=(-4, 4))
