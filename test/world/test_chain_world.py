"""Plugins, rollouts and Gymnasium environments on plants with several joints."""

import math
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.world.chain import Load, equations
from mosaic_mr_ros.world.chain_environment import HEALTHY_REWARD, ChainEnvironment
from mosaic_mr_ros.world.chain_rollout import excursions, roll_out
from mosaic_mr_ros.world.chain_task import preset_task
from mosaic_mr_ros.world.chain_world import ChainWorld
from mosaic_mr_ros.world.plant import Link, Plant
from mosaic_mr_ros.world.presets import PRESETS
from mosaic_mr_ros.world.world import World

# The paper's pendulum, with 0 upright: nearly a point mass.
ROD = {"mass": 1, "centre": (0, 0, 1), "inertia": (1e-9, 1e-9, 1e-9, 0, 0, 0), "damping": 0.1}
PENDULUM = Plant(
    (Link(name="rod", axis=(0, 1, 0), **ROD, torque_limit=15, max_speed=20),), (0, 0, 1), 0.05
)


def with_plugin(plant, name, rate=200, **values):
    return ChainWorld(plant, plugins=[name], rate=rate, **{name: values})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("wind", {"force": [5, -2], "every": 0.2}),
        ("payload", {"mass": [0.5, 0], "every": 0.2}),
        ("friction", {"coulomb": 0.5}),
        ("push", {"at": 0.1, "duration": 0.3, "shape": "sine"}),
        ("delay", {"state": 0.032, "command": 0.013}),
        ("encoder", {"step": 0.01}),
        ("position_noise", {}),
        ("velocity_noise", {}),
        ("dropout", {"probability": 0.5}),
        ("curl_field", {}),
    ],
)
def test_a_plugin_does_to_one_link_what_it_does_to_the_pendulum(name, values):
    chain, single = (
        with_plugin(PENDULUM, name, **values),
        World(plugins=[name], noise=0, **{name: values}),
    )
    chain.reset([2.0], [1.0])
    single.reset(2.0, 1.0)
    for tick in range(10):
        ours, theirs = chain.step([tick], 0.05), single.step(tick, 0.05)
        assert (ours and np.hstack(ours).tolist()) == (theirs and pytest.approx(theirs, abs=1e-6))


def test_a_curl_field_turns_the_hand_anticlockwise_and_does_no_work():
    turns = []
    for viscosity in (0, 13, -13):
        world = with_plugin("arm", "curl_field", viscosity=viscosity)
        world.reset(velocities=[1.0, -0.5])
        trace = roll_out(world, lambda _: np.zeros(2), 0.04)
        first, second = np.diff([world.plant.tip_at(each) for each in trace.positions], axis=0)
        turns.append(np.cross(first, second)[2])
        assert world.truth == {"curl_field": viscosity}
        before, after = (
            speeds @ equations(world.plant.records, Load(), pose, speeds)[:, :-1] @ speeds
            for pose, speeds in zip(trace.positions[::2], trace.velocities[::2], strict=True)
        )
        assert after == pytest.approx(before)
    assert turns[1] > turns[0] > turns[2]


def test_a_push_moves_the_joint_that_it_names_and_can_be_set():
    pushed, driven = with_plugin("arm", "push", joint="elbow", torque=0), ChainWorld("arm")
    pushed.set("push", torque=2)
    assert pushed.step([0, 0], 0.1).positions == pytest.approx(driven.step([0, 2], 0.1).positions)
    with pytest.raises(InputError, match=r"push\.joint: no joint is 'knee' \(valid: shoulder"):
        pushed.set("push", joint="knee")
    assert pushed.settings.push.joint == "elbow"


def test_friction_holds_the_cart_and_leaves_the_pole_free():
    world = with_plugin("cart_pole", "friction", joint="cart", coulomb=10)
    world.reset([0, 0.5])
    cart, pole = world.step([2], 0.55).positions  # half a swing
    assert abs(cart) < 0.002
    assert pole < -0.45


@pytest.mark.parametrize("name", ["encoder", "position_noise", "velocity_noise"])
def test_a_sensor_spoils_only_its_joint_and_not_the_motion(name):
    world, exact = with_plugin("acrobot", name, joint="elbow"), ChainWorld("acrobot", rate=200)
    errors = np.subtract(world.step([1], 0.2)[1:3], exact.step([1], 0.2)[1:3])
    assert np.argwhere(errors).tolist() == [[name == "velocity_noise", 1]]
    assert (world.positions == exact.positions).all()


def test_a_rollout_limits_and_holds_each_command_and_hides_what_is_not_sensed():
    world, readings = ChainWorld("rotary", positions_only=True), []
    trace = roll_out(world, lambda r: readings.append(r) or [2.0 * len(readings)], 0.04, samples=2)
    assert trace.commands.ravel().tolist() == [2, 2, 3, 3]
    assert [reading.velocities for reading in readings] == [None, None]
    assert readings[1].positions.tolist() == trace.positions[2].tolist()


def test_excursions_are_measured_past_each_joints_own_limits():
    joints = PRESETS["cart_pole"].joints
    assert excursions(joints, np.array([[1.7, 99]]), np.array([[-7, 19]])) == (0, 0)
    found = excursions(joints, np.array([[-2.0, 0], [1.9, 0]]), np.array([[-10, 0], [0, 22]]))
    assert found == pytest.approx((0.2, 0.25))


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: ChainWorld("cartpole"), "unknown mechanism 'cartpole' .valid: cart_pole"),
        (lambda: ChainWorld("arm", plugins=["magnet"]), "magnet acts only on a pendulum"),
        (lambda: ChainWorld("arm", wind={"force": 1}), "wind is not listed in plugins"),
        (lambda: ChainWorld("arm").step([1], 0.02), "2 finite numbers, one for each driven joint"),
        (lambda: ChainWorld("rotary").step(math.nan, 0.02), "the command must be"),
        (lambda: ChainWorld("rotary").reset([0]), "positions must be 2"),
        (lambda: PRESETS["arm"].tip_at("up"), "positions must be 2"),
        (lambda: replace(PENDULUM, links=()), "at least one link"),
        (lambda: ChainEnvironment("arm").reset(options={"goal": 3}), "from 0 to 2"),
        (lambda: ChainEnvironment("arm", durtion=1), "did you mean duration"),
    ],
)
def test_bad_input_is_refused_with_its_cause(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()


@pytest.mark.parametrize("name", PRESETS)
def test_a_reward_is_highest_at_its_goal_wherever_the_zeros_are(name):
    task, random = preset_task(name).variant(0), np.random.default_rng(0)
    for index, goal in enumerate(task.goals):
        pose = task.plant.zeros + goal
        near = [task.reward(each, index) for each in random.normal(pose, 0.1, (10, len(goal)))]
        assert task.reward(pose, index) > max(near)


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize(
    "name", ["CartPole", "Rotary", "Pendubot", "Acrobot", "Arm", "ThreeLinkArm"]
)
def test_gymnasium_makes_and_accepts_each_preset(name):
    made = gymnasium.make(
        f"mosaic_mr_ros.world.chain_environment:Mosaic{name}-v0",
        plugins=["position_noise", "dropout"],
        positions_only=name == "Rotary",
    ).unwrapped
    check_env(made)
    positions, velocities, _ = made.arguments(made.reset(seed=0)[0])
    assert positions == pytest.approx(made.task.plant.start, abs=0.05)
    assert (velocities is None) == (name == "Rotary")


def test_a_trial_pays_the_integral_of_its_reward_and_ends_past_the_travel():
    environment = ChainEnvironment("cart_pole", duration=2)
    environment.reset(seed=0, options={"positions": [0, 0], "goal": 0})
    steps = [environment.step([0]) for _ in range(40)]
    assert sum(step[1] for step in steps) == pytest.approx(2 * (HEALTHY_REWARD - 1))
    assert [step[2:4] for step in steps] == [(False, False)] * 39 + [(False, True)]
    environment.reset(options={"positions": [1.79, 0], "goal": 0})
    _, reward, outside, _, _ = environment.step([99])
    assert reward / 0.05 == pytest.approx(HEALTHY_REWARD - 1 - 0.1 * 1.79**2 - 0.1)
    assert outside
