"""A hand that takes hold of the rod gets no fight, and the task goes on when it lets go."""

import copy
import math

import numpy as np
import pytest
from closed_loop import Loop
from test_stalls import NOISY, RIGS, soft_hand

from mosaic_mr_ros.safety.supervisor import HELD


def take_hold(loop, hand):
    if hand == "rigid":
        loop.world.set("grab", hold=True)
        loop.goal = -loop.goal
    else:
        loop.hand = soft_hand(loop.world, 80, hand)


def let_go(loop):
    loop.world.set("grab", hold=False)
    loop.hand = lambda world: 0.0


@pytest.mark.parametrize(
    ("rig", "hand"), [("exact", "rigid"), ("noisy", "rigid"), ("exact", 0.8), ("quiet", -1.4)]
)
def test_the_torque_fades_and_the_task_resumes(trained, rig, hand):
    loop = Loop(**RIGS[rig](), agent=copy.deepcopy(trained)).run(3)
    agent, torques = loop.supervisor.agent, []
    models = agent.forward_models
    take_hold(loop, hand)
    while loop.supervisor.cause != HELD and len(torques) < 80:
        torques.append(loop.run(0.05).torque)
    assert loop.supervisor.cause == HELD
    assert not any(torques[round(2.7 / 0.05) :])
    fading = [*np.trim_zeros(torques, "b")[-4:], 0.0]
    assert np.abs(np.diff(fading)).max() <= 0.21 * 15
    assert loop.run_until(lambda: loop.torque, 11) == math.inf  # longer than any timed retry
    let_go(loop)
    assert loop.run_until(lambda: loop.torque, 1) < 1
    assert loop.run(5).error < 0.4
    assert (loop.supervisor.trips, loop.supervisor.cause, loop.gate.cause) == (0, "", "")
    for now, then in zip(agent.forward_models, models, strict=True):
        assert now[:2] == pytest.approx(then[:2], rel=0.02)


def test_a_sensor_that_freezes_in_the_hand_never_gets_torque_again(trained):
    loop = Loop(**NOISY, agent=copy.deepcopy(trained)).run(3)
    take_hold(loop, "rigid")
    assert loop.run_until(lambda: loop.supervisor.cause == HELD, 2) < 2
    loop.sent = (loop.sent[0], 0.0)
    loop.freeze()
    let_go(loop)
    assert loop.run_until(lambda: loop.torque, 11) == math.inf
