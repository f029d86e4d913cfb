"""The guard alone, between a test's commands and a fake rig."""

import math
import signal
import subprocess
import sys
import time

import pytest
from fake_rig import PATIENT_GUARD, Commander, FakeRig
from sensor_msgs.msg import JointState


def test_the_guard_loads_no_numba():
    code = "import sys, mosaic_mr_ros.nodes.guard; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_guard_demands_a_torque_limit(graph):
    guard = graph.start("mosaic_guard")
    assert guard.wait(60) == 2
    assert "torque_limit is required" in guard.output


def test_with_autostart_it_clamps_trips_and_recovers(graph):
    graph.start("mosaic_guard", torque_limit=2, autostart=True, **PATIENT_GUARD)
    commander = Commander(graph, [50.0])
    graph.status("mosaic_guard", "ROS_AUTOMATIC_DISCOVERY_RANGE")
    rig = FakeRig(graph)
    for bad, cause in ([math.nan], "invalid"), ([1.0, 1.0], "invalid"), (None, "timeout"):
        commander.data = [50.0]
        graph.wait(lambda: rig.torque == 2)
        commander.data = bad
        graph.status("mosaic_guard", cause)
        rig.wait_for_zero()
    commander.data = [-1.0]
    rig.wait_for_torque()
    # The probe is held up as on a busy computer, so that old torques queue before it.
    graph.executor.create_task(lambda: (time.sleep(0.2), rig.world.reset(velocity=30)))
    graph.status("mosaic_guard", "overspeed")
    assert not any(rig.run_for(0.3))
    rig.put_back()
    rig.wait_for_torque()
    assert graph.trigger("mosaic_guard/stop").success
    rig.wait_for_zero()
    assert not any(rig.run_for(0.5))
    assert graph.trigger("mosaic_guard/clear").success
    graph.wait(lambda: rig.torque == -1)


def test_without_autostart_only_a_fresh_stream_passes(graph):
    graph.start("mosaic_guard", torque_limit=2, **PATIENT_GUARD)
    rig, commander = FakeRig(graph), Commander(graph, [1.0])
    graph.status("mosaic_guard", "not armed")
    graph.wait(lambda: commander.connected)
    rig.run_for(1)
    graph.wait(lambda: graph.trigger("mosaic_guard/clear").success)
    graph.status("mosaic_guard", "afresh")
    rig.run_for(0.5)
    assert not any(rig.torques)
    commander.data = None
    graph.status("mosaic_guard", "ready")
    commander.data = [1.0]
    rig.wait_for_torque()
    commander.data = [math.inf]
    rig.wait_for_zero()
    commander.data = [1.0]
    assert not any(rig.run_for(0.5))


@pytest.mark.parametrize("topic", ["torque_command", "effort_controller/commands"])
def test_a_second_publisher_trips_it(graph, topic):
    graph.start("mosaic_guard", torque_limit=2, autostart=True, **PATIENT_GUARD)
    rig, duplicate = FakeRig(graph), Commander(graph, None, topic)
    Commander(graph, [1.0])
    rig.wait_for_torque()
    duplicate.data = [0.5]
    graph.status("mosaic_guard", f"a second publisher is sending on {topic}")
    assert 1.0 not in rig.run_for(0.5)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_it_sends_zero_before_it_exits(graph, number):
    guard = graph.start("mosaic_guard", torque_limit=2, autostart=True, **PATIENT_GUARD)
    rig = FakeRig(graph)
    Commander(graph, [1.0])
    rig.wait_for_torque()
    assert guard.stop(number) == 0
    rig.wait_for_zero()
    assert "Traceback" not in guard.output


@pytest.fixture
def driven(graph):
    """A guard, a driver in a process of its own that holds its torque, and the joint states."""
    guard = graph.start("mosaic_guard", torque_limit=2, autostart=True, **PATIENT_GUARD)
    driver = graph.start("mosaic_simulator", noise=0)
    states = graph.record(JointState, "joint_states")
    Commander(graph, [1.0])
    graph.wait(lambda: states and states[-1].effort[0] > 0.5, "a torque")
    return guard, driver, states


def test_it_stays_until_a_driver_that_was_held_up_has_its_zero(graph, driven):
    guard, driver, states = driven
    driver.send_signal(signal.SIGSTOP)
    guard.send_signal(signal.SIGINT)
    with pytest.raises(subprocess.TimeoutExpired):
        guard.wait(1.5)
    driver.send_signal(signal.SIGCONT)
    assert guard.wait(60) == 0
    graph.wait(lambda: states[-1].effort[0] == 0, "zero torque")
    assert "cut its power" not in guard.output


@pytest.mark.parametrize(("number", "warned"), [(signal.SIGSTOP, True), (signal.SIGINT, False)])
def test_it_warns_of_a_driver_that_stays_silent_but_not_of_one_that_left(driven, number, warned):
    guard, driver, _ = driven
    driver.send_signal(number)
    assert guard.stop() == 0
    assert ("cut its power" in guard.output) == warned


def test_more_signals_do_not_turn_a_clean_exit_into_a_death(graph):
    guard = graph.start("mosaic_guard", torque_limit=2)
    graph.status("mosaic_guard")
    graph.wait(lambda: guard.send_signal(signal.SIGINT) or guard.poll() is not None, "its exit")
    assert guard.returncode == 0, guard.output
