"""What the default method learns, through the public interface."""

import logging
import math

import numpy as np
import pytest

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.models.spline import resting_rewards
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.studies.learning import examine, practise
from mosaic_mr_ros.world.pendulum import Pendulum, step
from mosaic_mr_ros.world.rollout import Context, agent_policy, roll_out, run_trial
from mosaic_mr_ros.world.task import CASES, PAPER_LIMITS, shuffled

CONTEXTS = list(CASES.values())
STARTS = math.pi + np.array([-0.6, 0.1, 0.5])


@pytest.fixture
def random():
    return np.random.default_rng(0)


def learnt(agent):
    state = agent.state
    return [
        state.reward.modules["weights"],
        state.forward.modules["weights"],
        state.planner.values,
        state.control.usage,
    ]


def test_it_recovers_the_physics(trained):
    calm, wind = sorted(trained.forward_models, key=lambda model: model.gravity)
    assert calm == pytest.approx((1.0, 9.81, 0.1, 0, 0, 0), abs=0.03)
    assert wind == pytest.approx((1.0, 14.81, 0.1, 0, 0, 0), abs=0.03)
    assert trained.module_counts == (2, 2, 4)


def test_a_seed_gives_the_same_run():
    def torques(seed):
        agent = Agent(**PAPER_LIMITS, seed=seed)
        return run_trial(agent, CONTEXTS[0], 3.0, np.random.default_rng(0)).torques

    assert np.array_equal(torques(1), torques(1))
    assert not np.array_equal(torques(1), torques(2))


def test_without_learn_nothing_changes(trained, random):
    before = [array.copy() for array in learnt(trained)]
    run_trial(trained, Context(Pendulum(1.5, 12.0), 0.3), 3.0, random, learn=False)
    assert all(map(np.array_equal, before, learnt(trained)))
    assert trained.module_counts == (2, 2, 4)


def test_the_td_error_selects(trained, random):
    run_trial(trained, CONTEXTS[0], 3.0, random, learn=False)
    chosen = trained.responsibilities.control.argmax()
    assert trained.responsibilities.control[chosen] > 0.99
    assert abs(trained.td_errors[chosen]) < 0.01
    trained.state.planner.values[chosen] += 20
    run_trial(trained, CONTEXTS[0], 3.0, random, learn=False)
    assert trained.responsibilities.control[chosen] < 0.01


def test_it_gives_no_torque_before_a_reward_and_keeps_the_goal_after(trained, random):
    fresh = Agent(**PAPER_LIMITS)
    for _ in range(30):
        assert fresh.act(math.pi, 0.0, None) == 0
        fresh.learn()
    settled = run_trial(trained, CASES["calm-right"], 3.0, random)
    start = settled.angles[-1], 2.0
    later = roll_out(trained.act, CASES["calm-right"], trained.mechanism, start, random)
    assert wrap(later.angles[-1]) == pytest.approx(math.radians(46), abs=0.03)


@pytest.mark.parametrize("other", [0.0, 0.99])
def test_a_reward_prior_alone_sets_the_goal(trained, random, other):
    ends = []
    for prior in np.maximum(np.eye(8)[:2], other):
        trained.reset()
        policy = lambda *state: trained.act(*state, None, reward_prior=prior)  # noqa: B023, E731
        ends.append(
            wrap(roll_out(policy, CONTEXTS[0], trained.mechanism, (3.0, 0.0), random).angles[-1])
        )
    assert sorted(ends) == pytest.approx([-0.804, 0.804], abs=0.03)
    with pytest.raises(InputError, match="reward_prior needs 8"):
        trained.act(0.0, 0.0, None, reward_prior=[1.0])


def test_a_late_reward_is_paired_with_its_own_angle(random):
    agent, seen = Agent(**PAPER_LIMITS), []

    def policy(angle, velocity):
        seen.append(angle)
        judged = seen[max(len(seen) - 3, 0)]
        torque = agent.act(angle, velocity, math.cos(judged - 1.0), reward_angle=judged)
        agent.learn()
        return torque

    for start in STARTS:
        agent.reset()
        roll_out(policy, CONTEXTS[0], agent.mechanism, (start, 0.0), random)
    assert agent.module_counts.reward == 1
    angles, weights = np.linspace(0.5, 3.0, 11), agent.modules.reward["weights"][0]
    learnt = resting_rewards(agent.state.limits, weights, angles)
    assert learnt == pytest.approx(np.cos(angles - 1.0), abs=0.01)


def test_it_learns_from_the_real_step_and_the_applied_torque(random):
    agent = Agent(**PAPER_LIMITS)
    for start in STARTS:
        agent.reset()
        angle, velocity, dt, applied = start, 0.0, 0.05, 0.0
        for _ in range(200):
            asked = agent.act(angle, velocity, math.cos(angle), dt=dt, applied_torque=applied)
            agent.learn()
            dt, applied = random.uniform(0.03, 0.09), float(np.clip(asked, -11, 11))
            angle, velocity = step(Pendulum(), angle, velocity, applied, dt, 0.0)
    [model] = agent.forward_models
    assert model[:2] == pytest.approx((1.0, 9.81), rel=0.02)


@pytest.mark.parametrize("part", [0.3, 0.5, 0.7])
def test_a_change_in_the_middle_of_a_tick_makes_one_module(part):
    agent, angle, velocity = Agent(**PAPER_LIMITS), math.pi, 0.0
    for tick in range(400):
        torque = agent_policy(agent, 1.0 if tick // 100 % 2 else -1.0)(angle, velocity)
        for since, share in ((tick - 1, part), (tick, 1 - part)):
            plant = Pendulum(gravity=14.81 if since >= 200 else 9.81)
            angle, velocity = step(plant, angle, velocity, torque, 0.05 * share, 0.0)
    gravities = [model.gravity for model in agent.forward_models]
    assert gravities == pytest.approx([9.81, 14.81], abs=0.3)


def test_a_full_bank_carries_on_and_says_so(random, caplog, monkeypatch):
    # ROS launch, where it is installed, turns propagation off for every logger.
    monkeypatch.setattr(logging.getLogger("mosaic_mr_ros"), "propagate", True)
    agent = Agent(**PAPER_LIMITS, max_forward_modules=1, max_control_modules=1)
    with caplog.at_level(logging.WARNING):
        practise(agent, CONTEXTS, random)
        last = practise(agent, CONTEXTS[:1] * 2, random)[-1]
    assert agent.full_banks == ("forward", "control")
    assert "full (forward, control)" in caplog.text
    assert agent.module_counts == (2, 1, 1)
    assert last.earned > 7.5


def test_twin_forward_modules_are_merged(random):
    agent = Agent(**PAPER_LIMITS)
    agent.add_forward_model(Physical(1.0, 9.81, 0.1))
    agent.add_forward_model(Physical(1.02, 9.9, 0.1))
    practise(agent, CONTEXTS[:2] * 2, random)
    assert agent.module_counts == (2, 1, 2)


def test_rl_modules_whose_values_agree_are_merged(random):
    agent = Agent(**PAPER_LIMITS)
    # Plans do not depend on the delay, which is allowed for when acting.
    agent.add_forward_model(Physical(1.0, 9.81, 0.1))
    agent.add_forward_model(Physical(1.0, 9.81, 0.1, delay=0.1))
    practise(agent, CONTEXTS[:1] * 2, random)
    assert agent.module_counts == (1, 2, 1)


def test_a_slow_drift_is_followed_without_a_new_module(random):
    agent = Agent(**PAPER_LIMITS)
    drifting = [Context(Pendulum(gravity=g), 1.0) for g in np.linspace(9.81, 11.0, 40)]
    practise(agent, drifting, random)
    [model] = agent.forward_models
    assert model.gravity / model.inertia == pytest.approx(11.0, abs=0.3)


def test_it_learns_at_100_hz(random):
    agent = Agent(**PAPER_LIMITS, period=0.01)
    practise(agent, shuffled(CONTEXTS, 2, random), random)
    assert agent.module_counts == (2, 2, 4)
    assert run_trial(agent, CASES["wind-left"], 3.0, random).earned > 6.7


def test_a_weak_motor_swings_up(random):
    agent, context = Agent(torque_limit=1.0), Context(Pendulum(0.2, 2.5, 0.02), 0.0)
    practise(agent, [context] * 3, random)
    earned, best = examine(agent, [context], STARTS, random)
    assert best - earned < 0.15
    assert abs(wrap(run_trial(agent, context, math.pi, random).angles[-1])) < 0.03


@pytest.mark.parametrize("goals", [(0.0,), (-0.3, 0.3), (-1.0, 1.0)])
@pytest.mark.parametrize("torque_limit", [6.0, 15.0])
def test_it_leaves_hanging_at_once_though_every_context_looks_alike(random, goals, torque_limit):
    plants = [Pendulum(gravity=gravity, coulomb=0.4) for gravity in (9.81, 14.81)]
    contexts = [Context(plant, goal) for plant in plants for goal in goals]
    agent = Agent(**{**PAPER_LIMITS, "torque_limit": torque_limit})
    practise(agent, shuffled(contexts, 3, random), random)
    for context in contexts:
        first_half_second = run_trial(agent, context, math.pi, random).angles[:11]
        assert abs(first_half_second - math.pi).max() > 0.1


def test_it_keeps_inside_the_travel_and_the_speed_limit(random):
    agent = Agent(torque_limit=15.0, max_speed=5.0, travel=(-1.5, 4.0))
    trials = [run_trial(agent, context, math.pi, random) for context in CONTEXTS * 2]
    assert all(trial.angles.min() > -1.3 and trial.angles.max() < 3.8 for trial in trials)
    assert all(abs(trial.velocities).max() < 4.75 for trial in trials)
    assert trials[-1].angles[-1] == pytest.approx(math.radians(31), abs=0.04)


def test_first_exploration_grows_from_small_and_spares_a_light_rod(random):
    agent = Agent(torque_limit=15.0)
    trial = run_trial(agent, Context(Pendulum(0.05, 1.0, 0.01), 0.0), math.pi, random)
    assert abs(trial.torques[:2]).max() <= 0.05 * 15
    assert len(trial.torques) == 200
    assert abs(wrap(trial.angles[-1])) < 0.1


@pytest.mark.parametrize("learning", [True, False])
def test_a_five_second_grab_stalls_and_teaches_nothing(trained, random, learning):
    policy = agent_policy(trained, CONTEXTS[0].goal, learning)
    held = roll_out(
        policy, CONTEXTS[0], trained.mechanism, (3.0, 0.0), random, duration=0.3
    ).angles[-1]
    models, stalled = trained.forward_models, []
    for _ in range(100):
        torque = policy(held, 0.0)
        stalled.append(trained.stalled)
        assert torque == 0 or not all(stalled[-2:])
    assert any(stalled[:20])
    released = roll_out(policy, CONTEXTS[0], trained.mechanism, (held, 0.0), random)
    assert wrap(released.angles[-1]) == pytest.approx(-0.804, abs=0.03)
    assert np.array(trained.forward_models) == pytest.approx(np.array(models), abs=0.02)


def test_a_motor_that_never_answers_stalls_within_a_second():
    agent = Agent(**PAPER_LIMITS)
    for _ in range(20):
        agent.act(math.pi, 0.0, -1.0)
        agent.learn()
    assert agent.stalled
    assert agent.forward_models == []
