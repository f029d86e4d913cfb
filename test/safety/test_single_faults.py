"""No single fault leaves the motor driving, and none of the checks trips a healthy rig."""

import copy
import math

import numpy as np
import pytest
from closed_loop import SMALL, Loop, counting

from mosaic_mr_ros.safety.modes import TRANSITIONS, Event, Mode

NOISY = {"plugins": ["encoder", "velocity_noise", "delay"], "delay": {"state": 0.03}}
# A sensor keeps a past, so each rig is made afresh.
RIGS = {
    "exact": lambda: {},
    "noisy": lambda: NOISY,
    "noisy at 20 Hz": lambda: {**NOISY, "every": 10},
    "quiet": lambda: {"sensor": counting(4096), "coulomb": 0.6},
    "quiet and weak": lambda: {
        "limits": {"torque_limit": 2},
        "goal": 0.0,
        "sensor": counting(2048),
        **SMALL,
    },
}
every_rig = pytest.mark.parametrize("rig", RIGS)


def spoil_velocity(loop, spoil):
    sense = loop.sensor
    loop.sensor = lambda *true: ((reading := sense(*true))[0], spoil(reading[1]))


@every_rig
def test_a_repeated_reading_takes_the_torque_off_and_teaches_nothing(rig):
    loop = Loop(**RIGS[rig]()).run(8)
    counts = loop.supervisor.agent.module_counts
    assert not loop.stopped
    loop.freeze()
    assert loop.time_to_stop() <= (2 if "quiet" in rig else 0.5)
    assert "frozen state" in loop.supervisor.cause
    assert loop.supervisor.agent.module_counts == counts


@pytest.mark.parametrize("velocity", [0.0, 0.004, -0.03])
def test_a_noisy_sensor_is_known_frozen_in_half_a_second_whatever_it_repeats(velocity):
    loop = Loop(**NOISY).run(6)
    loop.sent = (loop.sent[0], velocity)
    loop.freeze()
    assert loop.time_to_stop() <= 0.45


@pytest.mark.parametrize("rig", ["noisy", "quiet"])
def test_with_autostart_a_frozen_reading_is_not_tried_again_until_it_changes(rig):
    loop = Loop({"torque_limit": 15, "autostart": True}, **RIGS[rig]()).run(6)
    sense, loop.sent = loop.sensor, (loop.sent[0], 0.0)
    loop.freeze()
    assert loop.time_to_stop() <= 2
    assert loop.run_until(lambda: loop.torque, 12) == math.inf
    loop.sensor = sense
    assert loop.run(14).error < 0.4


def test_a_reading_that_freezes_during_the_lowering_ends_it():
    loop = Loop(**RIGS["quiet"](), goal=0.0).run(6)
    loop.supervisor.lower()
    loop.sent = (loop.sent[0], 0.0)
    loop.freeze()
    assert loop.run_until(lambda: loop.supervisor.mode is Mode.TRIPPED, 3) <= 2


@every_rig
@pytest.mark.parametrize(
    ("scale", "named"),
    [
        (0, "velocity does not change"),
        (-1, "sign"),
        (1 / math.tau, "like rev/s"),
        (60 / math.tau, "like rpm"),
        (360 / math.tau, "deg/s"),
    ],
)
def test_a_velocity_in_another_unit_is_named_and_nothing_is_learnt(rig, scale, named):
    loop = Loop(**RIGS[rig]())
    spoil_velocity(loop, lambda velocity: scale * velocity)
    assert loop.time_to_stop() < 1.5
    assert named in loop.run(0.1).supervisor.cause
    assert named in loop.gate.clear(loop.run(2).world.time)
    assert loop.supervisor.agent.module_counts == (0, 0, 0)
    assert loop.fastest < 0.5 * loop.gate.settings.max_speed


@pytest.mark.parametrize("gap", [0.2, 0.6], ids=["a few ticks", "past the timeout"])
def test_a_gap_in_the_states_does_not_keep_what_a_velocity_in_rpm_has_taught(gap):
    loop = Loop({"torque_limit": 15, "autostart": True, "state_timeout": 0.5})
    spoil_velocity(loop, lambda velocity: velocity * 60 / math.tau)
    assert loop.run_until(lambda: all(loop.supervisor.agent.module_counts), 1) < 1
    loop.every = math.inf
    loop.run(gap)
    loop.every = 1
    assert loop.run_until(lambda: "like rpm" in loop.supervisor.cause, 5) < 5
    assert loop.supervisor.agent.module_counts == (0, 0, 0)


@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize(
    "spoil", [lambda _: 0.0, lambda _: 0.5, lambda v: 0.7 * v], ids=["zero", "constant", "low"]
)
def test_the_guard_judges_speed_from_positions_too(spoil, every):
    loop = Loop({"torque_limit": 15, "max_speed": 14, "autostart": True}, every=every, gravity=0)
    loop.supervisor.trip("")
    spoil_velocity(loop, spoil)
    for _ in range(100):
        loop.gate.command([15.0], loop.world.time)
        loop.run(0.05)
    assert loop.fastest < 14 + 3.5  # the torque adds 15 rad/s in a second


@pytest.mark.parametrize("rig", ["exact", "noisy", "quiet"])
@pytest.mark.parametrize("agent", ["new", "trained", "frozen", "running"])
def test_a_motor_wired_backwards_trips_with_its_sign(trained, rig, agent):
    known = copy.deepcopy(trained) if agent != "new" else None
    loop = Loop(**RIGS[rig](), agent=known, settings={"learning": agent != "frozen"})
    loop.run(4 * (agent == "running")).powered = -1
    assert loop.time_to_stop() < 2
    assert loop.supervisor.cause.startswith("wrong sign")


def lower(loop):
    """The largest energy on the way down, over that at the start."""
    start = most = loop.energy
    loop.supervisor.lower()
    while loop.supervisor.commanding:
        most = max(most, loop.run(0.005).energy)
    return most / start


@every_rig
def test_a_lowering_with_the_wrong_sign_stops_as_soon_as_it_shows(rig):
    loop = Loop(**{**RIGS[rig](), "goal": 0.0}).run(8)
    loop.powered = -1
    assert lower(loop) < 1.06
    assert loop.supervisor.cause.startswith("wrong sign")


@pytest.mark.parametrize("coulomb", [0.0, 0.6, 1.5])
@pytest.mark.parametrize("rig", ["exact", "noisy", "quiet"])
@pytest.mark.parametrize("travel", [None, (-0.5, 4.5)])
def test_a_rod_that_friction_holds_upright_is_brought_down(rig, coulomb, travel):
    limits = {"torque_limit": 15, "travel": travel}
    loop = Loop(limits, 0.0, **{**RIGS[rig](), "coulomb": coulomb}).run(8)
    assert loop.error < 0.15
    assert lower(loop) < 1.005
    assert loop.supervisor.mode is Mode.IDLE
    assert loop.hangs


def random_rig(seed):
    """A healthy rig within the manual's limits, with a sensor of any of three kinds."""
    random = np.random.default_rng(seed)
    inertia, stiffness = 10 ** random.uniform(-2, 0.5), random.uniform(6, 40)
    gravity, every = inertia * stiffness, random.choice([1, 1, 2, 4, 10])
    counts = random.choice([512, 1024, 4096, 65536])
    sensors = [
        {"plugins": ["delay"]},
        {"plugins": ["delay"], "sensor": counting(counts, every)},
        {
            "plugins": ["delay", "encoder", "velocity_noise"],
            "encoder": {"step": math.tau / counts},
            "velocity_noise": {"sd": random.uniform(0.02, 0.15)},
        },
    ]
    return Loop(
        {"torque_limit": gravity * random.uniform(0.5, 2), "max_speed": 4 * math.sqrt(stiffness)},
        random.choice([0.0, random.uniform(-1, 1)]),
        seed,
        every=every,
        inertia=inertia,
        gravity=gravity,
        damping=inertia * random.uniform(0, 0.5),
        coulomb=gravity * random.choice([0, random.uniform(0, 0.07)]),
        delay={"state": random.uniform(0, 0.025), "command": random.uniform(0, 0.025)},
        **sensors[seed % 3],
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_healthy_rig_learns_holds_and_is_lowered_without_a_trip(seed):
    loop = random_rig(seed).run(10)
    loop.goal = -loop.goal
    assert not loop.run(6).stopped, loop.supervisor.cause
    lower(loop)
    assert loop.supervisor.mode is Mode.IDLE, loop.supervisor.cause


def test_a_trip_stops_every_mode_that_commands_and_only_arming_leaves_it():
    assert set(TRANSITIONS[Event.TRIP][0]) == set(Mode) - {Mode.IDLE, Mode.TRIPPED}
    for stopped in (Mode.IDLE, Mode.TRIPPED):
        assert [event for event in Event if stopped in TRANSITIONS[event][0]] == [Event.ARM]
