"""The default method on rewards, plants and changes outside the paper's task."""

import math

import numpy as np
import pytest

from mosaic_mr_ros import Agent
from mosaic_mr_ros.studies import ablation, outside
from mosaic_mr_ros.studies.scenarios import FLAWS, SHAPES, TARGETS, judge
from mosaic_mr_ros.world.pendulum import Pendulum, step
from mosaic_mr_ros.world.rollout import Context, run_trial

SEED = 0


@pytest.mark.parametrize("case", sorted(set(TARGETS) - {"sparse", "endless", "swinging-goal"}))
def test_it_rests_within_the_target(case):
    result = judge(case, False, SEED)
    assert result["error"] <= TARGETS[case]
    if case in SHAPES + FLAWS:
        assert result["modules"][:2] == (1, 1)


def test_it_finds_a_sparse_reward_and_stays_in_it():
    assert judge("sparse", False, SEED)["reward"] == 1


def test_it_follows_a_swinging_goal():
    assert judge("swinging-goal", False, SEED)["worst"] < 15


def test_a_full_bank_recycles_and_keeps_the_goal_that_recurs():
    agent, random = Agent(torque_limit=15, max_reward_modules=3), np.random.default_rng(0)
    slots = set()
    for goal in (-2.4, -1.6, -0.8, 0.0, 1.8, 2.6):
        for each in (0.9, goal):
            trial = run_trial(agent, Context(Pendulum(), each), math.pi, random)
            assert abs(math.remainder(trial.angles[-1] - each, math.tau)) < 0.3
            if each == 0.9:
                slots.add(agent.responsibilities.reward.argmax())
    assert len(slots) == 1
    assert "reward" in agent.full_banks


def test_the_td_error_overrules_the_usage_and_a_lasting_one_starts_a_new_plan():
    selecting, by_usage = ablation.regrets(True, SEED), ablation.regrets(False, SEED)
    assert selecting["confused"] < 0.1 * by_usage["confused"]
    assert max(selecting["replanned"], by_usage["replanned"]) < 0.02


def test_gymnasium_s_pendulum_is_within_three_percent_of_its_optimum():
    pytest.importorskip("gymnasium")
    result = outside.gymnasium_pendulum(SEED)
    assert result["return"] > 1.03 * result["optimum"]
    assert sum(result["modules"]) <= 4


@pytest.mark.parametrize("ticks", [3, 8, 14, 22, 32, 50])
def test_a_goal_that_jumps_during_the_first_swing_is_not_taken_for_a_shape(ticks):
    agent, angle, velocity, angles = Agent(torque_limit=15), math.pi, 0.0, []
    for tick in range(300):
        torque = agent.act(angle, velocity, math.cos(angle - (1.0 if tick < ticks else 0.5)))
        agent.learn()
        angle, velocity = step(Pendulum(), angle, velocity, torque, 0.05, 0.0)
        angles.append(math.remainder(angle, math.tau))
    assert angles[-40:] == pytest.approx([0.35] * 40, abs=0.06)


@pytest.mark.parametrize("seed", [9, 156])
def test_a_corner_met_in_the_first_second_is_not_taken_for_another_goal(seed, monkeypatch):
    pytest.importorskip("gymnasium")
    monkeypatch.setattr(outside, "_GYMNASIUM_EPISODES", 4)
    assert outside.gymnasium_pendulum(seed)["modules"] == (1, 1, 1)
