"""The agent tells a partner's torque from a load while it goes on learning, with no setting."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.studies.partner import Team
from mosaic_mr_ros.studies.train import trained as solo
from mosaic_mr_ros.world.laws import GOAL
from mosaic_mr_ros.world.pendulum import Pendulum, in_wind, step
from mosaic_mr_ros.world.world import World

STARTS = 2.6, 3.7, 2.9, 3.5, 2.5, 3.8


def world(**plugins):
    return World(rate=100, plugins=list(plugins), **plugins)


def rmse(felt):
    return math.sqrt(np.mean((felt[:, 0] - felt[:, 1]) ** 2))


def gravities(agent):
    return sorted(model.gravity for model in agent.forward_models)


@pytest.mark.parametrize("torque", [3.0, -1.2])
def test_a_lasting_push_on_a_resting_rod_teaches_nothing(trained, torque):
    team, pushed = Team(trained), world(push={"torque": torque, "at": 4, "duration": 1e3})
    team.trial(pushed, 3.0, GOAL)
    felt = np.vstack([team.trial(pushed, None, GOAL)[1] for _ in range(3)])
    assert rmse(felt) < 0.2
    assert felt[-150:, 1] == pytest.approx(torque, abs=0.05)
    assert gravities(team.agent) == pytest.approx(gravities(trained), abs=0.05)


@pytest.mark.parametrize("force", [-2.0, 2.5])
def test_a_new_load_on_a_resting_rod_is_learnt_and_is_no_push(trained, force):
    team = Team(trained)
    felt = team.trial(world(wind={"force": [0, force], "every": 5.12}), 3.0, GOAL)[1]
    assert team.agent.forward_models[-1].gravity == pytest.approx(9.81 + force, abs=0.4)
    assert np.abs(felt[-60:, 1]).max() < 0.05


@pytest.mark.parametrize(
    ("load", "gravity"), [({"wind": {"force": -3.0}}, 6.81), ({"payload": {"mass": 0.3}}, 12.75)]
)
def test_a_load_first_met_beside_a_partner_gets_one_module_without_them(load, gravity):
    team, shared = Team(solo(0, winds=(0.0,))), world(**load, partner={"fatigue": 12.0})
    felt = [team.trial(shared, start)[1] for start in STARTS[:3]]
    assert gravities(team.agent) == pytest.approx(sorted([9.81, gravity]), abs=0.3)
    assert rmse(felt[-1]) < 0.2


@pytest.mark.parametrize(
    "flaw", [{"magnet": {"angle": 0.7, "torque": 2.0}}, {"drag": {"coefficient": 0.3}}]
)
def test_a_new_function_of_the_state_ends_as_a_load(flaw):
    team, changed = Team(solo(0, winds=(0.0,))), world(**flaw)
    felt = [team.trial(changed, start, GOAL)[1] for start in STARTS]
    assert team.agent.module_counts.forward == 2
    assert rmse(felt[-1]) < 0.1


def test_a_delay_that_comes_later_is_learnt():
    team, late = Team(solo(0, winds=(0.0,))), world(delay={"state": 0.06})
    returns = [team.trial(late, start, GOAL)[0] for start in STARTS]
    assert team.agent.forward_models[-1].delay == pytest.approx(0.06, abs=0.02)
    assert min(returns) > 7.5


def test_the_observer_finds_a_wind_that_its_modules_lack():
    estimator, state, errors = PartnerEstimator(solo(0, winds=(0.0,))), (2.0, 0.0), []
    estimator.update(*state, 0.0, 0.05)
    for _ in range(100):
        state = step(in_wind(Pendulum(), 4.0), *state, 1.5, 0.05, 0.0)
        errors.append(estimator.update(*state, 0.0, 0.05) - 1.5)
    assert np.abs(errors[40:]).max() < 0.1


def test_a_checkpoint_resumes_beside_a_partner(tmp_path):
    team, shared = Team(solo(0, winds=(0.0,))), world(wind={"force": 5}, partner={})
    team.trial(shared, 2.6)
    team.agent.save(tmp_path / "agent.npz")
    agents = team.agent, Agent.load(tmp_path / "agent.npz")
    felt = [[(a.act(0.6, v, 0.9), a.partner_torque) for v in (0, 0.1, 0.1)] for a in agents]
    assert felt[0] == felt[1]
    assert felt[0][-1][1]


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.tuples(st.floats(-20, 20), st.integers(1, 30)), max_size=8))
def test_any_pushes_leave_finite_models_with_a_motor(pushes):
    agent, state = solo(0), (2.8, 0.0)
    for push, ticks in pushes:
        for _ in range(ticks):
            torque = agent.act(*state, math.cos(state[0] - GOAL))
            agent.learn()
            state = step(Pendulum(), *state, torque + push, 0.05, 0.0)
            assert math.isfinite(agent.partner_torque)
    assert all(np.isfinite(array).all() for array in agent.snapshot().arrays.values())
    assert all(model.inertia > 0 for model in agent.trusted_models)
