"""The supervisor, the gate and a real agent on mechanisms with several joints, at 50 Hz."""

import math
from functools import partial

import pytest
from mechanism_rig import NOISY, Supervised, changed
from other_mechanisms import CartPole, Pendubot, Rotary

from mosaic_mr_ros.safety.modes import Mode
from mosaic_mr_ros.signals.goals import ChainTaskSettings, Goals

SHORT_TRACK = changed("cart_pole", cart={"travel": (-0.5, 0.5), "max_speed": 3})


def swing_up(rig):
    """Until it has been up for a second."""
    since = start = rig.world.time
    while rig.world.time < since + 1:
        assert not rig.run(0.02).stopped, rig.supervisor.cause
        if rig.height(rig.world.positions) < 0.9:
            since = rig.world.time
        assert since < start + 12
    return rig


@pytest.mark.parametrize(("kind", "load"), [(CartPole, 0.05), (Rotary, 0.02), (Pendubot, 0.1)])
def test_it_swings_up_bears_a_load_and_is_brought_to_rest_without_a_trip(kind, load):
    rig = Supervised(mechanism := kind(), settings={"lowering_time": 30})
    rig.reward = partial(Goals(ChainTaskSettings(**rig.limits), None).reward, time=0)
    swing_up(rig)
    mechanism.load = load
    assert rig.run_until(lambda: mechanism.height < 0.9, 1) == math.inf
    rig.supervisor.lower()
    assert rig.run_until(lambda: not rig.supervisor.commanding, 20) < 20
    assert (rig.supervisor.mode, rig.gate.trips) == (Mode.IDLE, 0)
    assert mechanism.height < -0.99


def test_a_cart_that_is_drawn_to_an_end_is_not_steered_into_the_brake():
    rig = Supervised(CartPole(end=0.8))
    rig.reward = lambda positions: rig.height(positions) + 0.3 * positions[0]
    swing_up(rig)
    assert rig.run_until(lambda: rig.gate.torques != rig.supervisor.torques, 2) == math.inf
    assert rig.world.height > 0.99
    assert rig.world.positions[0] > 0.4


def test_it_swings_up_on_a_short_track():
    assert swing_up(Supervised(SHORT_TRACK, **NOISY)).farthest[0] < 0.5


@pytest.mark.parametrize("joint", ["cart", "pole"])
@pytest.mark.parametrize("signals", [NOISY, {}], ids=["noisy", "quiet"])
def test_a_repeated_reading_of_one_joint_is_named_and_takes_the_torque_off(signals, joint):
    rig = Supervised("cart_pole", **signals)
    assert not rig.run(1.5).stopped
    position, velocity = rig.sent[joint]
    rig.spoil[joint] = lambda *_: (position, velocity if signals else 0.0)
    assert rig.run_until(lambda: rig.stopped, 3) <= (0.5 if signals else 2)
    assert rig.run(0.02).supervisor.cause.startswith(f"{joint}: frozen state")


@pytest.mark.parametrize(
    ("joint", "scale", "unit"), [("cart", 100, "cm/s"), ("pole", 60 / math.tau, "rpm")]
)
def test_a_velocity_in_another_unit_is_named_and_nothing_is_learnt(joint, scale, unit):
    rig = Supervised("cart_pole", **NOISY)
    rig.spoil[joint] = lambda position, velocity: (position, scale * velocity)
    assert rig.run_until(lambda: rig.stopped, 2) < 1.5
    assert rig.run(0.1).supervisor.cause.startswith(f"{joint}: ")
    assert unit in rig.supervisor.cause
    assert rig.supervisor.agent.module_counts.forward == 0


def test_a_cart_that_friction_holds_gets_no_test_torque_while_its_pole_swings_out():
    sticky = changed("cart_pole", cart={"coulomb": 1.5}, pole={"damping": 0.005})
    rig = Supervised(sticky, joints={"pole": {"hanging_position": 0}})
    assert rig.run_until(lambda: rig.supervisor.agent.resting_positions is not None, 6) < 6
    rig.supervisor.lower()
    rig.spoil["cart"] = lambda position, velocity: (round(position, 3), round(velocity, 1))
    assert rig.run_until(lambda: rig.sent["cart"][1] == 0 == rig.steps % 4, 3) < 3  # on a tick
    resting = 0
    for _ in range(100):
        [force], (_, velocity) = rig.run(0.02).gate.torques, rig.sent["cart"]
        assert force * velocity < 0 or force == velocity == 0
        resting += velocity == 0
    assert resting > 50
    assert rig.supervisor.mode is Mode.LOWERING


@pytest.mark.parametrize(("powered", "cause"), [(-1, "wrong sign"), (0, "cart: stalled")])
def test_a_motor_that_is_reversed_or_dead_from_the_start_trips(powered, cause):
    rig = Supervised("cart_pole", **NOISY)
    rig.powered[0] = powered
    assert rig.run_until(lambda: rig.stopped, 3) <= 2
    assert rig.supervisor.cause.startswith(cause)


def test_a_motor_whose_sign_is_not_known_yet_does_not_damp():
    rig = Supervised("cart_pole", **NOISY)
    rig.powered[0] = -1
    rig.run(0.3).supervisor.lower()
    assert rig.run(0.02).run_until(lambda: any(rig.gate.torques), 1) == math.inf
