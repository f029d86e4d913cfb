"""What real drivers do to joint_states. One controller lives through all of it."""

import copy
import itertools
import math
import resource
import shutil

import pytest
from builtin_interfaces.msg import Time
from fake_rig import CALM_REST, PATIENT, PATIENT_GUARD, FakeRig
from sensor_msgs.msg import JointState

from mosaic_mr_ros import Agent


@pytest.fixture(scope="module")
def running(shared_graph, trained_original):
    rig = FakeRig(shared_graph)
    rig.checkpoint = shutil.copy(trained_original, shared_graph.folder / "agent.npz")
    shared_graph.start("mosaic_guard", torque_limit=15, autostart=True, **PATIENT_GUARD)
    rig.controller = shared_graph.start(
        "mosaic_controller", checkpoint=str(rig.checkpoint), autostart=True, **PATIENT
    )
    return rig


@pytest.fixture
def rig(running, trained_original):
    """After each test, what was learnt must be as good as before."""
    running.wait_until_held(math.copysign(CALM_REST, running.goal), 0.2)
    yield running
    running.spoil = lambda state: [state]
    running.set_rate(200)
    running.wait_until_held(math.copysign(CALM_REST, running.goal), 0.2)
    assert running.graph.trigger("mosaic_controller/save").success
    now, before = Agent.load(running.checkpoint), Agent.load(trained_original)
    assert now.module_counts == before.module_counts
    for model, original in zip(now.forward_models, before.forward_models, strict=True):
        assert model[:2] == pytest.approx(original[:2], rel=0.05)


def changing(**fields):
    """Replace fields by values, or by functions of the true message."""

    def spoil(state):
        for name, value in fields.items():
            owner = state.header if name == "stamp" else state
            setattr(owner, name, value(state) if callable(value) else value)
        return [state]

    return spoil


def among_other_joints(state):
    names, position, velocity = ["wheel", "pendulum"], [9, *state.position], [9, *state.velocity]
    if state.header.stamp.nanosec % 2:
        names, position, velocity = names[::-1], position[::-1], velocity[::-1]
    return [
        JointState(header=state.header, name=names, position=position, velocity=velocity),
        JointState(name=["gripper"], position=[0.0]),
    ]


def every_nth(n, spoil):
    count = itertools.count()
    return lambda state: [state] if next(count) % n else spoil(state)


def swing_across(rig):
    rig.goal = -rig.goal
    rig.wait_until_held(math.copysign(CALM_REST, rig.goal), 0.3)


HARMLESS = {
    "no effort": changing(effort=[]),
    "NaN effort": changing(effort=[math.nan]),
    "reordered and spread joints": among_other_joints,
    "zero stamps": changing(stamp=Time()),
    "repeated stamps": changing(stamp=lambda s: Time(sec=s.header.stamp.sec)),
    "backward stamps": changing(
        stamp=lambda s: Time(sec=2**31 - s.header.stamp.sec, nanosec=10**9 - s.header.stamp.nanosec)
    ),
    "an unsynchronised clock": changing(
        stamp=lambda s: Time(sec=s.header.stamp.sec - 86400, nanosec=s.header.stamp.nanosec)
    ),
    "a wrapped angle": changing(position=lambda s: [s.position[0] % math.tau]),
    "hundreds of turns": changing(position=lambda s: [s.position[0] + 300 * math.tau]),
    "position glitches": every_nth(23, changing(position=lambda s: [s.position[0] + 1.5])),
    "velocity glitches": every_nth(23, changing(velocity=[80.0])),
}


@pytest.mark.parametrize("spoil", HARMLESS.values(), ids=HARMLESS)
def test_control_goes_on(rig, spoil):
    rig.spoil = spoil
    swing_across(rig)


@pytest.mark.parametrize("rate", [20, 1000])
def test_control_goes_on_at_any_state_rate(rig, rate):
    rig.set_rate(rate)
    swing_across(rig)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (changing(velocity=[]), "the velocity is empty, NaN"),
        (changing(velocity=[math.nan]), "the velocity is empty, NaN"),
        (changing(name=["elbow"]), "'pendulum' is no longer in joint_states"),
    ],
    ids=["no velocity", "NaN velocity", "a missing joint"],
)
def test_torque_goes_off_and_the_cause_is_named(rig, spoil, cause):
    rig.spoil = spoil
    rig.graph.status("mosaic_controller", cause)
    rig.wait_for_zero()
    assert not any(rig.run_for(0.3))


def test_values_frozen_while_the_stamps_go_on(rig):
    frozen = []

    def freeze(state):
        if not frozen and abs(state.velocity[0]) > 0.5:
            frozen.append(copy.deepcopy(state))
        if frozen:
            state.position, state.velocity = frozen[0].position, frozen[0].velocity
        return [state]

    rig.spoil, rig.goal = freeze, -rig.goal
    rig.graph.status("mosaic_controller", "frozen state")
    rig.wait_for_zero()
    assert not any(rig.run_for(0.3))


def test_a_rig_that_restarts(rig):
    rig.spoil = lambda state: []
    rig.graph.status("mosaic_controller", "stale state")
    rig.wait_for_zero()
    rig.put_back()


def test_a_five_second_grab(rig):
    rig.world.set("grab", hold=True)
    rig.goal = -rig.goal
    rig.graph.status("mosaic_controller", "stalled")
    rig.wait_for_zero()
    assert not any(rig.run_for(4))
    rig.world.set("grab", hold=False)


def test_a_full_disk_keeps_the_last_checkpoint(rig):
    assert rig.graph.trigger("mosaic_controller/save").success
    before = rig.checkpoint.read_bytes()
    limits = resource.prlimit(rig.controller.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(rig.controller.pid, resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    assert not rig.graph.trigger("mosaic_controller/save").success
    rig.graph.status("mosaic_controller", "save failed")
    assert rig.checkpoint.read_bytes() == before
    assert rig.torque != 0
    resource.prlimit(rig.controller.pid, resource.RLIMIT_FSIZE, limits)
