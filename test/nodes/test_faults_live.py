"""Faults of the guard, the driver and the task, through the real nodes."""

import copy
import math
import shutil
import signal
import time

import pytest
from fake_rig import PATIENT, PATIENT_GUARD, FakeRig
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros import Agent

CONTROLLER = "mosaic_controller"


def start_guard(graph):
    return graph.start("mosaic_guard", torque_limit=15, autostart=True, **PATIENT_GUARD)


@pytest.fixture(scope="module")
def running(shared_graph, trained_original):
    rig = FakeRig(shared_graph, plugins=["encoder", "velocity_noise"])
    checkpoint = shutil.copy(trained_original, shared_graph.folder / "agent.npz")
    rig.guard = start_guard(shared_graph)
    shared_graph.start(CONTROLLER, checkpoint=str(checkpoint), autostart=True, **PATIENT)
    return rig


@pytest.fixture
def rig(running):
    running.spoil = lambda state: [state]
    running.wait_until_held(seconds=0.3)
    return running


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGKILL])
def test_the_controller_zeroes_the_driver_when_the_guard_is_lost(rig, number):
    graph = rig.graph
    ticks = graph.record_sent(Float64MultiArray, "td_error")
    graph.wait(lambda: ticks)
    rig.guard.signal_group(number)
    start = time.time_ns()
    end = rig.zero_sent(start)
    graph.wait(lambda: ticks[-1][0] >= end)
    # Counted in the controller's own ticks, which a busy machine cannot stretch.
    assert sum(start <= at < end for at, _ in ticks[:]) <= 0.5 / 0.05
    graph.status(CONTROLLER, "guard: silent")
    assert set(rig.run_for(0.5)) == {0.0}
    rig.guard.signal_group(signal.SIGCONT)
    if number == signal.SIGKILL:
        rig.guard = start_guard(graph)
    assert "second publisher" not in graph.status("mosaic_guard").message


def test_a_reading_repeated_while_the_rod_holds_its_goal(rig):
    frozen = []

    def freeze(state):
        if not frozen and abs(state.velocity[0]) < 0.02:  # too slow to prove itself false
            frozen.append(copy.deepcopy(state))
        if frozen:
            state.position, state.velocity = frozen[0].position, frozen[0].velocity
        return [state]

    rig.spoil = freeze
    rig.graph.status(CONTROLLER, "frozen state")
    rig.wait_for_zero()
    assert not any(rig.run_for(1))


def test_a_second_publisher_of_the_joint_is_named(rig):
    graph = rig.graph
    publisher = graph.node.create_publisher(JointState, "joint_states", 10)
    message = JointState(name=["pendulum"], position=[0.0])  # as joint_state_publisher sends
    timer = graph.node.create_timer(0.1, lambda: publisher.publish(message))
    for node in (CONTROLLER, "mosaic_guard"):
        graph.status(node, "a second publisher is sending this joint on joint_states")
    timer.cancel()


def test_states_without_names_are_named(rig):
    rig.spoil = lambda state: [JointState(position=state.position, velocity=state.velocity)]
    rig.graph.status(CONTROLLER, "no names")
    rig.wait_for_zero()


def test_a_huge_reward_and_then_a_velocity_in_rpm_are_named_and_nothing_is_saved(graph, tmp_path):
    def in_rpm(state):
        state.velocity[0] *= 60 / math.tau
        return [state]

    rig, checkpoint = FakeRig(graph), tmp_path / "agent.npz"
    rig.spoil, rig.reward_scale = in_rpm, 1e6
    start_guard(graph)
    settings = {"torque_limit": 15, "checkpoint": str(checkpoint), "autostart": True, **PATIENT}
    controller = graph.start(CONTROLLER, **settings)
    graph.status(CONTROLLER, "dropped for its size")
    assert not any(rig.torques)
    rig.reward_scale = 1
    graph.status(CONTROLLER, "looks like rpm")
    assert controller.stop() == 0
    assert Agent.load(checkpoint).module_counts == (0, 0, 0)


def test_it_controls_at_a_quarter_of_real_time_with_the_default_timeouts(graph, trained):
    """test_gate.py shows in made-up time that no command is ever late."""
    states = graph.record(JointState, "joint_states")
    ticks = graph.record(Float64MultiArray, "td_error")
    graph.start("mosaic_simulator", clock=True, real_time_factor=0.25)
    graph.start("mosaic_task", use_sim_time=True)
    graph.start("mosaic_guard", torque_limit=15, autostart=True, use_sim_time=True)
    graph.start(CONTROLLER, checkpoint=str(trained), autostart=True, use_sim_time=True)
    graph.wait(lambda: states and math.cos(states[-1].position[0]) > 0.5, "a swing-up")

    def ten_ticks_without_a_trip():  # a pause of the machine rightly causes one
        trips, start = graph.values("mosaic_guard")["trips"], len(ticks)
        graph.wait(lambda: len(ticks) >= start + 10)
        after = graph.values("mosaic_guard")
        return (after["trips"], after["blocked"]) == (trips, "False")

    graph.wait(ten_ticks_without_a_trip, "ten ticks without a trip")
