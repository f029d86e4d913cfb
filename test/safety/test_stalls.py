"""A hold gets no fight and a dead motor trips; a heavy load does not; nothing wrong is learnt."""

import copy
import functools
import math

import numpy as np
import pytest
from closed_loop import STEP, Loop, counting

from mosaic_mr_ros import Agent
from mosaic_mr_ros.safety.supervisor import HELD, STALLED
from mosaic_mr_ros.studies.optimum import optimal_returns
from mosaic_mr_ros.studies.stalls import healthy_run
from mosaic_mr_ros.world.rollout import run_trial
from mosaic_mr_ros.world.task import CASES
from mosaic_mr_ros.world.world import World

NOISY = {"plugins": ["grab", "encoder", "velocity_noise", "delay"], "delay": {"state": 0.03}}
RIGS = {"exact": dict, "noisy": lambda: NOISY, "quiet": lambda: {"sensor": counting(4096)}}
every_rig = pytest.mark.parametrize("rig", RIGS)


def holding(trained, rig, seconds=4):
    return Loop(**RIGS[rig](), agent=copy.deepcopy(trained)).run(seconds)


@functools.cache
def learnt_on(rig):
    return Loop(**RIGS[rig]()).run(12).supervisor.agent


@every_rig
@pytest.mark.parametrize("after", [0, 0.5, 4])
def test_five_times_the_inertia_and_twice_the_weight_are_learnt(rig, after):
    loop = holding(learnt_on(rig), rig, after)
    loop.world.configure(loop.world.settings.model_copy(update={"inertia": 5, "gravity": 19.62}))
    assert loop.time_to_stop(15) == math.inf
    models = [model[:2] for model in loop.supervisor.agent.forward_models]
    assert pytest.approx((5, 19.62), rel=0.2) in models


def soft_hand(world, stiffness, distance):
    """It drags the rod for 0.7 s, and trembles by a degree or two."""
    began, start = world.time, world.angle

    def torque(world):
        tremor = 0.02 * (math.sin(37 * world.time) + math.sin(13 * world.time))
        wanted = start + distance * min((world.time - began) / 0.7, 1) + tremor
        return stiffness * (wanted - world.angle) - 1.4 * math.sqrt(stiffness) * world.velocity

    return torque


@every_rig
@pytest.mark.parametrize(("stiffness", "distance"), [(40, 0.8), (80, -1.4), (200, 1.2)])
def test_a_soft_trembling_hand_is_not_fought_or_learnt(trained, rig, stiffness, distance):
    loop = holding(trained, rig)
    loop.hand = soft_hand(loop.world, stiffness, distance)
    loop.run(0.7 + 2)
    assert loop.run_until(lambda: abs(loop.torque) > 0.3 * 15, 4) == math.inf
    assert loop.supervisor.cause == HELD


@every_rig
@pytest.mark.parametrize("after", [0, 0.5, 4])
@pytest.mark.parametrize("fault", ["dead", "clamped"])
def test_a_dead_motor_or_a_clamped_rod_is_stopped_within_two_seconds(trained, rig, after, fault):
    loop = holding(trained, rig, after)
    counts = loop.supervisor.agent.module_counts
    if fault == "dead":
        loop.powered = 0
    else:
        loop.world.set("grab", hold=True)
    assert loop.time_to_stop() <= 2
    gives_way = fault == "clamped" and loop.supervisor.cause == HELD  # see test_giving_way.py
    assert gives_way or "held, or the motor is off" in loop.supervisor.cause
    assert loop.supervisor.trips == (0 if gives_way else 1)
    assert loop.supervisor.agent.module_counts == counts


@pytest.mark.parametrize("delay", range(0, 40, 8))
def test_a_motor_that_dies_under_a_raised_rod_trips_within_a_second(trained, delay):
    loop = holding(trained, "exact", 1.5 + delay * STEP)
    loop.powered = 0
    assert loop.time_to_stop() < 1
    assert loop.supervisor.agent.module_counts == trained.module_counts


@pytest.mark.parametrize("gap", [0.16, 0.25])
def test_gaps_in_the_states_do_not_hide_a_dead_motor_or_keep_what_it_taught(trained, gap):
    loop = Loop({"torque_limit": 15, "state_timeout": 0.5}, agent=copy.deepcopy(trained)).run(2)
    loop.powered = 0
    for _ in range(3):  # so often that no window of 0.6 s is unbroken
        loop.every = 1
        loop.run(0.4).every = math.inf
        loop.run(gap)
    assert loop.supervisor.cause == STALLED
    assert loop.supervisor.agent.module_counts == trained.module_counts


@pytest.mark.parametrize("method", ["paper", "cmrl"])
@pytest.mark.parametrize(("powered", "cause"), [(0, "stalled"), (-1, "wrong sign")])
def test_the_published_methods_have_the_same_detector(method, powered, cause):
    loop = Loop(settings={"method": method}, start_angle=3.1)
    loop.powered = powered
    assert loop.time_to_stop() < 3
    assert loop.supervisor.cause.startswith(cause)


SPOILERS = {
    "rpm": lambda velocity: velocity * 60 / math.tau,
    "three times": lambda velocity: 3 * velocity,
    "zero": lambda velocity: 0.0,
    "wrong sign": lambda velocity: -velocity,
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
@pytest.mark.parametrize("new", [True, False])
def test_a_spoilt_checkpoint_is_back_at_the_optimum_within_three_trials(trained, spoil, new):
    agent, world, case = (
        Agent(torque_limit=15) if new else copy.deepcopy(trained),
        World(),
        CASES["calm-right"],
    )
    for _ in range(600):
        torque = agent.act(world.angle, spoil(world.velocity), math.cos(world.angle - case.goal))
        agent.learn()
        world.step(torque, 0.05)
    agent, random = copy.deepcopy(agent), np.random.default_rng(0)
    earned = [run_trial(agent, case, 2.8, random).earned for _ in range(3)]
    assert earned[-1] > optimal_returns(case, agent.mechanism, [2.8])[0] - 0.05


@pytest.mark.parametrize("seed", range(0, 200, 20))
def test_a_healthy_plant_has_no_false_stall(seed):
    """A twentieth of the `stalls` study."""
    assert not healthy_run(seed)["stalled"]
