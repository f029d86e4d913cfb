"""A checkpoint opened with another torque cost, limits or caps keeps its models and plans again."""

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.banks.life import retire
from mosaic_mr_ros.core.checkpoint.transfer import transfer
from mosaic_mr_ros.core.control.planner import follow_models
from mosaic_mr_ros.core.errors import CheckpointError
from mosaic_mr_ros.core.models import harmonic, spline
from mosaic_mr_ros.studies.learning import examine, practise
from mosaic_mr_ros.world.rollout import run_trial
from mosaic_mr_ros.world.task import CASES

FOLDER = Path(__file__).parent / "checkpoints"
CONTEXTS = list(CASES.values())


@pytest.mark.parametrize(
    ("changes", "target"),  # those of the learning study, for a strong and a weak motor
    [
        ({"torque_cost": 0.0015}, 0.02),
        (
            {"torque_limit": 7, "torque_cost": 0.005, "max_speed": 18, "max_control_modules": 4},
            0.15,
        ),
    ],
)
def test_a_frozen_agent_is_at_the_new_optimum_at_once(trained, tmp_path, changes, target):
    trained.save(tmp_path / "agent.npz")
    agent, random = Agent.load(tmp_path / "agent.npz", **changes), np.random.default_rng(0)
    assert np.array(agent.forward_models) == pytest.approx(np.array(trained.forward_models))
    earned, best = examine(agent, CONTEXTS[::3], math.pi + np.array([-0.6, 0.5]), random)
    assert (best - earned).max() < target
    practise(agent, CONTEXTS, random)
    assert agent.module_counts == (2, 2, 4)


def test_a_new_travel_is_kept_from_the_first_tick(trained):
    agent = trained.with_settings(travel=(-1.5, 4.0))
    trial = run_trial(agent, CASES["calm-left"], 3.5, np.random.default_rng(0), learn=False)
    assert trial.angles.min() > -1.3 and trial.angles.max() < 3.8
    assert trial.angles[-1] == pytest.approx(-0.804, abs=0.03)


@settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.floats(0.1, 100), st.floats(1, 100), st.floats(-3, 3), st.floats(-9, 9), st.floats(-9, 9))
def test_predictions_and_their_variances_stay(trained, limit, speed, angle, velocity, torque):
    def predictions(agent):
        limits, (reward, forward, _) = agent.state.limits, agent.modules
        motion, rewards = np.zeros(harmonic.TERMS), np.zeros(spline.TERMS)
        harmonic.add_passive(limits, motion, angle, velocity, 1.0)
        torques = torque / limits.torque_limit * np.array([1, 0.3, -0.2, 0.1, 0.4])
        motion[np.r_[harmonic.GAIN, harmonic.FIRST_LAG : harmonic.VELOCITY_LAG]] = torques
        rewards[40:44] = spline.taps(angle % 1)
        rewards[spline.SQUARE : spline.LAG] = spline.speed_features(limits, velocity)
        pairs = (reward, rewards), (forward, motion)
        return np.array([(bank["weights"] @ x, bank["covariance"] @ x @ x) for bank, x in pairs])

    other = Agent(torque_limit=limit, max_speed=speed)
    transfer(trained.state, other.state)
    assert predictions(other) == pytest.approx(predictions(trained), rel=1e-6)


def test_modules_beyond_a_smaller_cap_move_into_it(trained):
    retire(trained.state.forward, 0)
    follow_models(trained.state)  # which dismisses that module's RL modules
    agent = trained.with_settings(max_forward_modules=1, max_control_modules=2)
    assert agent.forward_models == trained.forward_models
    assert agent.module_counts == (2, 1, 2)
    assert agent.state.control.usage.sum() == pytest.approx(trained.state.control.usage[:, 1].sum())
    earned, best = examine(agent, [CASES["wind-left"]], [2.6, 3.6], np.random.default_rng(0))
    assert best - earned < 0.02


def test_a_module_on_trial_does_not_leave_other_pairs_unplanned(trained):
    trained.modules.reward["on_trial"] = trained.modules.reward["active"]
    agent = trained.with_settings(torque_cost=0.002)
    assert agent.state.planner.plans["settled"].sum() == 4
    assert agent.modules.reward["on_trial"].sum() == 2


@pytest.mark.parametrize("bank", ["reward", "forward", "control"])
def test_a_cap_below_the_modules_in_use_is_refused(trained, bank):
    with pytest.raises(CheckpointError, match=f"{bank} modules, and max_{bank}_modules is 1"):
        trained.with_settings(**{f"max_{bank}_modules": 1})


@pytest.mark.parametrize("method", ["paper", "cmrl"])
def test_a_published_method_takes_other_caps_but_no_other_cost(method):
    path = FOLDER / f"format-1-{method}.npz"
    assert Agent.load(path, max_reward_modules=1).module_counts == Agent.load(path).module_counts
    with pytest.raises(CheckpointError, match="it was learnt with torque_cost"):
        Agent.load(path, torque_cost=0.1)
