"""The real nodes around the emulated drive."""

import math
import signal

import emulated_drive
import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

BRIDGE = "mosaic_can_bridge"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_under_torque_disables_the_drive(graph, number):
    bridge = emulated_drive.start(graph, command_timeout=1, reply_timeout=1)
    states = graph.record(JointState, "joint_states")
    commands = graph.node.create_publisher(Float64MultiArray, "effort_controller/commands", 1)
    graph.node.create_timer(0.02, lambda: commands.publish(Float64MultiArray(data=[1.0])))
    graph.wait(lambda: states and states[-1].effort[0] > 0.98 and states[-1].position[0] > 0.05)
    assert bridge.stop(number) == 0
    assert "enabled=False setpoint=0.00" in bridge.output


def test_the_whole_loop_swings_up_and_a_drive_fault_stops_it(graph):
    bridge = emulated_drive.start(graph, command_timeout=1, reply_timeout=1)
    joint = {"upright_position": math.pi}
    rig = {**joint, "torque_limit": 2.0, "state_timeout": 1.0}
    graph.start("mosaic_task", goal=0.0, **joint)
    graph.start("mosaic_guard", command_timeout=2.0, rms_torque_limit=2.0, **rig)
    graph.start("mosaic_controller", autoconfigure=True, torque_cost=0.04, **rig)
    states = graph.record(JointState, "joint_states")
    graph.wait(lambda: states and graph.lifecycle_state() == "inactive", "compiling", 900)
    graph.wait(lambda: graph.trigger("mosaic_guard/clear").success)
    graph.wait(lambda: graph.transition("activate"))
    graph.wait(lambda: all(math.cos(s.position[0]) < -0.95 for s in states[-200:]), "a swing-up")
    assert graph.values(BRIDGE)["temperature"] == "25"

    bridge.send_signal(signal.SIGUSR2)
    graph.status(BRIDGE, "over-current")
    graph.status("mosaic_guard", "stale state")
    assert not graph.trigger(f"{BRIDGE}/clear").success
    bridge.send_signal(signal.SIGUSR2)
    graph.wait(lambda: graph.trigger(f"{BRIDGE}/clear").success)
    assert graph.values("mosaic_guard")["latched"] == "True"
    assert bridge.stop() == 0
    assert "enabled=False" in bridge.output
