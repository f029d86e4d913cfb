"""The guard's protections on each joint of a mechanism, and its brake."""

import math

import numpy as np
import pytest
from mechanism_rig import NOISY, Rig, changed, parameters

from mosaic_mr_ros.safety.interlock import Interlock
from mosaic_mr_ros.signals.limits import Limits
from mosaic_mr_ros.signals.mechanism import MechanismTracker
from mosaic_mr_ros.signals.timeline import RewardPairing
from mosaic_mr_ros.world.presets import preset

ARM = changed("arm", shoulder={"damping": 0.3}, elbow={"damping": 0.3})  # or it would drift away
PLANT_OF = {"cart": "cart_pole", "pole": "cart_pole", "shoulder": ARM, "elbow": ARM}


def rocking(rig):
    return [size * math.cos(7 * rig.world.time - 1.4) for size in (3, 1)[: len(rig.gate.zero)]]


def driven(plant, **options):
    rig = Rig(plant, **options).arm()
    rig.command = rocking
    assert all(rig.run(0.7).gate.torques), rig.gate.cause
    return rig


# What the driver sends, the time allowed, and the cause.
FAULTS = {
    "gone": (lambda p, v: None, 0.17, "stale state"),
    "NaN": (lambda p, v: (math.nan, v), 0.02, "invalid state"),
    "a jump": (lambda p, v: (p + 0.3, v), 0.04, "the position or the clock jumped"),
    "no velocity": (lambda p, v: (p, 0.0), 1.5, "velocity disagrees"),
    "a reversed velocity": (lambda p, v: (p, -v), 1.5, "velocity disagrees"),
    "a huge velocity": (lambda p, v: (p, 1000 * v), 0.2, ""),
}


@pytest.mark.parametrize("joint", PLANT_OF)
@pytest.mark.parametrize(("spoil", "seconds", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_fault_of_one_joint_is_named_and_zeroes_all(joint, spoil, seconds, cause):
    rig = driven(PLANT_OF[joint])
    rig.spoil[joint] = spoil
    assert rig.run_until(lambda: rig.gate.latched, seconds) <= seconds
    assert rig.gate.latched.startswith(f"{joint}: {cause}")
    assert not any(rig.gate.torques)
    assert rig.run_until(lambda: any(rig.gate.torques), 0.3) == math.inf


@pytest.mark.parametrize(
    ("plant", "joint", "limit", "cause"),
    [
        ("cart_pole", "pole", {"max_speed": 1}, "overspeed: faster than max_speed, 1 rad/s"),
        ("cart_pole", "cart", {"max_speed": 0.2}, "overspeed: faster than max_speed, 0.2 m/s"),
        ("cart_pole", "pole", {"travel": (-0.3, 0.3)}, "travel"),
        ("arm", "elbow", {"rms_torque_limit": 0.1}, "RMS torque"),
    ],
)
def test_each_joint_has_its_own_limits(plant, joint, limit, cause):
    rig = Rig(plant, {joint: limit}).arm()
    rig.command = rocking
    assert rig.run_until(lambda: rig.gate.latched, 1) < 1
    assert rig.gate.latched.startswith(f"{joint}: {cause}")
    assert not any(rig.gate.torques)


@pytest.mark.parametrize(
    ("command", "torques"),
    [
        ([99, -99, 1], (20, -10, 1)),
        *((bad, (0, 0, 0)) for bad in ([1, 1], [1, 1, 1, 1], [1, math.nan, 1], [])),
    ],
)
def test_a_command_has_a_finite_element_for_each_motor(command, torques):
    rig = Rig("three_link_arm").arm()
    rig.gate.command(command, rig.world.time)
    assert rig.gate.update(rig.world.time) == torques
    assert rig.gate.cause.startswith("invalid command") != any(torques)


def test_joints_from_two_publishers_make_one_sample_and_a_track_does_not_wrap():
    long = changed("cart_pole", cart={"travel": (-1, 9)})
    tracker = MechanismTracker(Limits(**parameters(long, pole={"direction": -1})))
    assert not tracker.update(["pole"], ([1.0], [2.0], []), 7, 0.0)
    assert "cart: no state: joint 'cart' is missing" in tracker.fault(0.0)
    sample = tracker.update(["cart"], ([8.0], [0.0], []), 10**12, 0.01)
    assert sample.positions == [8.0, -1.0]
    assert not tracker.fault(0.01)
    rewards = RewardPairing()
    rewards.add_sample(sample)
    rewards.add_reward(0.5, 7, 0.01)
    assert rewards.take() == (0.5, sample)
    assert not tracker.update(["pole"], ([1.02], [2.0], []), 7 + 10**7, 0.01)
    tracker.update(["cart"], ([8.0 - math.tau], [0.0], []), 10**12 + 10**7, 0.02)
    assert tracker.glitches == 1


def random_cart(seed):
    """From 0.3 to 5 kg on 0.6 to 3.6 m, with a pole that may weigh as much as the cart."""
    random = np.random.default_rng(seed)
    mass, end = 10 ** random.uniform(-0.5, 0.7), random.uniform(0.3, 1.8)
    pole, centre = mass * random.uniform(0.1, 1), random.uniform(0.15, 0.5)
    force = (mass + pole) * random.uniform(4, 15)
    cart = {"mass": mass, "torque_limit": force, "travel": (-end, end)}
    cart |= {"max_speed": random.choice([2, 20]), "coulomb": random.choice([0, 0.03]) * force}
    inertia = (*[pole * centre**2 / 3] * 3, 0, 0, 0)
    rod = {"mass": pole, "centre": (0, 0, -centre), "inertia": inertia, "max_speed": 60}
    world = {**NOISY, "delay": {"state": random.uniform(0, 0.03)}} if seed % 2 else {}
    mirror = {"cart": {"direction": int(random.choice([1, -1]))}}
    plant = changed("cart_pole", cart=cart, pole=rod)
    return Rig(plant, mirror, random.choice([1, 2, 4]), seed=seed, **world).arm(), force, end


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("controller", ["runs away", "dies"])
def test_a_cart_under_full_force_stays_on_its_track(controller, seed):
    rig, force, end = random_cart(seed)
    rig.command = lambda _: [force if seed % 3 else -force]
    assert rig.run_until(lambda: rig.farthest[0] > end / 4, 1) < 1
    if controller == "dies":
        rig.command = None
    assert rig.run(1.8).farthest[0] < end
    assert "travel" not in rig.gate.cause


def coasting():
    """At about 2 m/s, a metre before its end, and not yet braked."""
    rig = Rig("cart_pole").arm()
    rig.command = lambda _: [5.0]
    rig.run_until(lambda: rig.world.positions[0] > 0.5, 1)
    assert rig.gate.torques == (5.0,)
    return rig


def test_after_a_trip_the_brake_only_takes_speed_away_and_then_ends():
    rig, interlock, braked = coasting(), Interlock(), 0
    rig.command = lambda _: [math.nan]
    assert rig.run(0.02).gate.torques == (0,)
    interlock.hear(rig.gate.state())
    assert [interlock.beat() for _ in range(9)][-1]  # were it to die while it brakes
    for _ in range(410):
        [force] = rig.run(0.005).gate.torques
        assert force * rig.sent["cart"][1] <= 0
        braked += force < 0
    assert braked
    rig.world.reset([1.7, 0], [1, 0])
    assert rig.run_until(lambda: any(rig.gate.torques), 0.3) == math.inf
    assert rig.gate.state().latched


@pytest.mark.parametrize("event", ["stop", "lost pole", "second publisher"])
def test_there_is_no_brake_after_a_stop_or_on_signals_that_have_failed(event):
    rig = coasting()
    if event == "stop":
        rig.gate.stop("test")
    elif event == "lost pole":
        rig.spoil["pole"] = lambda *_: None
    else:
        rig.gate.conflict = "torque_command"
    assert rig.run(0.17).gate.latched
    rig.spoil, rig.gate.conflict = {}, ""
    assert rig.run_until(lambda: any(rig.gate.torques), 1) == math.inf
    assert rig.farthest[0] > 1.8


def test_a_controller_that_lets_go_ends_the_brake_within_a_tick():
    rig = coasting()
    assert rig.run_until(lambda: rig.gate.torques[0] < 0, 1) < 1
    rig.gate.command([0.0], rig.world.time)
    rig.command = None
    assert rig.run(0.07).run_until(lambda: any(rig.gate.torques), 0.5) == math.inf
    assert rig.farthest[0] > 1.8


def test_a_cart_is_braked_for_as_long_as_zeros_are_commanded():
    rig = coasting()
    rig.command = lambda _: [0.0]
    assert rig.run(1.5).farthest[0] < 1.7
    assert not rig.gate.cause


@pytest.mark.parametrize("fault", ["frozen", "cm/s", "reversed", "dead"])
def test_the_brake_gives_up_on_a_cart_that_fails_while_it_brakes(fault):
    rig = coasting()
    assert rig.run_until(lambda: rig.gate.torques[0] < 0, 1) < 1
    rig.command = None
    if fault == "frozen":
        rig.freeze("cart")
    elif fault == "cm/s":
        rig.spoil["cart"] = lambda position, velocity: (position, 100 * velocity)
    else:
        rig.powered[0] = -1 if fault == "reversed" else 0
    rig.run({"frozen": 0.17, "cm/s": 0.02}.get(fault, 0.5))
    assert rig.run_until(lambda: min(rig.gate.torques) < 0, 0.5) == math.inf


def test_a_reversed_motor_is_not_used_to_brake():
    rig = Rig("cart_pole").arm()
    rig.command, rig.powered = lambda _: [5.0], -rig.powered
    rig.run(0.5).command = None
    assert rig.run(0.17).gate.latched
    assert rig.run_until(lambda: any(rig.gate.torques), 1.5) == math.inf
    assert rig.farthest[0] > preset("cart_pole").links[0].travel[1]


def test_the_brake_leaves_the_middle_of_the_track_alone():
    rig = driven("cart_pole", **NOISY)
    for _ in range(100):
        assert list(rig.run(0.02).gate.torques) == rocking(rig)
