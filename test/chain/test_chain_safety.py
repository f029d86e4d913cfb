"""Bad input, bad signals and dead motors give an error, or a bounded command."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from driving import agent_for, drive, ends_up
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.studies.mechanisms import ROWS
from mosaic_mr_ros.world.chain_rollout import excursions
from mosaic_mr_ros.world.chain_task import preset_task
from mosaic_mr_ros.world.chain_world import ChainWorld

DRIVEN = {"torque_limit": 1}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"joints": {"a": {}, "b": {}}}, "no joint is driven"),
        ({"joints": {}}, "no joint is driven"),
        ({"joints": {"a": {**DRIVEN, "kind": "ball"}}}, "a.kind.*'revolute' or 'prismatic'"),
        ({"joints": dict.fromkeys("abcd", DRIVEN)}, "the limit is 3 joints, and there are 4"),
        ({"joints": {"a": {**DRIVEN, "travel": (1, -1)}}}, "a.travel.*lower < upper"),
        ({"joints": {"a": {"torque_limit": math.nan}}}, "a.torque_limit"),
        ({"joints": {"a": {"torque_limt": 1}}}, "unknown key joints.a.torque_limt"),
        ({"joints": {"a": DRIVEN, "b": {"torque_cost": 1}}}, "b has a torque_cost"),
        ({"joints": {"a": DRIVEN}, "torque_limit": 1}, "unknown key torque_limit"),
        ({"joints": {"a": DRIVEN}, "method": "paper"}, "method"),
        ({"joints": ["a", "b"]}, "joints"),
    ],
)
def test_bad_settings_name_their_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        Agent(**given)


@pytest.mark.parametrize(
    ("arguments", "keywords", "cause"),
    [
        (([0.0], [0, 0]), {}, "positions needs 2 numbers"),
        ((0.0, [0, 0]), {}, "positions needs 2 numbers"),
        ((["a", 0], [0, 0]), {}, "positions needs 2 numbers"),
        (([0, 0], [0, 0, 0]), {}, "velocities needs 2 numbers"),
        (([0, 0], [0, 0]), {"applied_torque": [0, 0]}, "one for each driven joint"),
    ],
)
def test_an_array_of_the_wrong_length_is_refused(cart_pole, arguments, keywords, cause):
    with pytest.raises(InputError, match=cause):
        agent_for(cart_pole).act(*arguments, 0.0, **keywords)


def test_settings_come_from_yaml(tmp_path):
    (tmp_path / "a.yaml").write_text("joints:\n  pole: {}\n  elbow: {torque_limit: 2}\n")
    agent = Agent.from_yaml(tmp_path / "a.yaml")
    assert [(j.name, j.driven) for j in agent.mechanism.joints] == [
        ("pole", False),
        ("elbow", True),
    ]


def test_there_is_no_command_before_a_reward_or_without_learning(cart_pole):
    agent, frozen = agent_for(cart_pole), agent_for(cart_pole)
    assert not drive(agent, ChainWorld(cart_pole.plant), lambda _: None, 1.0).commands.any()
    assert not drive(
        frozen, ChainWorld(cart_pole.plant), cart_pole.reward, 1.0, False
    ).commands.any()


@pytest.mark.parametrize("bad", [math.nan, math.inf, 1e12])
@pytest.mark.parametrize("place", range(4))
def test_a_state_that_cannot_be_true_gets_zero_and_teaches_nothing(
    balancing, cart_pole, bad, place
):
    agent, world = balancing
    before, state = agent.snapshot(), np.r_[world.positions, world.velocities]
    state[place] = bad
    assert agent.act(state[:2], state[2:], 1.0).tolist() == [0]
    agent.learn()
    assert ends_up(cart_pole, drive(agent, world, cart_pole.reward, 1.0))
    assert not agent.has_learnt_since(before)


@pytest.mark.parametrize(
    "glitch",
    [{"reward": 1e6}, {"reward": -50}, {"reward_angle": [math.nan, 0]}, {"velocities": [0, 30]}],
)
def test_a_single_glitch_teaches_nothing(balancing, cart_pole, glitch):
    agent, world = balancing
    before, sample = (
        agent.snapshot(),
        {"positions": world.positions, "velocities": world.velocities},
    )
    agent.act(**{**sample, "reward": cart_pole.reward(world.positions), **glitch})
    agent.learn()
    assert ends_up(cart_pole, drive(agent, world, cart_pole.reward, 3.0))
    assert agent.module_counts == (1, 1, 1) and not agent.has_learnt_since(before)


NUMBER = st.one_of(st.floats(-4, 4), st.floats())


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[NUMBER] * 7), min_size=10, max_size=40))
def test_any_signals_give_a_bounded_command(_balancing, ticks):
    agent = _balancing[0].with_settings()
    for *state, reward, dt, applied in ticks:
        command = agent.act(state[:2], state[2:], reward, dt=abs(dt) / 30, applied_torque=[applied])
        agent.learn()
        assert abs(command[0]) <= 10
        assert all(share.sum() == pytest.approx(1) for share in agent.responsibilities[:2])


@pytest.mark.parametrize("seed", range(3))
def test_a_short_track_is_kept_from_the_first_tick(cart_pole, seed):
    cart, pole = cart_pole.variant(seed).plant.links
    cart = cart.changed(travel=(-0.3, 0.3), max_speed=2, start=0.2)
    task = replace(cart_pole, plant=replace(cart_pole.plant, links=(cart, pole), period=0.02))
    beyond = lambda q: task.reward(q) + q[0]  # noqa: E731
    trace = drive(agent_for(task, seed=seed), ChainWorld(task.plant), beyond, 4.0)
    assert excursions(task.joints, trace.positions, trace.velocities) == (0, 0)


def test_an_arm_that_starts_raised_keeps_its_limits():
    task = preset_task("three_link_arm")
    world = ChainWorld(task.plant)
    world.reset([1.5, 0.3, 0.3])
    trace = drive(agent_for(task), world, task.reward, 2.5)
    assert excursions(task.joints, trace.positions, trace.velocities) == (0, 0)


def test_a_light_arm_is_not_whipped_by_its_first_model():
    task = preset_task("three_link_arm").variant(101)
    world = ChainWorld(
        task.plant,
        plugins=["payload", "delay", "position_noise", "velocity_noise"],
        payload={"mass": 0.5},
        delay={"state": 0.01},
        position_noise={"sd": 0.001},
        velocity_noise={"sd": 0.03},
        rate=200,
        seed=1,
    )
    agent = agent_for(task, seed=1)
    trace = drive(agent, world, task.reward, 2.3)
    assert agent.resting_positions is not None  # it has acted on a model
    assert excursions(task.joints, trace.positions, trace.velocities) == (0, 0)


def test_a_first_model_that_collapses_leaves_the_brake_working():
    result = ROWS["random-acrobot"](2)
    assert result["past_max_speed"] == 0


def test_a_dead_motor_is_a_stall(cart_pole):
    agent, noise, commands = agent_for(cart_pole), np.random.default_rng(0), []
    for _ in range(120):
        commands.append(agent.act(*noise.normal(0, 1e-3, (2, 2)), -1.0))
        agent.learn()
    assert agent.stalled and not np.any(commands[90:])


def test_a_motor_that_dies_while_balancing_is_a_stall(balancing, cart_pole):
    agent, world = balancing
    world.set("push", torque=0.01)
    for _ in range(200):
        reading = world.step([0.0], 0.05)
        command = agent.act(
            reading.positions, reading.velocities, cart_pole.reward(reading.positions)
        )
        agent.learn()
    assert agent.stalled and not command.any()


@pytest.mark.parametrize("power", [0.0, -1.0], ids=["dead", "reversed"])
def test_a_motor_that_fails_is_found_within_two_seconds_and_not_learnt(balancing, cart_pole, power):
    (agent, world), command = balancing, np.zeros(1)
    counts = agent.module_counts
    world.set("push", torque=0.02)
    for _ in range(40):
        reading = world.step(power * command, 0.05)
        command = agent.act(
            reading.positions, reading.velocities, cart_pole.reward(reading.positions)
        )
        agent.learn()
    assert agent.stalled and not command.any()
    assert agent.module_counts.forward == counts.forward


@pytest.mark.parametrize(
    ("plugin", "setting", "loads"),
    [
        ("payload", "mass", (3, 0)),
        ("payload", "mass", (0, 4)),
        ("curl_field", "viscosity", (22, -22)),
    ],
)
def test_an_arm_keeps_its_limits_when_its_load_and_goal_change_at_once(plugin, setting, loads):
    task = preset_task("arm").variant(103)  # a light one, which a payload changes most
    agent, world = agent_for(task), ChainWorld(task.plant, plugins=[plugin])
    for turn, duration in enumerate((3.0, 1.3, 0.9, 0.9, 0.3, 0.6)):
        world.set(plugin, **{setting: loads[turn % 2]})
        trace = drive(agent, world, partial(task.reward, goal=turn % 3), duration)
        assert excursions(task.joints, trace.positions, trace.velocities) == (0, 0)
        assert not agent.stalled


def test_undo_takes_back_a_new_module(balancing, cart_pole):
    agent, world = balancing
    drive(agent, world, lambda q: cart_pole.reward(q) - 5, 1.5)
    assert agent.module_counts.reward == 2
    agent.undo()
    assert agent.module_counts.reward == 1


def test_undo_forgets_a_reversed_drive_with_its_model(cart_pole):
    cart, pole = cart_pole.plant.links
    world = ChainWorld(replace(cart_pole.plant, links=(cart.changed(gain=-1.0), pole)))
    agent = agent_for(cart_pole)
    drive(agent, world, cart_pole.reward, 1.5)
    assert agent.torque_reversed
    agent.undo()
    assert not agent.torque_reversed
