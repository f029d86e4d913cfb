"""Mechanisms are learnt from their limits, and their loads and goals are known again."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from driving import agent_for, drive, ends_up, leader

from mosaic_mr_ros import Agent
from mosaic_mr_ros.cli import main
from mosaic_mr_ros.studies.mechanisms import ROWS
from mosaic_mr_ros.studies.mechanisms.swing_ups import SENSORS
from mosaic_mr_ros.world.chain_rollout import excursions
from mosaic_mr_ros.world.chain_task import preset_task
from mosaic_mr_ros.world.chain_world import ChainWorld


@pytest.mark.parametrize("name", ["pendubot", "acrobot", "rotary-delayed", "random-cart_pole"])
def test_it_is_up_for_good_within_six_seconds_and_its_limits(name):
    result = ROWS[name](0)
    assert result["up_time"] < 6
    assert result["past_travel"] == result["past_max_speed"] == 0
    assert result["reward_modules"] == result["forward_modules"] == 1


def test_the_short_study_meets_its_targets(tmp_path):
    assert (
        main(
            [
                "study",
                "mechanisms",
                "--short",
                "--seeds",
                "1",
                "--jobs",
                "1",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    report = (tmp_path / "report.md").read_text()
    assert "mc-pilco" in report and "missed" not in report.lower()
    assert (tmp_path / "filmstrips.png").exists()


def test_opposite_curl_fields_get_a_module_each():
    result = ROWS["curl"](0)
    assert (result["forward_modules"], result["reward_modules"]) == (2, 3)
    assert result["error_ratio"] < 2
    assert max(result["recognition"], result["goal_recognition"]) < 0.5


def test_a_three_link_arm_reaches_and_knows_its_payload_again():
    task = preset_task("three_link_arm")
    agent, world, leaders = agent_for(task), ChainWorld(task.plant, plugins=["payload"]), []
    for mass, duration in ((0, 4.0), (0.3, 2.5), (0, 0.5), (0, 0.5), (0.3, 0.5), (0.3, 1.5)):
        world.set("payload", mass=mass)
        trace = drive(agent, world, task.reward, duration)
        leaders.append(leader(agent, "forward"))
        assert excursions(task.joints, trace.positions, trace.velocities) == (0, 0)
    assert leaders == [0, 1, 0, 0, 1, 1]
    assert np.linalg.norm(task.plant.tip_at(world.positions) - task.targets[0]) < 0.03


def test_two_goals_of_a_three_link_arm_are_not_merged():
    task = preset_task("three_link_arm")
    agent, world = agent_for(task, seed=1), ChainWorld(task.plant)
    for goal in range(3):
        drive(agent, world, partial(task.reward, goal=goal), 1.5)
    assert agent.module_counts.reward == 3
    assert np.linalg.norm(task.plant.tip_at(world.positions) - task.targets[2]) < 0.05


def test_a_balanced_pole_follows_goals_and_knows_them_again(balancing, cart_pole):
    agent, world = balancing
    for goal, duration in ((1, 5.0), (0, 0.25), (0, 3.0), (1, 0.25), (1, 3.0)):
        trace = drive(agent, world, partial(cart_pole.reward, goal=goal), duration)
        assert leader(agent, "reward") == goal
        assert (np.cos(trace.positions[:, 1]) < -0.9).all()
    assert world.positions[0] == pytest.approx(0.5, abs=0.05)
    assert agent.resting_positions[0] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("seed", [21, 24])
def test_a_new_goal_does_not_drop_a_noisy_pole(cart_pole, seed):
    agent = agent_for(cart_pole, joints=cart_pole.plant.joints, seed=seed)
    world = ChainWorld(cart_pole.plant, **SENSORS["cart_pole"], seed=seed)
    drive(agent, world, cart_pole.reward, 8.0)
    trace = drive(agent, world, partial(cart_pole.reward, goal=1), 1.5)
    assert agent.module_counts.reward == 2
    assert (np.cos(trace.positions[:, 1]) < -0.9).all()


def test_a_goal_that_returns_in_a_new_pose_is_known_within_half_a_second():
    task = preset_task("arm").variant(1020)
    agent, world = agent_for(task, seed=20), ChainWorld(task.plant)
    for goal, duration in ((0, 1.5), (1, 1.5), (2, 1.5), (0, 0.5)):
        drive(agent, world, partial(task.reward, goal=goal), duration)
    assert (agent.module_counts.reward, leader(agent, "reward")) == (3, 0)


def test_a_balanced_pole_knows_a_load_again(balancing, cart_pole):
    agent, world = balancing
    for load, duration in ((1, 3.0), (0, 0.5), (0, 2.0), (1, 0.5), (1, 2.0)):
        world.set("push", torque=0.08 * load)
        trace = drive(agent, world, cart_pole.reward, duration)
        assert leader(agent, "forward") == load
        assert (np.cos(trace.positions[:, 1]) < -0.9).all()
    assert agent.module_counts == (1, 2, 2)
    assert leader(agent, "control") == 1


def off_upright(positions):
    return math.remainder(positions[1] - math.pi, math.tau)


@pytest.mark.parametrize(
    "reward",
    [
        lambda q: -(off_upright(q) ** 2) - 0.5 * q[0] ** 2,
        lambda q: 100 * math.exp(-2 * off_upright(q) ** 2 - q[0] ** 2),
        lambda q: math.exp(-2 * off_upright(q) ** 2 - q[0] ** 2) - 1,
        lambda q: 1e4 - 1e-2 * (math.cos(q[1]) + 0.1 * q[0] ** 2),
    ],
    ids=["square", "bump", "saturating cost", "small beside its level"],
)
def test_rewards_of_other_shapes_and_sizes(cart_pole, reward):
    agent = agent_for(cart_pole, joints=cart_pole.plant.joints)
    assert ends_up(cart_pole, drive(agent, ChainWorld(cart_pole.plant), reward, 8.0))


@pytest.mark.parametrize(
    "changes",
    [{"gain": -1.0}, {"gain": 0.1, "torque_limit": 100}, {"damping": 60, "gain": 20}],
    ids=["reversed", "other unit", "geared"],
)
def test_other_drives(cart_pole, changes):
    cart, pole = cart_pole.plant.links
    task = replace(cart_pole, plant=replace(cart_pole.plant, links=(cart.changed(**changes), pole)))
    agent = agent_for(task)
    trace = drive(agent, ChainWorld(task.plant), task.reward, 8.0)
    assert ends_up(task, trace)
    assert excursions(task.joints, trace.positions, trace.velocities) == (0, 0)
    assert agent.torque_reversed == (changes["gain"] < 0)


def test_one_joint_may_have_its_zero_anywhere():
    plant = preset_task("pendubot").plant
    plant = replace(plant, links=(plant.links[0].changed(torque_limit=0.5, zero=2.0),))
    agent, world = Agent(joints=plant.joints, period=plant.period), ChainWorld(plant)
    drive(agent, world, lambda q: -math.cos(q[0] - 2.0), 6.0)
    assert math.cos(world.positions[0] - 2.0) < -0.999


def test_the_delay_is_learnt(cart_pole):
    agent = agent_for(cart_pole)
    world = ChainWorld(cart_pole.plant, plugins=["delay"], delay={"command": 0.04}, rate=200)
    assert ends_up(cart_pole, drive(agent, world, cart_pole.reward, 7.0))
    assert agent.delay == pytest.approx(0.04, abs=0.005)
